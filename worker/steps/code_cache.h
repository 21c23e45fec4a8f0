// The worker's copies of projects' commits, fetched from the controller as steps need them.
#pragma once

#include <absl/synchronization/mutex.h>

#include <map>
#include <string>
#include <vector>

#include "common/client/client.h"
#include "common/git/repository.h"

namespace snodo {

// Thread-safe.
class CodeCache {
 public:
  // `folder` has been through OpenCacheFolder.
  CodeCache(const Client& client, Path folder) : client_(client), folder_(std::move(folder)) {}

  // The project's repository, holding each of `commits` that is not empty.
  absl::StatusOr<Repository> Open(const std::string& project_id,
                                  const std::vector<std::string>& commits);

  // Sends the controller a commit whose parent it holds.
  absl::Status Upload(const std::string& project_id, const Repository& repository,
                      const std::string& commit, const std::string& parent);

 private:
  absl::Mutex& LockOf(const std::string& project_id);
  absl::Status Download(const std::string& project_id, Repository& repository,
                        const std::string& commit);

  const Client& client_;
  const Path folder_;
  absl::Mutex mutex_;
  // One download at a time for each project, so that steps which start together share it.
  std::map<std::string, absl::Mutex> downloads_;
};

}  // namespace snodo
