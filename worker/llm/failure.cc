#include "worker/llm/failure.h"

#include <re2/re2.h>

#include "common/base/digest.h"
#include "common/base/json.h"

namespace snodo {
namespace {

using enum Failure::Kind;

std::string Header(const HttpResponse& response, const std::string& name) {
  const auto found = response.headers.find(name);
  return found == response.headers.end() ? "" : found->second;
}

std::optional<absl::Duration> RetryAfter(const HttpResponse& response) {
  if (const auto scaled = ParseRetryAfter(Header(response, "retry-after-ms")))
    return *scaled / 1000;
  if (const auto wait = ParseRetryAfter(Header(response, "retry-after"))) return wait;
  const Json body = ParseJson(response.body).value_or(Json());
  for (const Json& detail : Member(Member(body, "error"), "details")) {
    if (absl::Duration wait; absl::ParseDuration(TextMember(detail, "retryDelay"), &wait))
      return wait;
  }
  return std::nullopt;
}

}  // namespace

Failure Failure::OfMessage(std::string_view message) {
  // These come as 429, and waiting does not mend them. The last is one call over a minute's quota.
  static const RE2 kSpent("insufficient_quota|spend_limit_reached|PerDay|Request too large for",
                          RE2::Latin1);
  static const RE2 kOverContext(
      "(?i)context_length_exceeded|prompt is too long|maximum context length|context (window|size)|"
      "exceeds the maximum number of tokens",
      RE2::Latin1);
  static const RE2 kLimited("(?i)rate.limit|RESOURCE_EXHAUSTED", RE2::Latin1);
  return {RE2::PartialMatch(message, kSpent)         ? kLasting
          : RE2::PartialMatch(message, kOverContext) ? kTooLong
          : RE2::PartialMatch(message, kLimited)     ? kRateLimit
                                                     : kPassing};
}

Failure Failure::OfResponse(const HttpResponse& response) {
  const Kind said = OfMessage(response.body).kind;
  const int status = response.status;
  const std::string advice = Header(response, "x-should-retry");
  if (said == kTooLong || status == 413) return {kTooLong};
  if (advice == "false" || said == kLasting) return {kLasting};
  if (status == 429) return {kRateLimit, RetryAfter(response)};
  const bool passing = advice == "true" || status == 408 || status == 409 || status >= 500;
  return {passing ? kPassing : kLasting, RetryAfter(response)};
}

absl::Duration Backoff(int failures) {
  const double jitter = 1 - static_cast<unsigned char>(RandomBytes(1)[0]) / 1024.0;
  return absl::Milliseconds(500) * (1 << std::clamp(failures - 1, 0, 4)) * jitter;
}

}  // namespace snodo
