// The tools that a protocol may give a judge. They read commits, never a workspace.
#pragma once

#include <vector>

#include "common/git/repository.h"
#include "worker/agent/tool.h"

namespace snodo {

// Those that `work.validator` lists. Both arguments must outlive the tools.
std::vector<Tool> JudgeTools(const Repository& repository, const v1::JudgeWork& work);

}  // namespace snodo
