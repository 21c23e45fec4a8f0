// Runs git against a remote, in a repository that lasts for one job. That repository borrows the
// project's objects and is cut off at commits that both sides hold, so a transfer follows the
// change, and a commit that the remote has never seen cannot ride along.
#pragma once

#include <string>
#include <vector>

#include "common/base/cancellation.h"
#include "common/base/process.h"
#include "snodo/v1/settings.pb.h"

namespace snodo {

class RemoteGit {
 public:
  // The remote's name in that repository.
  static constexpr const char* kRemote = "snodo";

  // `cache` is the project's repository, which holds the commits `boundary`.
  static absl::StatusOr<RemoteGit> Create(const Path& cache,
                                          const std::vector<std::string>& boundary,
                                          const v1::Remote& remote, const v1::RemoteAccess& access,
                                          const Cancellation& stop);

  const Path& path() const { return folder_.path(); }

  // An exit code that is not 0 is a result.
  absl::StatusOr<ProcessOutput> Try(std::vector<std::string> arguments) const;
  absl::StatusOr<std::string> Run(std::vector<std::string> arguments) const;

  // What a failed command said, without any secret. UNKNOWN if trying again may help.
  absl::Status Explain(const ProcessOutput& git) const;

 private:
  RemoteGit(TempFolder folder, const v1::Remote& remote, const v1::RemoteAccess& access,
            const Cancellation& stop)
      : folder_(std::move(folder)), remote_(remote), access_(access), stop_(stop) {}

  std::vector<std::string> Environment() const;

  TempFolder folder_;
  const v1::Remote& remote_;
  const v1::RemoteAccess& access_;
  const Cancellation& stop_;
};

}  // namespace snodo
