// The user's own repository, worked through their own `git`, so that their filters, sparse
// checkouts and storage settings apply. Its hooks are never run: a task may have written them.
#pragma once

#include <string>
#include <vector>

#include "common/base/process.h"
#include "snodo/v1/task.pb.h"

namespace snodo {

class UserRepository {
 public:
  // `folder` is anywhere in the working tree.
  explicit UserRepository(Path folder) : folder_(std::move(folder)) {}

  // `input` is a descriptor, or -1.
  absl::StatusOr<ProcessOutput> Try(std::vector<std::string> arguments, int input = -1,
                                    const ByteSink& out = nullptr) const;
  // Its output without the last newline. If git fails, the error is what it said.
  absl::StatusOr<std::string> Run(std::vector<std::string> arguments, int input = -1,
                                  const ByteSink& out = nullptr) const;

  absl::StatusOr<Path> TopLevel() const;

  struct Head {
    v1::Checkout checkout;
    std::string commit;
  };
  // Explains itself if there is no commit, or no branch.
  absl::StatusOr<Head> ReadHead() const;
  // The same for any name of a commit, which stands in for the branch.
  absl::StatusOr<Head> ReadRef(const std::string& ref) const;
  absl::StatusOr<v1::Author> ReadAuthor() const;

  struct Branch {
    // Empty if there is no such branch.
    std::string tip;
    // Where it is checked out; empty if nowhere.
    Path worktree;
  };
  absl::StatusOr<Branch> ReadBranch(const std::string& name) const;

  const Path& folder() const { return folder_; }

 private:
  Path folder_;
};

}  // namespace snodo
