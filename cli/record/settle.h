// What every command that has used a project does as it ends: it checks the chain against the
// checkpoint remembered and, on a laptop, brings `.snodo/audit.log` and the team's copy up to date.
#pragma once

#include "cli/checkout/project.h"
#include "cli/record/remote_chain.h"

namespace snodo {

// `project` is the checkout of the chain, if there is one.
void SettleAtExit(const RemoteChain& chain, const std::optional<Project>& project);

// Prints the alarm, or any problem, on standard error. Does not wait for a controller that is away.
// `succeeded` is whether the command did.
void SettleRecord(bool succeeded);

}  // namespace snodo
