#include "cli/commands/commands.h"
#include "cli/flow/views.h"
#include "cli/local/stack.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/task/payload.h"
#include "common/task/task.h"

namespace snodo {
namespace {

Json SessionJson(const v1::Session& session) {
  return {{"session_id", session.id()},
          {"mode", session.mode()},
          {"project_root", session.project_root()},
          {"project_id", session.project_id()},
          {"created_at", TimeJson(session.create_time())},
          {"updated_at", TimeJson(session.update_time())},
          {"status", session.active() ? "active" : "inactive"},
          {"checkpoint", {{"current_task", TextOrNull(session.current_task_id())}}}};
}

absl::Status NoSuchSession(const std::string& id) {
  return NotFound("there is no session `", id, "`; `snodo session list` shows them");
}

Outcome ListSessions(const Args& args) {
  v1::ListSessionsRequest request;
  request.set_mode(args.Text("--mode"));
  request.set_page_size(INT32_MAX);
  if (args.Has("--project")) {
    std::error_code absent;
    const std::optional<Path> root =
        FindProjectRoot(std::filesystem::canonical(args.Text("--project"), absent));
    if (absent || !root) return NotFound(args.Text("--project"), " is not in a snodo project");
    ABSL_ASSIGN_OR_RETURN(const Project project, Project::At(*root));
    request.set_project_id(project.id);
  }
  ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
  Json sessions = Json::array();
  std::vector<std::vector<std::string>> rows = {
      {"SESSION", "MODE", "STATUS", "UPDATED", "TASK", "PROJECT"}};
  ABSL_RETURN_IF_ERROR(client.ForEachPage(
      &ProjectStub::ListSessions, request, [&](const v1::ListSessionsResponse& page) {
        for (const v1::Session& session : page.sessions()) {
          const std::string status = session.active() ? "active" : "inactive";
          if (args.Text("--status", status) != status) continue;
          if (args.json()) sessions.push_back(SessionJson(session));
          rows.push_back({session.id(), session.mode(), status,
                          LocalTime(FromProto(session.update_time())), session.current_task_id(),
                          session.project_root()});
        }
        return true;
      }));
  return args.Show({{"sessions", sessions}}, Table(rows, "No sessions."));
}

Outcome ShowSession(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
  v1::ListSessionsRequest request;
  request.set_session_id(args.Text("ID"));
  ABSL_ASSIGN_OR_RETURN(const auto found, client.Call(&ProjectStub::ListSessions, request));
  if (found.sessions().empty() || request.session_id().empty())
    return NoSuchSession(request.session_id());
  const v1::Session& session = found.sessions(0);

  v1::GetTaskResponse current;
  if (!session.current_task_id().empty()) {
    v1::GetTaskRequest task;
    task.set_id(session.current_task_id());
    ABSL_ASSIGN_OR_RETURN(current, client.Call(&TaskStub::GetTask, task));
  }
  const std::string summary =
      current.has_task()
          ? absl::StrCat(StatusWord(current.task()), ": ", FirstLine(current.task().spec(), 80))
          : "";
  Json fields = SessionJson(session);
  fields["checkpoint"]["decisions"] = JsonArray(current.task().pending_decisions(), QuestionJson);
  fields["checkpoint"]["memory_summary"] = TextOrNull(summary);
  return args.Show(
      fields, absl::StrCat("Session:  ", session.id(), session.active() ? " (active)" : "",
                           "\nMode:     ", session.mode(), "\nProject:  ", session.project_root(),
                           "\nCreated:  ", LocalTime(FromProto(session.create_time())),
                           "\nUpdated:  ", LocalTime(FromProto(session.update_time())),
                           "\nTask:     ", session.current_task_id(), " ", summary));
}

Outcome RemoveSessions(const v1::DeleteSessionsRequest& request, const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
  ABSL_ASSIGN_OR_RETURN(const auto gone, client.Call(&ProjectStub::DeleteSessions, request));
  if (request.has_session_id() && gone.session_ids().empty())
    return NoSuchSession(request.session_id());
  return args.Show({{"deleted", JsonArray(gone.session_ids())}},
                   absl::StrCat("Deleted ", Count(gone.session_ids_size(), "session"),
                                ". Tasks and audit events are kept."));
}

Outcome DeleteSession(const Args& args) {
  v1::DeleteSessionsRequest request;
  request.set_session_id(args.Text("ID"));
  return RemoveSessions(request, args);
}

Outcome PruneSessions(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  v1::DeleteSessionsRequest request;
  request.set_idle_days(args.Number("--days", config.Int("engine.max_session_age_days")));
  return RemoveSessions(request, args);
}

}  // namespace

Command SessionCommand() {
  const Option id{"ID", kRequired, "The session's id"};
  return {
      .name = "session",
      .help = "Sessions, which group the tasks of one project and mode",
      .subcommands = {{"list",
                       "List the sessions of all your projects",
                       {{"--mode", kText, "Only this mode's"},
                        {"--project", kText, "Only those of the project at this path"},
                        {"--status", kText, "Only these", {"active", "inactive"}}},
                       ListSessions},
                      {.name = "show",
                       .help = "Show one",
                       .options = {id},
                       .run = ShowSession,
                       .schema = "session"},
                      {"delete", "Delete one", {id}, DeleteSession},
                      {"prune",
                       "Delete those that have been idle",
                       {{"--days", kNumber, "For this long (default engine.max_session_age_days)"}},
                       PruneSessions}}};
}

}  // namespace snodo
