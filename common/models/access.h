// What every request to a provider carries.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "snodo/v1/settings.pb.h"

namespace snodo {

// `Name: value`: the provider's key, as its format takes it, and its `extra_headers`.
std::vector<std::string> ProviderHeaders(const v1::ModelEndpoint& endpoint,
                                         const v1::Credentials& credentials,
                                         std::string_view task_id = "");

// Providers echo a key that they refuse.
std::string MaskKey(const v1::ModelEndpoint& endpoint, const v1::Credentials& credentials,
                    std::string_view text);

}  // namespace snodo
