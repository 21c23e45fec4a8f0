// Moves commits between the user's repository and the controller.
#pragma once

#include <string>

#include "cli/checkout/repository.h"
#include "common/client/client.h"

namespace snodo {

// Sends what the controller lacks of `commit` and a bounded slice of its history. `announce` is
// called before a whole tree is sent, which can take a while.
absl::Status UploadCommit(const Client& client, const std::string& project_id,
                          const UserRepository& repository, const std::string& commit,
                          const std::function<void()>& announce = nullptr);

// Sends both ends of `source`.
absl::Status UploadSource(const Client& client, const std::string& project_id,
                          const UserRepository& repository, const v1::ImportSource& source);

// Fetches `change.commit()` and its first parents, back to `change.parent()`, which the repository
// holds.
absl::Status DownloadChange(const Client& client, const std::string& project_id,
                            const UserRepository& repository, const v1::Change& change);

}  // namespace snodo
