#include <absl/strings/escaping.h>
#include <re2/re2.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/flow/decide.h"
#include "cli/flow/follow.h"
#include "cli/local/stack.h"
#include "cli/shell/terminal.h"
#include "common/base/installation.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "snodo/v1/console_service.grpc.pb.h"

namespace snodo {
namespace {

using ConsoleStub = v1::ConsoleService::Stub;

struct Link {
  std::string console_url;
  std::string url;
  int lifetime_seconds = 0;

  std::string Describe() const {
    return absl::StrCat("This link signs one browser in, within ",
                        Count(lifetime_seconds / 60, "minute"), ":\n\n  ", url, "\n");
  }
};

// `project_id` is that of the project to show first, and may be empty.
absl::StatusOr<Link> CreateLink(const Client& client, const std::string& project_id) {
  ABSL_ASSIGN_OR_RETURN(const v1::CreateConsoleLinkResponse made,
                        client.Call(&ConsoleStub::CreateConsoleLink, {}));
  Link link{.console_url = made.console_url(), .lifetime_seconds = made.lifetime_seconds()};
  if (link.console_url.empty()) {
    ABSL_ASSIGN_OR_RETURN(const std::optional<ServerContext> server, ChooseServer());
    std::string host = server.value_or(ServerContext()).url;
    RE2::GlobalReplace(&host, R"(^(?i:https://)|(:\d+)?/?$)", "");
    link.console_url = absl::StrCat("https://", host, ":", made.port());
  }
  link.url = absl::StrCat(link.console_url, "/#/sign-in/", made.code(),
                          project_id.empty() ? "" : "/", absl::WebSafeBase64Escape(project_id));
  // It goes into a page, and to the desktop.
  if (!RE2::FullMatch(link.url, R"(https?://[\w.:\[\]/#-]+)"))
    return FailedPrecondition("the server gave `", FirstLine(link.console_url, 200),
                              "` as its console's address");
  return link;
}

// By way of a private file, since other users can read a command line.
absl::Status OpenInBrowser(const Link& link) {
  const Path page = SnodoHome() / "open-console.html";
  ABSL_RETURN_IF_ERROR(ReplaceFile(
      page,
      absl::StrCat("<!doctype html><meta http-equiv=refresh content=\"0;url=", link.url, "\">"),
      0600));
  ABSL_ASSIGN_OR_RETURN(Process opener,
                        Process::Start({.argv = {"xdg-open", page}, .new_session = true}));
  opener.Release();
  return absl::OkStatus();
}

absl::StatusOr<int> PresentLink(const Client& client, const std::string& project_id,
                                const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Link link, CreateLink(client, project_id));
  const bool has_desktop = !GetEnv("DISPLAY").empty() || !GetEnv("WAYLAND_DISPLAY").empty();
  // The link is printed either way.
  if (has_desktop && IsInteractive() && !args.Has("--no-open")) OpenInBrowser(link).IgnoreError();
  return args.Show({{"url", link.url}, {"console_url", link.console_url}}, link.Describe());
}

// As `snodo authorize` would, but the task is followed in the background.
absl::Status Approve(const ConnectedProject& open, const v1::DecideTaskRequest& approval) {
  ABSL_ASSIGN_OR_RETURN(v1::Task shown, open.GetTask(approval.task_id()));
  // The approval is for the questions that the browser showed.
  shown.set_decision_etag(approval.decision_etag());
  ABSL_ASSIGN_OR_RETURN(const v1::Task task,
                        Decide(open, shown, approval.ruling(), approval.justification()));
  return shown.state() == v1::TASK_STATE_ESCALATED ? FollowInBackground(open, task)
                                                   : absl::OkStatus();
}

absl::Status AnswerApproval(const ConnectedProject& open, const v1::DecideTaskRequest& approval) {
  const absl::Status status = Approve(open, approval);
  PrintError(status.ok()
                 ? "Approved " + approval.task_id()
                 : absl::StrCat("Could not approve ", approval.task_id(), ": ", status.message()),
             status.ok() ? v1::SEVERITY_PASS : v1::SEVERITY_WARN);
  v1::AnswerRelayRequest answer;
  answer.set_project_id(open.project.id);
  answer.set_request_id(approval.request_id());
  answer.set_code(status.raw_code());
  answer.set_message(ToUtf8(status.message()));
  return open.client.Call(&ConsoleStub::AnswerRelay, answer).status();
}

// Until Ctrl-C. The link is given once approvals can be taken, and again after the controller has
// restarted, which signs every browser out.
Outcome Attend(const ConnectedProject& open, const Args& args) {
  OutliveReaders();
  bool presented = false;
  const auto take = [&](const v1::AttendConsoleResponse& news) -> absl::Status {
    if (news.has_approval()) return AnswerApproval(open, news.approval());
    if (presented) {
      ABSL_ASSIGN_OR_RETURN(const Link link, CreateLink(open.client, open.project.id));
      PrintError("The controller has restarted. " + link.Describe());
      return absl::OkStatus();
    }
    ABSL_RETURN_IF_ERROR(PresentLink(open.client, open.project.id, args).status());
    presented = true;
    PrintError(
        "Leave this running: what you approve there goes on with this terminal's keys and tools. "
        "Ctrl-C ends it.");
    return absl::OkStatus();
  };
  v1::AttendConsoleRequest request;
  request.set_project_id(open.project.id);
  absl::Status ended =
      KeepReading(open.client, absl::InfiniteFuture(), false, [&](grpc::ClientContext& call) {
        return open.client.Read(&ConsoleStub::AttendConsole, request, take, &call);
      });
  if (!presented) return ended;
  if (absl::IsCancelled(ended)) return 0;
  // `--json` has had its one object.
  PrintError(absl::StrCat("Error: ", ended.message()), v1::SEVERITY_BLOCKER);
  return 1;
}

Outcome Dashboard(const Args& args) {
  if (!args.Has("--web")) {
    if (args.Has("--no-open") || args.json()) return UsageError("--no-open and --json need --web");
    const Path program = SiblingProgram("snop");
    execl(program.c_str(), program.c_str(), nullptr);
    return FileError("run", program);
  }
  if (!Project::Find().ok()) {
    ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
    return PresentLink(client, "", args);
  }
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  // So that a new clone is among the projects. One whose protocol is broken can be shown too.
  if (!open.client.team()) GovernedProject::Open().IgnoreError();
  return open.client.team() ? PresentLink(open.client, open.project.id, args) : Attend(open, args);
}

}  // namespace

Command DashboardCommand() {
  return {"dashboard",
          "Watch and decide tasks, in the terminal or in a browser",
          {{"--web", kFlag, "Open the web console"},
           {"--no-open", kFlag, "With --web: only print its link"}},
          Dashboard};
}

}  // namespace snodo
