// A team's shared repository, as a controller reads and moves its branches.
#pragma once

#include <string>
#include <vector>

#include "controller/code/project_code.h"
#include "controller/landing/remote_git.h"

namespace snodo {

// Not thread-safe. UNKNOWN means that the remote may answer later, and that a push may or may not
// have happened.
class RemoteRepository {
 public:
  // All of these must outlive it.
  RemoteRepository(ProjectCode& code, const v1::Remote& remote, const v1::RemoteAccess& access,
                   const Cancellation& stop)
      : code_(code), remote_(remote), access_(access), stop_(stop) {}

  // Empty if there is no such branch.
  absl::StatusOr<std::string> ReadTip(const std::string& branch) const;

  // The branch's tip, which the controller then holds. `near` is a held commit that is likely to be
  // on the remote, or empty.
  absl::StatusOr<std::string> FetchTip(const std::string& branch, const std::string& near) const;

  // Whether the branch's history has `change.commit()`, however far it has moved on.
  absl::StatusOr<bool> Holds(const std::string& branch, const v1::Change& change) const;

  // Puts the branch at `commit` if it is at `expected`, which is empty for a new one. Returns false
  // if it is elsewhere. The first parents of `commit` lead to `root`, which the remote holds.
  absl::StatusOr<bool> Push(const std::string& branch, const std::string& commit,
                            const std::string& root, const std::string& expected) const;

 private:
  absl::StatusOr<RemoteGit> Git(const std::vector<std::string>& boundary) const;

  ProjectCode& code_;
  const v1::Remote& remote_;
  const v1::RemoteAccess& access_;
  const Cancellation& stop_;
};

}  // namespace snodo
