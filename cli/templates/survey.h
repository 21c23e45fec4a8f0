// Reads what a template has to be fitted to.
#pragma once

#include "cli/templates/templates.h"
#include "common/base/file.h"

namespace snodo {

absl::StatusOr<ProjectFacts> SurveyProject(const Path& root, const std::string& test_command);

}  // namespace snodo
