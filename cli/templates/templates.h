// The protocols that `snodo init` starts from.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace snodo {

// Each name, with the purpose that the template's first line gives.
std::vector<std::pair<std::string, std::string>> ListTemplates();

struct ProjectFacts {
  // Relative to the project's folder.
  std::vector<std::string> files;
  // That folder within the repository, with its last slash; empty at the root.
  std::string prefix;
  // Empty: detect one.
  std::string test_command;
};

struct FittedTemplate {
  std::string source;
  // Empty if none was given or found.
  std::string test_command;
};

// Fills in the test command, where tests are kept, and the paths in scope. `name` is a listed one.
FittedTemplate FitTemplate(std::string_view name, const ProjectFacts& facts);

}  // namespace snodo
