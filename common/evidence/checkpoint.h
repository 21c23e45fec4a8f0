// Signed statements of a chain's size and root: c2sp.org/tlog-checkpoint, in a
// c2sp.org/signed-note.
#pragma once

#include <string>
#include <string_view>

#include "common/evidence/merkle.h"
#include "common/evidence/signing.h"

namespace snodo {

// `text` ends in a newline.
std::string SignNote(std::string_view text, const SignerKey& key);

// The note's text, if one of `keys` has signed it and none's signature is wrong. Other signers are
// ignored.
absl::StatusOr<std::string> OpenNote(std::string_view note, const VerifierKeys& keys);

// The name of a project's chain, or of a team server's copy of a laptop's. Keys bear the name of
// the chain, so that trusting one project's key file trusts no other project.
std::string OriginOf(std::string_view project_id, std::string_view copy = "");

// Its origin is the key's name.
std::string SignCheckpoint(const TreeHead& tree, const SignerKey& key);
absl::StatusOr<TreeHead> OpenCheckpoint(std::string_view note, VerifierKeys keys);

}  // namespace snodo
