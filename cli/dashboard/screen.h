// Puts a dashboard on the terminal.
#pragma once

#include "cli/dashboard/dashboard.h"

namespace snodo::dashboard {

// Returns, with the terminal as it was, once the reader quits. Meanwhile whatever is written to
// standard error is shown by the dashboard, rather than across it.
absl::Status RunOnScreen(Dashboard& dashboard);

}  // namespace snodo::dashboard
