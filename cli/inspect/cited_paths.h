// Finds the repository paths that a protocol's prose names.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace snodo {

// Words such as "and/or" count only if `is_folder` knows their first part.
std::set<std::string> CitedPaths(std::string prose,
                                 const std::function<bool(const std::string&)>& is_folder);

}  // namespace snodo
