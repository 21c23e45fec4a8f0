// What the contents of a project's build files say.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace snodo {

// Whether a file of this name can mark its folder as a module.
bool IsManifest(std::string_view name);
// Whether this one does. Most CMakeLists.txt are only parts of another.
bool StartsProject(std::string_view name, std::string_view text);

// Whether a marker of common/project/markers.h has tests for its command to run.
bool ConfirmsTests(std::string_view name, std::string_view text);

// The test runner that a shell `command` names, as the markers' commands name it. Empty for any
// other.
std::string_view RunnerOf(std::string_view command);

struct MemberList {
  // What each member holds.
  std::string_view manifest;
  // Globs of folders, from that of the file which declares them.
  std::vector<std::string> members;
  std::vector<std::string> excluded;
};

bool MayDeclareWorkspace(std::string_view name);
// Without members if the file declares none.
absl::StatusOr<MemberList> ReadWorkspace(std::string_view name, std::string_view text);

}  // namespace snodo
