// Signs and checks the JWTs that the engine issues.
#pragma once

#include <string>

#include "common/base/json.h"

namespace snodo {

// Does no I/O. Thread-safe.
class Signer {
 public:
  // Each purpose has its own key.
  enum class Purpose { kValidationToken, kDecision };

  virtual ~Signer() = default;
  virtual std::string Sign(Purpose purpose, const Json& claims) const = 0;
  // The claims, if the signature is ours. Does not look at their times.
  virtual absl::StatusOr<Json> Read(Purpose purpose, const std::string& jwt) const = 0;
};

}  // namespace snodo
