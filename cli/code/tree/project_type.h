// Tells a project's language from its files, for the hints in the system prompt.
#pragma once

#include <string>
#include <vector>

#include "cli/code/tree/user_tree.h"

namespace snodo::code {

std::vector<std::string> ProjectTypes();

// By the files under the current folder, or the nearest above it that has a marker file.
std::string DetectProjectType(const UserTree& tree);

// How such a project is usually built, tested and formatted.
std::string_view HintsFor(std::string_view type);

}  // namespace snodo::code
