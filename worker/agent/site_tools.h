// The tools with which an agent reads, searches, edits and runs commands.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "worker/agent/site.h"
#include "worker/agent/tool.h"

namespace snodo {

std::vector<Tool> SiteTools(const std::shared_ptr<Site>& site);

// A path from a model, which may have written it as commands see it.
absl::StatusOr<std::string> SitePath(const Site& site, const std::string& path);

// Runs `script`, and words the outcome for a model. Long output is kept in a file, which it names.
absl::StatusOr<std::string> RunForModel(Site& site, const std::string& script,
                                        absl::Duration timeout = absl::Minutes(5));

}  // namespace snodo
