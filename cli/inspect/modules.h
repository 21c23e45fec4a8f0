// Finds where a repository's modules begin.
#pragma once

#include "cli/inspect/survey.h"

namespace snodo {

// Whether `path` lies in a hidden, vendored or build folder.
bool IsInSkippedFolder(std::string_view path);

// Fills in the survey's workspace files, and its modules but for what their folders hold.
void FindModules(Survey& survey);

}  // namespace snodo
