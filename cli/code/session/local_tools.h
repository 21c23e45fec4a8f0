// A conversation's tools. Every edit and every command passes its permissions here, and what either
// changes is recorded for `/undo`.
#pragma once

#include <vector>

#include "cli/code/session/caller.h"

namespace snodo::code {

// The same in every mode, since a provider's reasoning is tied to them. Arguments must outlive
// them.
std::vector<Tool> LocalTools(Session& session, Caller& caller);

}  // namespace snodo::code
