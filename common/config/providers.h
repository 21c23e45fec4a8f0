// Turns a model's name into where to call it, and with which key.
#pragma once

#include <string>
#include <string_view>

#include "common/config/config.h"
#include "snodo/v1/settings.pb.h"

namespace snodo {

// Also puts the provider's key, if it takes one, in `credentials`. A missing key is an error.
absl::StatusOr<v1::ModelEndpoint> ResolveModel(const Config& config, std::string_view model,
                                               v1::Credentials& credentials);

bool IsBuiltInProvider(std::string_view name);

}  // namespace snodo
