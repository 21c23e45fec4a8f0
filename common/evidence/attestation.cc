#include "common/evidence/attestation.h"

#include <absl/strings/escaping.h>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/evidence/checkpoint.h"

namespace snodo {
namespace {

constexpr std::string_view kPayloadType = "application/vnd.in-toto+json";
constexpr std::string_view kStatementType = "https://in-toto.io/Statement/v1";
constexpr std::string_view kPredicateType = "urn:snodo:gate:v1";

// DSSE allows both alphabets. Empty if it is neither.
std::string FromBase64(const std::string& text) {
  std::string bytes;
  return absl::Base64Unescape(text, &bytes) || absl::WebSafeBase64Unescape(text, &bytes) ? bytes
                                                                                         : "";
}

}  // namespace

std::string NotePath(std::string_view commit) {
  return absl::StrCat(commit.substr(0, 2), "/", commit.substr(2));
}

std::string PreAuthenticationEncoding(std::string_view type, std::string_view payload) {
  return absl::StrCat("DSSEv1 ", type.size(), " ", type, " ", payload.size(), " ", payload);
}

std::string SignAttestation(std::string_view commit, const Json& predicate, const SignerKey& key) {
  const Json subject = {{"name", Member(predicate, "project_id")},
                        {"digest", {{"gitCommit", commit}}}};
  const std::string payload = DumpJson({{"_type", kStatementType},
                                        {"subject", Json::array({subject})},
                                        {"predicateType", kPredicateType},
                                        {"predicate", predicate}});
  const Json signature = {
      {"keyid", absl::BytesToHexString(key.verifier().Id())},
      {"sig", absl::Base64Escape(key.Sign(PreAuthenticationEncoding(kPayloadType, payload)))}};
  return DumpJson({{"payloadType", kPayloadType},
                   {"payload", absl::Base64Escape(payload)},
                   {"signatures", Json::array({signature})}});
}

absl::StatusOr<Attestation> Attestation::Parse(std::string_view envelope) {
  const Json outer = ParseJson(envelope).value_or(Json());
  Attestation claim;
  claim.payload_ = FromBase64(TextMember(outer, "payload"));
  claim.signatures_ = Member(outer, "signatures");
  const Json statement = ParseJson(claim.payload_).value_or(Json());
  const Json& subjects = Member(statement, "subject");
  if (TextMember(outer, "payloadType") != kPayloadType || !claim.signatures_.is_array() ||
      TextMember(statement, "_type") != kStatementType ||
      TextMember(statement, "predicateType") != kPredicateType || !subjects.is_array() ||
      subjects.size() != 1) {
    return InvalidArgument("its note is not an attestation");
  }
  claim.commit_ = TextMember(Member(subjects[0], "digest"), "gitCommit");
  claim.predicate_ = Member(statement, "predicate");
  return claim;
}

absl::Status Attestation::Verify(const VerifierKeys& keys) const {
  const std::string origin = OriginOf(TextMember(predicate_, "project_id"));
  const std::string message = PreAuthenticationEncoding(kPayloadType, payload_);
  absl::Status status =
      NotFound("its attestation is signed by a key that is not among those given");
  for (const Json& signature : signatures_) {
    for (const VerifierKey& key : keys) {
      if (key.name != origin) continue;
      if (key.Verifies(message, FromBase64(TextMember(signature, "sig")))) return absl::OkStatus();
      if (TextMember(signature, "keyid") == absl::BytesToHexString(key.Id()))
        status = absl::PermissionDeniedError("its attestation is forged: the signature is wrong");
    }
  }
  return status;
}

std::string HashPaths(std::vector<std::string> paths) {
  std::ranges::sort(paths);
  Sha256 hash;
  for (const std::string& path : paths) hash.AddField(path);
  return hash.Finish();
}

}  // namespace snodo
