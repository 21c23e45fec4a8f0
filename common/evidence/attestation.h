// in-toto statements about a commit, in DSSE envelopes. docs/evidence.md gives the predicate.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/base/json.h"
#include "common/evidence/signing.h"

namespace snodo {

inline constexpr std::string_view kNotesRef = "refs/notes/snodo";

// Each commit's note: envelopes, one to a line.
using Notes = std::map<std::string, std::string>;

// Where a commit's note lies in the tree of kNotesRef.
std::string NotePath(std::string_view commit);

// The bytes that DSSE signs.
std::string PreAuthenticationEncoding(std::string_view type, std::string_view payload);

// An envelope, on one line. The predicate's `project_id` is the one that `key` is named for.
std::string SignAttestation(std::string_view commit, const Json& predicate, const SignerKey& key);

// What an envelope claims.
class Attestation {
 public:
  // Checks no signature.
  static absl::StatusOr<Attestation> Parse(std::string_view envelope);

  // Passes if one of `keys` has signed it, and is the key of its project. Otherwise
  // PERMISSION_DENIED, or NOT_FOUND if it does not even claim to be from one of them.
  absl::Status Verify(const VerifierKeys& keys) const;

  const std::string& commit() const { return commit_; }
  const Json& predicate() const { return predicate_; }

 private:
  std::string payload_;
  Json signatures_;
  std::string commit_;
  Json predicate_;
};

// The same for the same set of paths. It finds the attestations whose patch ids are worth
// comparing.
std::string HashPaths(std::vector<std::string> paths);

}  // namespace snodo
