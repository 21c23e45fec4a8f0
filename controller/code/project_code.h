// The controller's view of each project's commits: packs in the database, unpacked on demand into
// repositories on this machine that can be thrown away.
#pragma once

#include <string>

#include "common/git/merge.h"
#include "common/git/repository.h"
#include "controller/store/pack_store.h"

namespace snodo {

// One project's code, for one request. Not thread-safe.
class ProjectCode {
 public:
  // `folder` has been through OpenCacheFolder.
  static absl::StatusOr<ProjectCode> Open(Database& database, const Path& folder,
                                          const std::string& project_id);

  // Makes `commit` readable in the repository. NOT_FOUND unless the database holds it.
  absl::Status Fetch(const std::string& commit);

  // The same for `commit` and its first parents, which are returned, back to one of `ends`.
  absl::StatusOr<std::vector<CommitInfo>> FetchHistory(const std::string& commit,
                                                       const std::vector<std::string>& ends);

  // Checks an uploaded pack, and stores it.
  absl::Status Receive(const std::string& commit, const std::string& basis, const ByteSource& pack);

  // Fetches all three, and merges the difference from `base` to `work` into `onto`.
  absl::StatusOr<Reapplied> Reapply(const std::string& base, const std::string& work,
                                    const std::string& onto);

  // Makes a commit of `tree`, and stores it.
  absl::StatusOr<std::string> Commit(const std::string& tree, const v1::CommitTemplate& details,
                                     const std::string& second_parent = "");

  const PackStore& packs() const { return packs_; }
  Repository& repository() { return repository_; }

 private:
  ProjectCode(PackStore packs, Repository repository)
      : packs_(std::move(packs)), repository_(std::move(repository)) {}

  PackStore packs_;
  Repository repository_;
};

}  // namespace snodo
