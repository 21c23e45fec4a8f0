#include <absl/strings/ascii.h>

#include "cli/checkout/repository.h"
#include "cli/commands/commands.h"
#include "cli/flow/follow.h"
#include "cli/flow/launch.h"
#include "cli/plans/running.h"
#include "cli/shell/input.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/task/task.h"

namespace snodo {
namespace {

absl::Status CheckFlags(const Args& args) {
  for (const std::string flag : {"--append-spec", "--replace-spec", "--fresh-start"}) {
    if (args.Has(flag) && !args.Has("--retry")) return UsageError(flag + " needs --retry TASK");
  }
  if (args.Has("--replace-spec") && (args.Has("--append-spec") || args.Has("DESCRIPTION"))) {
    return UsageError("--replace-spec cannot be combined with --append-spec or a description");
  }
  if (args.Has("--retry") && (args.Has("--resume") || args.Has("--module"))) {
    return UsageError(
        "a retry keeps its task's session and module, so it takes neither --resume nor --module");
  }
  for (const std::string flag : {"--wave", "--interactive"}) {
    if (args.Has(flag) && !args.Has("--plan")) return UsageError(flag + " needs --plan NAME");
  }
  for (const std::string flag : {"DESCRIPTION", "--retry", "--resume", "--module", "--from-pr"}) {
    if (args.Has(flag) && args.Has("--plan"))
      return UsageError("a plan's files say what to do, so --plan takes no " + flag);
  }
  if (args.Has("--from-pr") && args.Has("--retry"))
    return UsageError("a retry keeps its task's pull request, so it takes no --from-pr");
  if (!args.Has("--plan") && !args.Has("--retry") && !args.Has("--resume") &&
      CleanText(args.Text("DESCRIPTION")).empty()) {
    return UsageError("say what to do, as in: snodo run \"Add a --quiet flag\"");
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Session> FindSession(const GovernedProject& open, const Args& args) {
  v1::ListSessionsRequest request;
  request.set_project_id(open.project.id);
  request.set_session_id(args.Text("--resume"));
  ABSL_ASSIGN_OR_RETURN(const auto found, open.client.Call(&ProjectStub::ListSessions, request));
  if (found.sessions().empty() || request.session_id().empty()) {
    return NotFound("this project has no session `", request.session_id(),
                    "`; `snodo session list` shows them");
  }
  const v1::Session& session = found.sessions(0);
  if (args.Text("--mode", session.mode()) != session.mode())
    return UsageError("that session is in the mode `" + session.mode() + "`; leave out --mode");
  return session;
}

absl::StatusOr<v1::Task> Retry(const GovernedProject& open, const v1::Task& task,
                               const std::string& description, const Args& args) {
  ABSL_ASSIGN_OR_RETURN(
      const v1::Rules rules,
      ResolveRules(open.file.protocol, args.Text("--mode", task.rules().mode().id()),
                   task.rules().module().id()));
  RunRequest run = Continuing(task, rules);
  ApplyFlags(args, run);
  auto request = RequestFor<v1::RetryTaskRequest>(task);
  ABSL_ASSIGN_OR_RETURN(*request.mutable_launch(), PrepareLaunch(open, run));
  request.set_fresh_start(args.Has("--fresh-start"));
  if (args.Has("--replace-spec")) {
    request.set_replace_spec(args.Text("--replace-spec"));
  } else {
    request.set_append_spec(absl::StrCat(description, "\n\n", args.Text("--append-spec")));
  }
  ABSL_ASSIGN_OR_RETURN(const auto response, open.client.Call(&TaskStub::RetryTask, request));
  return response.task();
}

absl::StatusOr<v1::Task> SubmitSpec(const GovernedProject& open, const v1::Session& session,
                                    const std::string& description, const Args& args) {
  const std::string mode =
      args.Text("--mode", session.id().empty() ? open.state.mode() : session.mode());
  ABSL_ASSIGN_OR_RETURN(const v1::Rules rules,
                        ResolveRules(open.file.protocol, mode, args.Text("--module")));
  RunRequest run{.rules = rules};
  ApplyFlags(args, run);
  v1::SubmitTaskRequest request;
  ABSL_ASSIGN_OR_RETURN(*request.mutable_launch(), PrepareLaunch(open, run));
  ABSL_ASSIGN_OR_RETURN(*request.mutable_author(), UserRepository(open.project.root).ReadAuthor());
  request.set_request_id(RandomHex(24));
  request.set_project_id(open.project.id);
  request.set_spec(description);
  request.set_module(args.Text("--module"));
  request.set_session_id(session.id());
  if (args.Has("--from-pr")) {
    ABSL_ASSIGN_OR_RETURN(const auto read,
                          ReadChangeRequest(open, rules.execution().delivery_remote(),
                                            args.Number("--from-pr", 0), /*in_full=*/true));
    request.set_background(read.text());
  }
  ABSL_ASSIGN_OR_RETURN(const auto response, open.client.Call(&TaskStub::SubmitTask, request));
  return response.task();
}

absl::StatusOr<v1::Task> Start(const GovernedProject& open, const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const std::string description, ReadSpec(args.Text("DESCRIPTION")));
  if (args.Has("--retry")) {
    ABSL_ASSIGN_OR_RETURN(const v1::Task task, open.GetTask(args.Text("--retry")));
    return Retry(open, task, description, args);
  }
  if (!args.Has("--resume")) return SubmitSpec(open, {}, description, args);
  ABSL_ASSIGN_OR_RETURN(const v1::Session session, FindSession(open, args));
  if (args.Has("DESCRIPTION")) return SubmitSpec(open, session, description, args);

  if (session.current_task_id().empty())
    return UsageError("that session has no task to resume; describe a new one");
  ABSL_ASSIGN_OR_RETURN(v1::Task task, open.GetTask(session.current_task_id()));
  const bool unfinished = task.state() == v1::TASK_STATE_UNMERGED ||
                          task.state() == v1::TASK_STATE_CANCELLED ||
                          task.state() == v1::TASK_STATE_HALTED;
  return unfinished ? Retry(open, task, "", args) : task;
}

Outcome RunTask(const Args& args) {
  ABSL_RETURN_IF_ERROR(CheckFlags(args));
  ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open(args.Text("--protocol")));
  if (open.client.team() && args.Text("--sandbox") == "docker")
    return UsageError("on a team server the workers choose their sandbox; leave out --sandbox");
  if (args.Has("--plan")) return RunPlan(open, args.Text("--plan"), args);
  ABSL_ASSIGN_OR_RETURN(const v1::Task task, Start(open, args));
  if (!args.Has("--background")) return FollowTask(open, task, args);
  ABSL_RETURN_IF_ERROR(FollowInBackground(open, task));
  const std::string& job_id = task.jobs().rbegin()->id();
  return args.Show({{"job_id", job_id}, {"task_id", task.id()}}, "Job submitted: " + job_id);
}

}  // namespace

Command RunCommand() {
  return {"run",
          "Run a task through the gate. Exits 0 if it passes, 1 if it halts, 2 if it cannot be "
          "delivered",
          {{"DESCRIPTION", kArgument, "What to do, or - to read that from standard input"},
           {"--mock", kFlag, "A dry run with no API key, which never lands"},
           {"--model,-m", kText, "The model for the judges and the built-in coder"},
           {"--coder", kText,
            "litellm (the built-in agent), command, mock, or an external one such as claude-cli"},
           {"--mode", kText, "Run in this mode instead of the current one"},
           {"--module", kText, "Confine the task to one of the protocol's modules"},
           {"--protocol", kText, "Use this protocol file"},
           {"--background,-b", kFlag, "Print the job's id and return"},
           {"--plan,-p", kText, "Run this plan, or resume it"},
           {"--wave,-w", kNumber, "With --plan: only this wave"},
           {"--interactive,-i", kFlag, "With --plan: ask before each task"},
           {"--from-pr", kNumber,
            "Give the coder and judges this pull request's title, comments and diff"},
           {"--retry", kText, "Run this task again, continuing its work"},
           {"--append-spec", kText, "With --retry: add guidance"},
           {"--replace-spec", kText, "With --retry: replace the spec"},
           {"--fresh-start", kFlag, "With --retry: drop the earlier work"},
           {"--resume", kText, "Run in this session; with no description, take up its last task"},
           {"--sandbox", kText, "Where commands run", {"local", "docker"}}},
          RunTask};
}

}  // namespace snodo
