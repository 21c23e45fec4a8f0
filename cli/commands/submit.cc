#include "cli/checkout/remote.h"
#include "cli/checkout/submission.h"
#include "cli/checkout/transfer.h"
#include "cli/commands/commands.h"
#include "cli/flow/follow.h"
#include "cli/flow/launch.h"
#include "common/config/code_hosts.h"
#include "common/protocol/rules.h"
#include "common/task/task.h"

namespace snodo {
namespace {

Outcome SubmitBranch(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Find());
  const UserRepository repository(project.root);
  const std::string ref = args.Text("REF", "HEAD");
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head target,
                        ChooseTarget(repository, ref, args.Text("--into")));

  ABSL_ASSIGN_OR_RETURN(const GovernedProject open,
                        GovernedProject::Open(project, ProtocolOf(project, target)));
  ABSL_ASSIGN_OR_RETURN(const v1::Rules rules,
                        ResolveRules(open.file.protocol, args.Text("--mode", open.state.mode()),
                                     args.Text("--module")));
  UserRepository::Head fork = target;
  if (UsesRemote(rules.execution().delivery(), open.client.team()))
    fork = OnRemote(repository, rules.execution().delivery_remote(), target);
  ABSL_ASSIGN_OR_RETURN(const Submission submission,
                        ReadSubmission(repository, ref, fork.commit.empty() ? target : fork));
  RunRequest run{.rules = rules, .judges_only = true};
  run.options.set_model(args.Text("--model"));

  v1::SubmitTaskRequest request;
  ABSL_ASSIGN_OR_RETURN(*request.mutable_launch(), PrepareLaunch(open, run, target));
  ABSL_RETURN_IF_ERROR(UploadSource(open.client, project.id, repository, submission.source));
  ABSL_ASSIGN_OR_RETURN(*request.mutable_author(), repository.ReadAuthor());
  *request.mutable_source() = submission.source;
  request.set_request_id(RandomHex(24));
  request.set_project_id(project.id);
  request.set_spec(args.Text("--spec", submission.messages));
  request.set_module(args.Text("--module"));
  ABSL_ASSIGN_OR_RETURN(const auto response, open.client.Call(&TaskStub::SubmitTask, request));
  return FollowTask(open, response.task(), args);
}

}  // namespace

Command SubmitCommand() {
  return {"submit",
          "Send an existing branch through the gate and the lane. Exits as `run` does",
          {{"REF", kArgument, "The branch or commit; by default the current branch"},
           {"--into", kText,
            "The branch to land on; by default the current one, or else the default one"},
           {"--spec", kText, "What the change is meant to do; by default its commit messages"},
           {"--model,-m", kText, "The model for the judges"},
           {"--mode", kText, "Judge in this mode instead of the current one"},
           {"--module", kText, "Confine the change to one of the protocol's modules"}},
          SubmitBranch};
}

}  // namespace snodo
