#include "controller/engine/token.h"

#include "common/base/digest.h"
#include "common/protocol/policy.h"
#include "common/protocol/words.h"
#include "controller/engine/draft.h"

namespace snodo {
namespace {

constexpr int kDefaultTtlSeconds = 600;

std::string TokenId(std::string_view jwt) { return Sha256Hex(jwt).substr(0, 16); }

}  // namespace

absl::StatusOr<ValidationToken> IssueToken(const Signer& signer, const v1::Task& task,
                                           absl::Time now, std::string_view nonce) {
  const Verdicts& verdicts = task.proposal().verdicts();
  const v1::Tally tally =
      TallyVerdicts(task.rules().policy(), task.rules().quorum_threshold(), verdicts);
  if (!Proceeds(tally))
    return FailedPrecondition("no token can be issued: ", tally.justification());

  const int ttl = task.settings().token_ttl_seconds();
  const int64_t expiry = absl::ToUnixSeconds(now) + (ttl > 0 ? ttl : kDefaultTtlSeconds);
  std::string jwt = signer.Sign(
      Signer::Purpose::kValidationToken,
      {{"iat", absl::ToUnixSeconds(now)},
       {"exp", expiry},
       {"jti", nonce},
       {"task_id", task.id()},
       {"validator_signatures", JsonArray(verdicts,
                                          [](const v1::Verdict& verdict) {
                                            return absl::StrCat(verdict.validator_id(), ":",
                                                                Word(verdict.severity()));
                                          })},
       {"consensus", Word(task.rules().policy())}});
  std::string id = TokenId(jwt);
  return ValidationToken{std::move(jwt), std::move(id), absl::FromUnixSeconds(expiry)};
}

absl::StatusOr<ValidationToken> IssueAndRecordToken(Draft& draft) {
  const v1::Task& task = draft.task();
  const Context& context = draft.context();
  ABSL_ASSIGN_OR_RETURN(ValidationToken token,
                        IssueToken(context.signer, task, context.now, draft.NewId(32)));
  draft.Emit("token_issued",
             {{"token_id", token.id},
              {"validators", JsonArray(task.proposal().verdicts(),
                                       [](const v1::Verdict& v) { return v.validator_id(); })},
              {"expires_at", AuditTimestamp(token.expires_at)}});
  return token;
}

absl::StatusOr<std::string> CheckToken(const Signer& signer, const std::string& jwt,
                                       std::string_view task_id, absl::Time now) {
  ABSL_ASSIGN_OR_RETURN(const Json claims, signer.Read(Signer::Purpose::kValidationToken, jwt));
  if (TextMember(claims, "task_id") != task_id)
    return absl::PermissionDeniedError("the token is for another task");
  if (absl::ToUnixSeconds(now) >= IntMember(claims, "exp"))
    return absl::DeadlineExceededError("the token has expired");
  return TokenId(jwt);
}

}  // namespace snodo
