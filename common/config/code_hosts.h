// Works out which code host a remote is at, and the token for it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/config/config.h"
#include "snodo/v1/settings.pb.h"

namespace snodo {

// `host/owner/repo` in lower case, without credentials or port. Empty for a remote on this machine.
std::string NormalizeRemote(std::string_view url);

// Also puts the URL, and the token of that host and no other, in `access`.
absl::StatusOr<v1::Remote> DescribeRemote(const Config& config, const std::string& name,
                                          const std::string& url, v1::RemoteAccess& access);

// The block of `code_hosts` that covers `url`; empty if none does.
std::string CodeHostOf(const Config& config, std::string_view url);

}  // namespace snodo
