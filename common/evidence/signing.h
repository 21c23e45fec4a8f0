// Ed25519 keys, named and spelled as in C2SP's signed notes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"

namespace snodo {

struct VerifierKey {
  // From `NAME+ID+KEY`.
  static absl::StatusOr<VerifierKey> Parse(std::string_view text);
  std::string ToString() const;

  // Four bytes, which tell keys apart but prove nothing.
  std::string Id() const;
  bool Verifies(std::string_view message, std::string_view signature) const;

  bool operator==(const VerifierKey&) const = default;

  std::string name;
  std::string public_key;
};

using VerifierKeys = std::vector<VerifierKey>;

// One key to a line. Blank lines, and those that begin with `#`, are skipped.
absl::StatusOr<VerifierKeys> ReadKeyFile(const Path& path);

class SignerKey {
 public:
  static constexpr size_t kSeedBytes = 32;

  SignerKey(std::string name, std::string seed);

  const VerifierKey& verifier() const { return verifier_; }
  std::string Sign(std::string_view message) const;

 private:
  std::string seed_;
  VerifierKey verifier_;
};

// What a key signs to vouch for the one that replaces it.
std::string SuccessionText(std::string_view public_key);

}  // namespace snodo
