// The controller's keys. They are kept outside the database, so that a copy of it can neither
// forge a record nor reveal a provider's key.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/base/file.h"
#include "controller/engine/signer.h"

namespace snodo {

// Validation tokens are HS256. Decisions are EdDSA, so that anyone with the public key can check
// one.
class Keys final : public Signer {
 public:
  // Creates the keys in `folder` if it has none. Controllers that share a database need the same
  // ones. A `token_secret` that is not empty replaces the key for validation tokens.
  static absl::StatusOr<std::unique_ptr<Keys>> Load(const Path& folder,
                                                    std::string_view token_secret);
  ~Keys() override;

  std::string Sign(Purpose purpose, const Json& claims) const override;
  absl::StatusOr<Json> Read(Purpose purpose, const std::string& jwt) const override;

  // AES-256-GCM. What was sealed for one `owner` does not open for another.
  std::string Seal(std::string_view plain, std::string_view owner) const;
  absl::StatusOr<std::string> Unseal(std::string_view sealed, std::string_view owner) const;

 private:
  struct Algorithms;
  Keys(std::string sealing_key, std::unique_ptr<const Algorithms> algorithms);

  std::string sealing_key_;
  std::unique_ptr<const Algorithms> algorithms_;
};

}  // namespace snodo
