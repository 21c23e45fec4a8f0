#include "cli/commands/commands.h"
#include "cli/flow/views.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/task/task.h"

namespace snodo {
namespace {

Outcome ProjectStatus(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const auto server, open.client.Call(&ProjectStub::GetServerStatus,
                                                            v1::GetServerStatusRequest()));
  if (args.Has("--metrics") && server.metrics().empty())
    return absl::PermissionDeniedError("metrics are for the server's administrators");
  if (args.Has("--metrics")) return args.Show({{"metrics", server.metrics()}}, server.metrics());

  Json last_run;
  std::string last_text = "none";
  v1::ListTasksRequest latest;
  latest.set_page_size(1);
  ABSL_RETURN_IF_ERROR(ForEachTask(open, latest, [&](const v1::Task& task) {
    last_run = {{"task_id", task.id()},
                {"session_id", task.session_id()},
                {"mode", task.rules().mode().id()},
                {"updated_at", TimeJson(task.update_time())},
                {"outcome", StatusWord(task)}};
    last_text =
        absl::StrCat(task.id(), " ", StatusWord(task), ", ",
                     LocalTime(FromProto(task.update_time())), ": ", FirstLine(task.spec(), 60));
    return false;
  }));

  const v1::Protocol& protocol = open.file.protocol;
  const std::string& session = open.state.active_session_id();
  std::string text = absl::StrCat(
      "Project:   ", open.project.root.native(), " (", open.project.id,
      ")\nProtocol:  ", protocol.name(), " (", protocol.id(), ")\nMode:      ", open.state.mode(),
      "\nSession:   ", session.empty() ? "none" : session, "\nLast run:  ", last_text,
      "\nServer:    version ", server.version(), ", ", Count(server.workers_size(), "worker"));
  for (const v1::WorkerStatus& worker : server.workers()) {
    if (!worker.sandbox_problem().empty())
      absl::StrAppend(&text, "\n  ", worker.name(), ": ", worker.sandbox_problem());
  }
  return args.Show({{"project_root", open.project.root.native()},
                    {"project_id", open.project.id},
                    {"protocol", {{"id", protocol.id()}, {"name", protocol.name()}}},
                    {"mode", open.state.mode()},
                    {"active_session", TextOrNull(session)},
                    {"last_run", last_run},
                    {"workers", JsonArray(server.workers(),
                                          [](const v1::WorkerStatus& worker) {
                                            return Json{{"name", worker.name()},
                                                        {"labels", JsonArray(worker.labels())},
                                                        {"sandbox_problem",
                                                         TextOrNull(worker.sandbox_problem())}};
                                          })}},
                   text);
}

}  // namespace

Command StatusCommand() {
  return {"status",
          "Show the protocol, mode, session and last run",
          {{"--metrics", kFlag, "Print the controller's Prometheus metrics instead"}},
          ProjectStatus};
}

}  // namespace snodo
