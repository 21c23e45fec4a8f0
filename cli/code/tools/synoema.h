// The Synoema toolchain's checks, as tools.
#pragma once

#include <memory>
#include <vector>

#include "worker/agent/site.h"
#include "worker/agent/tool.h"

namespace snodo::code {

// None unless the project has such files and `sno` is on PATH. Each is a command like any other.
std::vector<Tool> SynoemaTools(std::string_view project_type, const std::shared_ptr<Site>& site);

}  // namespace snodo::code
