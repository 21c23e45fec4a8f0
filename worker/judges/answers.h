// Reads what models answer. Anything that is not exactly one usable answer is an error.
#pragma once

#include <string_view>

#include "common/base/json.h"
#include "snodo/v1/task.pb.h"

namespace snodo {

// A reply that is one JSON object, bare or in the reply's only code fence.
absl::StatusOr<Json> ReadJsonReply(std::string_view reply);

// From `{severity, justification}`.
absl::StatusOr<v1::Verdict> ReadVerdict(const Json& answer);

// The verdict of a judge that has no tools.
absl::StatusOr<v1::Verdict> ReadVerdictReply(std::string_view reply);

}  // namespace snodo
