// Works out which code host a remote is at, and the token for it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/config/config.h"
#include "snodo/v1/protocol.pb.h"
#include "snodo/v1/settings.pb.h"

namespace snodo {

// `host/owner/repo` in lower case, without credentials or port. Empty for a remote on this machine.
std::string NormalizeRemote(std::string_view url);

// Also puts the URL, and the token of that host and no other, in `access`.
absl::StatusOr<v1::Remote> DescribeRemote(const Config& config, const std::string& name,
                                          const std::string& url, v1::RemoteAccess& access);

// The block of `code_hosts` that covers `url`; empty if none does.
std::string CodeHostOf(const Config& config, std::string_view url);

// Refuses to use what reaches `now` for a task that is for another remote or code host.
absl::Status CheckSameRemote(const v1::Remote& now, const v1::Remote& wanted,
                             const std::string& task_id);

// Whether work under this delivery starts from a remote's tip. On a team server that includes work
// which waits on its own branch, since it will land there.
bool UsesRemote(v1::Delivery delivery, bool team);

}  // namespace snodo
