// What `serve`, `install` and `uninstall` share.
#pragma once

#include "cli/checkout/project.h"
#include "cli/shell/command.h"

namespace snodo {

struct ServedFiles {
  Project project;
  // Absolute.
  Path protocol;
};
// With `--protocol`, the project that holds that file if any does: a client may start a server in
// any folder.
absl::StatusOr<ServedFiles> FindServedFiles(const Args& args);

Outcome Install(const Args& args);
// `all` is what `--all` says.
Outcome Uninstall(const Args& args, bool all);
Outcome ListInstalled(const Args& args);

}  // namespace snodo
