// How the console's calls are answered over HTTP.
#pragma once

#include "common/base/json.h"
#include "common/listener/listener.h"

namespace snodo {

// `{"error": {"code": "NOT_FOUND", "message": "..."}}`.
std::string ErrorJson(const absl::Status& status);

Outgoing JsonReply(std::string json);
Outgoing ErrorReply(const absl::Status& status);

}  // namespace snodo
