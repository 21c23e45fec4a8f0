// The keys that sign checkpoints and attestations. They are stored sealed, so all controllers share
// a rotation at once, and whoever has only the database can neither read one nor add one.
#pragma once

#include <string>
#include <vector>

#include "common/evidence/signing.h"
#include "controller/auth/keys.h"
#include "controller/store/database.h"

namespace snodo {

struct KeyRing {
  struct Entry {
    std::string public_key;
    // By the key before it. Empty if there is none.
    std::string endorsement;
  };

  // Oldest first.
  std::vector<Entry> entries;
  // Of the last.
  std::string seed;
};

// Makes the first key if there is none. DATA_LOSS if the last was sealed with other keys.
absl::StatusOr<KeyRing> LoadKeyRing(Sql& sql, const Keys& keys);

// Erases the secret half of the key `replaces`, and returns the public half of a new one. Returns
// nothing, and changes nothing, if another key signs.
std::optional<std::string> RotateKey(Sql& sql, const Keys& keys, const std::string& replaces);

}  // namespace snodo
