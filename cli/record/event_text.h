// An audit event, as lists show it.
#pragma once

#include <absl/time/time.h>

#include <string>

#include "common/base/json.h"

namespace snodo {

absl::Time TimeOf(const Json& event);

// ` key=value` for each field but those that name its type, task and session. Values are cut short.
std::string DetailsOf(const Json& event);

}  // namespace snodo
