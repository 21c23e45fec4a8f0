// Finds code by meaning. A passage is embedded once; its vector is kept under the hash of its text.
#pragma once

#include <functional>
#include <memory>

#include "worker/agent/site.h"
#include "worker/agent/tool.h"

namespace snodo::code {

using Embed = std::function<absl::StatusOr<Embeddings>(const std::vector<std::string>&)>;

// `cache` is a file for one model's vectors.
Tool SemanticSearchTool(std::shared_ptr<const Site> site, Path cache, Embed embed);

}  // namespace snodo::code
