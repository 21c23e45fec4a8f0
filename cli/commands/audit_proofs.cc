#include <absl/strings/escaping.h>

#include "cli/commands/audit.h"
#include "cli/commands/commands.h"
#include "cli/record/witness.h"
#include "common/base/text.h"

namespace snodo {
namespace {

std::string Base64(const Hash& hash) { return absl::Base64Escape(hash.view()); }

Json CheckpointJson(const SeenCheckpoint& seen) {
  return {
      {"checkpoint", seen.checkpoint}, {"size", seen.tree.size}, {"root", Base64(seen.tree.root)}};
}

Outcome ShowCheckpoint(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const RemoteChain chain, OpenChain(args));
  ABSL_ASSIGN_OR_RETURN(const Testimony seen, WitnessOrFail(chain));
  return args.Show(CheckpointJson(seen.now), seen.now.checkpoint);
}

absl::Status Rotate(const RemoteChain& chain) {
  v1::GetCheckpointRequest ask;
  ask.set_project_id(chain.project_id);
  const absl::StatusOr<v1::GetCheckpointResponse> present =
      chain.client.Call(&EvidenceStub::GetCheckpoint, ask);
  // A key that is lost can be replaced too.
  if (!absl::IsDataLoss(present.status())) ABSL_RETURN_IF_ERROR(present.status());
  v1::RotateSigningKeyRequest request;
  request.set_project_id(chain.project_id);
  if (present.ok() && !present->keys().empty())
    request.set_replaces(present->keys().rbegin()->public_key());
  return chain.client.Call(&EvidenceStub::RotateSigningKey, request).status();
}

Outcome ShowKeys(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const RemoteChain chain, OpenChain(args));
  if (args.Has("--rotate")) ABSL_RETURN_IF_ERROR(Rotate(chain));
  ABSL_ASSIGN_OR_RETURN(const Testimony seen, WitnessOrFail(chain));
  std::vector<std::string> keys(seen.now.keys.size());
  std::ranges::transform(seen.now.keys, keys.begin(), &VerifierKey::ToString);
  return args.Show({{"keys", keys}}, absl::StrJoin(keys, "\n"));
}

Outcome Prove(const Args& args) {
  int64_t sequence = 0;
  if (!absl::SimpleAtoi(args.Text("SEQUENCE"), &sequence) || sequence < 0)
    return UsageError("SEQUENCE is an event's number, as `snodo audit log` shows it");
  ABSL_ASSIGN_OR_RETURN(const RemoteChain chain, OpenChain(args));
  ABSL_ASSIGN_OR_RETURN(const Testimony seen, WitnessOrFail(chain, sequence));
  v1::ReadAuditLogRequest request;
  request.set_start(sequence);
  request.set_end(sequence + 1);
  std::string event;
  ABSL_RETURN_IF_ERROR(chain
                           .Read(request,
                                 [&](std::string_view line) {
                                   event = line;
                                   return absl::OkStatus();
                                 })
                           .status());
  ChainVerifier one({sequence, TextMember(ParseJson(event).value_or(Json()), "previous_hash")});
  one.AddLine(event);
  if (one.head().event_count == sequence ||
      !ProvesInclusion(seen.inclusion_proof, sequence, EventLeaf(one.head().hash), seen.now.tree))
    return absl::DataLossError(
        "the event is not the one that the checkpoint covers; run `snodo audit verify`");

  Json fields = CheckpointJson(seen.now);
  fields.update({{"sequence", sequence},
                 {"line", event},
                 {"proof", JsonArray(seen.inclusion_proof, Base64)}});
  std::string text = absl::StrCat(event, "\nindex ", sequence, "\n");
  for (const Hash& hash : seen.inclusion_proof) absl::StrAppend(&text, Base64(hash), "\n");
  return args.Show(fields, absl::StrCat(text, "\n", seen.now.checkpoint));
}

Outcome Trust(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const RemoteChain chain, OpenChain(args));
  ABSL_ASSIGN_OR_RETURN(const SeenCheckpoint seen, TrustAnew(chain));
  return args.Show(CheckpointJson(seen),
                   absl::StrCat("This machine now holds the server to its present ",
                                Count(seen.tree.size, "event"), "."));
}

}  // namespace

std::vector<Command> AuditProofCommands() {
  return {
      {"checkpoint", "Print a signed checkpoint of the chain", WithChainOptions(), ShowCheckpoint},
      {"prove", "Print an event, and the proof that a checkpoint includes it",
       WithChainOptions({{"SEQUENCE", kRequired, "The event's number"}}), Prove},
      {"key", "Print the public keys for checkpoints and attestations, the one in use last",
       WithChainOptions({{"--rotate", kFlag, "First replace the server's signing key"}}), ShowKeys},
      {"trust", "Accept the history as it is now, and so end an alarm", WithChainOptions(), Trust}};
}

}  // namespace snodo
