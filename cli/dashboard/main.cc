// snop: the terminal dashboard.
#include <csignal>

#include "cli/dashboard/screen.h"
#include "cli/record/settle.h"
#include "cli/shell/command.h"
#include "cli/shell/terminal.h"
#include "common/base/exit.h"

namespace snodo::dashboard {
namespace {

Outcome Show(const Args& args) {
  if (args.json() || !IsInteractive() || !CanRedraw())
    return UsageError(
        "the dashboard needs a terminal; in a script, use `snodo status`, `task list` or "
        "`authorize`, with --json");
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  Dashboard dashboard(open, args.Text("PANEL", PanelNames().front()));
  // As any command does, this has a laptop's controller adopt the protocol's file.
  if (const absl::Status adopted =
          open.client.team() ? absl::OkStatus() : GovernedProject::Open().status();
      !adopted.ok())
    dashboard.Tell(std::string(adopted.message()), Tone::kBad);
  ABSL_RETURN_IF_ERROR(RunOnScreen(dashboard));
  ABSL_RETURN_IF_ERROR(dashboard.FinishActions());
  return 0;
}

}  // namespace
}  // namespace snodo::dashboard

int main(int argc, char** argv) {
  namespace dashboard = snodo::dashboard;
  // If our parent ignored this, we could not learn how git ended.
  signal(SIGCHLD, SIG_DFL);
  const snodo::Command snop = {
      .name = "snop",
      .help = "Shows a project's tasks, decisions, lanes and workers as they change.",
      .options = {{"PANEL", snodo::Option::Kind::kArgument, "The panel to start on",
                   dashboard::PanelNames()}},
      .run = dashboard::Show,
      .schema = "dashboard"};
  const int exit_code = snodo::RunCommandLine(snop, argc, argv);
  snodo::SettleRecord(/*succeeded=*/false);
  snodo::ExitNow(exit_code);
}
