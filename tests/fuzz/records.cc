// The audit log, and the evidence that travels with commits.
#include <absl/strings/str_split.h>

#include "common/audit/chain.h"
#include "common/audit/key_sorter.h"
#include "common/audit/python_json.h"
#include "common/evidence/attestation.h"
#include "common/evidence/checkpoint.h"
#include "controller/history/signals.h"
#include "tests/fuzz/target.h"

namespace snodo::fuzz {
namespace {

const SignerKey& Key() {
  static const SignerKey kKey(OriginOf("p"), std::string(SignerKey::kSeedBytes, 'k'));
  return kKey;
}

std::string SomeLog() {
  ChainHead head;
  std::string log;
  const Json result = {{"validator_id", "a"},
                       {"severity", "blocker"},
                       {"justification", "caf\xC3\xA9"},
                       {"cited_criteria", {1}}};
  for (const AuditEvent& event : std::vector<AuditEvent>{
           {"task_submitted", {{"task_ref", "t"}, {"spec", "Do"}, {"mode", "m"}}},
           {"verification_executed",
            {{"task_ref", "t"}, {"tree", "1"}, {"outcome", "fail"}, {"returncode", -1.5e300}}},
           {"validate", {{"task_ref", "t"}, {"phase", "post_execute"}, {"results", {result}}}}})
    log += AppendToChain(head, "p", absl::FromUnixSeconds(1), event) + "\n";
  return log;
}

// The quick way to sort keys gives what the sure way does, whenever it gives anything.
const Target kJsonSpelling(
    "json_spelling", {R"({"b": [1, -2.5e-07, true, null], "a": {"d": "\u00e9\n", "c": 1e+16}})"},
    [](std::string_view input) {
      KeySorter sorter;
      const absl::StatusOr<std::vector<SpelledMember>> spelled = SpellMembers(input);
      if (!sorter.Sort(input)) return;
      CHECK_OK(spelled.status());
      CHECK(std::ranges::equal(sorter.members(), *spelled,
                               [](const KeySorter::Member& quick, const SpelledMember& sure) {
                                 return quick.key == sure.key && quick.value == sure.value;
                               }));
    });

const Target kAuditLog("audit_log", {SomeLog()}, [](std::string_view input) {
  ChainVerifier verifier;
  EventReader reader(absl::UnixEpoch());
  const v1::Protocol protocol;
  SignalFinder signals(protocol);
  for (const std::string_view line : absl::StrSplit(input, '\n')) {
    verifier.AddLine(line);
    if (const std::optional<PastEvent> event = reader.Read(line)) signals.Add(*event);
  }
  CHECK_LE(verifier.head().event_count, 3);
  signals.Report();
});

// Nothing but what was signed verifies.
const Target kEvidence("evidence",
                       {SignAttestation(std::string(40, 'a'), {{"project_id", "p"}}, Key()),
                        SignCheckpoint({.size = 3}, Key()), Key().verifier().ToString()},
                       [](std::string_view input) {
                         if (const auto claimed = Attestation::Parse(input);
                             claimed.ok() && claimed->Verify({Key().verifier()}).ok())
                           CHECK_EQ(claimed->commit(), std::string(40, 'a'));
                         if (const auto tree = OpenCheckpoint(input, {Key().verifier()}); tree.ok())
                           CHECK_EQ(tree->size, 3);
                         if (const auto key = VerifierKey::Parse(input); key.ok())
                           CHECK(VerifierKey::Parse(key->ToString()).value() == *key);
                       });

}  // namespace
}  // namespace snodo::fuzz
