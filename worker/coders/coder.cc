#include "worker/coders/coder.h"

#include <absl/time/clock.h>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/task/task.h"
#include "worker/agent/agent.h"
#include "worker/agent/guidance.h"
#include "worker/agent/workspace_tools.h"
#include "worker/coders/brief.h"
#include "worker/coders/external.h"
#include "worker/prompts/prompts.h"

namespace snodo {
namespace {

// From the task's base, so that no attempt writes the instructions of the next.
absl::StatusOr<Guidance> GuidanceFor(const v1::CodeWork& work, const Workspace& workspace,
                                     SkillsBy by, const StepContext& context) {
  ABSL_ASSIGN_OR_RETURN(const CommitInfo base,
                        workspace.repository().ReadCommit(work.workspace().base_commit()));
  Guidance guidance = ReadGuidance(nullptr, CommittedGuidance(workspace.repository(), base.tree),
                                   work.workspace().subdirectory(), by);
  for (const std::string& warning : guidance.warnings) context.say(warning);
  return guidance;
}

absl::StatusOr<v1::CoderReport> RunExternal(const v1::CodeWork& work, Workspace& workspace,
                                            StepContext& context) {
  ABSL_ASSIGN_OR_RETURN(const Guidance guidance,
                        GuidanceFor(work, workspace, SkillsBy::kPath, context));
  return RunExternalCoder(
      work,
      {CoderInstructions(Prompt("coder_external"), work),
       guidance.prompt + (guidance.prompt.empty() ? "" : "\n") + CoderTask(work)},
      workspace, context);
}

absl::StatusOr<v1::CoderReport> RunBuiltInAgent(const v1::CodeWork& work, Workspace& workspace,
                                                StepContext& context) {
  if (work.model().endpoints().empty())
    return InvalidArgument("the run names no model for the coder");
  const absl::Time deadline = absl::Now() + absl::Seconds(work.timeout_seconds());
  ABSL_ASSIGN_OR_RETURN(const Guidance guidance,
                        GuidanceFor(work, workspace, SkillsBy::kTool, context));
  std::vector<Tool> tools = WorkspaceTools(
      workspace, {work.protected_paths().begin(), work.protected_paths().end()}, deadline);
  if (!guidance.skills.empty()) tools.push_back(SkillTool(guidance));
  return RunAgent({.model = work.model(),
                   .system = CoderInstructions(Prompt("coder"), work) + guidance.prompt,
                   .request = CoderTask(work),
                   .tools = std::move(tools),
                   .deadline = deadline,
                   .start_commit = work.start_commit()},
                  workspace, context);
}

absl::StatusOr<v1::CoderReport> RunCommand(const v1::CodeWork& work, Workspace& workspace) {
  std::string input = work.spec() + "\n";
  for (const std::string& more : {work.rewritten_spec(), EarlierFailures(work)}) {
    if (!more.empty()) absl::StrAppend(&input, "\n", more, "\n");
  }
  ABSL_ASSIGN_OR_RETURN(
      const v1::CommandRun run,
      workspace.Run(work.command(), input, absl::Seconds(work.timeout_seconds())));
  if (run.exit_code() != 0 && !run.timed_out()) {
    return FailedPrecondition("the coder's command ", DescribeEnding(run), "\n",
                              Tail(run.output_tail(), 2000));
  }
  v1::CoderReport report;
  report.set_stop_reason(run.timed_out() ? v1::STOP_REASON_TIMED_OUT : v1::STOP_REASON_COMPLETED);
  report.set_output_tail(run.output_tail());
  return report;
}

// Writes a note inside the task's scope, so that the rest of the gate has a change to work on.
absl::StatusOr<v1::CoderReport> RunMock(const v1::CodeWork& work, Workspace& workspace,
                                        const StepContext& context) {
  std::string folder = work.workspace().subdirectory();
  for (const std::string& scope : work.scope_paths()) {
    const size_t wildcard = scope.find_first_of("*?[");
    if (wildcard != std::string::npos &&
        scope.find_first_not_of('*', wildcard) != std::string::npos)
      continue;
    const std::string fixed = RepositoryPath(scope.substr(0, wildcard)).value_or("");
    if (workspace.files().Read(fixed, limits::kChangedFileBytes).ok()) continue;
    folder = fixed;
    break;
  }
  v1::CoderReport report;
  report.set_stop_reason(v1::STOP_REASON_COMPLETED);
  report.add_files_written(ToUtf8(JoinPath(folder, "snodo-dry-run.md")));
  ABSL_RETURN_IF_ERROR(workspace.mutable_files().Write(
      report.files_written(0), absl::StrCat("The mock coder wrote this file for ", context.task_id,
                                            ". A dry run never lands.\n")));
  return report;
}

}  // namespace

absl::StatusOr<v1::CoderReport> RunCoder(const v1::CodeWork& work, Workspace& workspace,
                                         StepContext& context) {
  switch (work.kind()) {
    case v1::CODER_KIND_AGENT:
      return RunBuiltInAgent(work, workspace, context);
    case v1::CODER_KIND_COMMAND:
      return RunCommand(work, workspace);
    case v1::CODER_KIND_EXTERNAL:
      return RunExternal(work, workspace, context);
    case v1::CODER_KIND_MOCK:
      return RunMock(work, workspace, context);
    default:
      return InvalidArgument("this worker does not know the step's coder; upgrade it");
  }
}

}  // namespace snodo
