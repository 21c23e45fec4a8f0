// What a client can read by its URI.
#pragma once

#include "cli/mcp/served_project.h"

namespace snodo::mcp {

Json ListResources();
Json ListResourceTemplates();
// NOT_FOUND if there is no such resource.
absl::StatusOr<Json> ReadResource(ServedProject& served, std::string_view uri);
// The values that the argument of a template may take, as far as they begin with `start`.
absl::StatusOr<Json> CompleteResource(ServedProject& served, std::string_view uri_template,
                                      std::string_view start);

}  // namespace snodo::mcp
