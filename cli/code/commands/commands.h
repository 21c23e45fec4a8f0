// `snodo code` and its subcommands.
#pragma once

#include <vector>

#include "cli/shell/command.h"

namespace snodo::code {

using enum Option::Kind;

Command CodeCommand();

// In profiles.cc.
Command InitCommand();
Command ListCommand();
Command UseCommand();
Command CurrentCommand();
Command LoginCommand();
Command LogoutCommand();
// In config.cc.
Command ConfigCommand();
Command TrustCommand();
// In sessions.cc.
Command SessionsCommand();
Command StatsCommand();

Command DoctorCommand();
Command OtelCommand();
Command PipelineCommand();

}  // namespace snodo::code
