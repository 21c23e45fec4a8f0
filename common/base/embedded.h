// Text files compiled into a program by `snodo_embed` in cmake/targets.cmake.
#pragma once

#include <map>
#include <string_view>

namespace snodo {

// Contents by file name, less its extension.
using EmbeddedFiles = std::map<std::string_view, std::string_view>;

}  // namespace snodo
