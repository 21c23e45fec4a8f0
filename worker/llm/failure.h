// Reads what a provider's refusal means for the call.
#pragma once

#include <optional>
#include <string_view>

#include "common/net/http.h"

namespace snodo {

struct Failure {
  enum class Kind {
    // Another try may work.
    kPassing,
    kRateLimit,
    // The prompt is longer than the model's context.
    kTooLong,
    kLasting,
  };

  static Failure OfResponse(const HttpResponse& response);
  // For one that came in the midst of a reply.
  static Failure OfMessage(std::string_view message);

  Kind kind = Kind::kPassing;
  std::optional<absl::Duration> retry_after;
};

// The wait after the first, second or later failure, where the provider names none.
absl::Duration Backoff(int failures);

}  // namespace snodo
