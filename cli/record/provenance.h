// Says how commits came to be, from the repository and its notes alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/checkout/repository.h"
#include "common/evidence/attestation.h"

namespace snodo {

struct Provenance {
  // `governed`, `ungated` or `bypassed`.
  std::string_view Status() const;
  // Why, in a few words. Empty for a commit that is governed as it stands.
  std::string Remark() const;
  Json ToJson() const;

  std::string commit;
  std::string tree;
  std::vector<std::string> parents;
  std::string subject;

  enum class Match { kNone, kCommit, kPatchId, kEmptyMerge };
  Match match = Match::kNone;
  // The first decides. A plan's last commit has its task's, and the plan's.
  std::vector<Attestation> attestations;
  // What is wrong with the commit's own note. NOT_FOUND unless it is forged or moved.
  absl::Status problem = NotFound("it has no attestation");
};

// The repository that the current folder is in, which may be bare.
absl::StatusOr<UserRepository> RepositoryHere();

// Newest first, with nothing yet known of them. With `alone`, `revisions` names one commit.
absl::StatusOr<std::vector<Provenance>> ListCommits(const UserRepository& repository,
                                                    const std::string& revisions,
                                                    bool alone = false);

// Without `keys`, signatures are not checked.
absl::Status TraceCommits(const UserRepository& repository, const std::optional<VerifierKeys>& keys,
                          std::vector<Provenance>& commits);

// Among all the notes, those that `wanted` accepts and that verify.
absl::StatusOr<std::vector<Attestation>> FindAttestations(
    const UserRepository& repository, const std::optional<VerifierKeys>& keys,
    const std::function<bool(const Json& predicate)>& wanted);

}  // namespace snodo
