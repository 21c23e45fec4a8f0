#include <absl/strings/str_split.h>

#include "cli/checkout/submission.h"
#include "cli/checkout/transfer.h"
#include "cli/commands/commands.h"
#include "cli/flow/follow.h"
#include "cli/flow/inquiry.h"
#include "cli/flow/sarif.h"
#include "cli/shell/input.h"
#include "cli/shell/terminal.h"
#include "common/base/cancellation.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "common/task/task.h"

namespace snodo {
namespace {

absl::StatusOr<v1::Inquiry> ReadInquiry(const Args& args) {
  const bool names_change = args.Has("--base") || args.Has("--head") || args.Has("--pr");
  v1::Inquiry inquiry;
  inquiry.set_phase(ParseWord<v1::Phase>(args.Text("--phase"))
                        .value_or(names_change ? v1::PHASE_POST_EXECUTE : v1::PHASE_PRE_EXECUTE));
  if (args.Has("--pr") && (args.Has("--base") || args.Has("--head")))
    return UsageError("--pr gives the base and the head, so it takes neither");
  if (args.Has("--head") && !args.Has("--base")) return UsageError("--head needs --base REF");
  if (!names_change && inquiry.phase() == v1::PHASE_PRE_EXECUTE && !args.Has("SPEC"))
    return UsageError("give a spec to judge, or a change with --base REF");
  for (const std::string& id : SplitList(args.Text("--validator"))) inquiry.add_validator_ids(id);
  return inquiry;
}

absl::StatusOr<ProtocolFile> ChooseProtocol(const Project& project,
                                            const UserRepository::Head& base, const Args& args) {
  if ((args.Has("--base") || args.Has("--pr")) && !args.Has("--protocol"))
    return ProtocolOf(project, base);
  return ProtocolFile::Load(args.Text("--protocol", project.protocol_path()));
}

// Cancels the task on Ctrl-C, since nobody would read its answer.
absl::StatusOr<v1::Task> Await(const Client& client, const v1::Task& started, const Args& args) {
  OnTermination();
  const auto print = args.json() ? PrintError : Print;
  absl::StatusOr<v1::Task> task =
      WatchTask(client, started.id(),
                {.on_line =
                     [&](const v1::Progress& line) {
                       print(FormatProgress(line, args.Has("--verbose")), line.severity());
                     },
                 .on_task = [](const v1::Task&) { return true; }});
  if (absl::IsCancelled(task.status()))
    client.Call(&TaskStub::CancelTask, RequestFor<v1::CancelTaskRequest>(started)).IgnoreError();
  return task;
}

Outcome ReportValidation(const v1::Task& task, const Args& args) {
  if (args.Has("--sarif"))
    ABSL_RETURN_IF_ERROR(WriteFile(args.Text("--sarif"), DumpJson(SarifOf(task)) + "\n"));
  const InquiryEnding ending = EndingOf(task);
  return args.Show(InquiryJson(task), ending.exit_code == 0 ? "" : std::string(ending.instruction),
                   ending.exit_code);
}

Outcome ValidateWork(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const v1::Inquiry inquiry, ReadInquiry(args));
  const bool judges_change = inquiry.phase() != v1::PHASE_PRE_EXECUTE;
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Find());
  const UserRepository repository(project.root);
  FetchedRequest range{args.Text("--base", judges_change ? "HEAD^" : "HEAD"),
                       args.Text("--head", "HEAD")};
  if (args.Has("--pr")) {
    ABSL_ASSIGN_OR_RETURN(const ConnectedProject connected, ConnectedProject::Open());
    ABSL_ASSIGN_OR_RETURN(
        range, FetchRequest(connected, args.Text("--remote", "origin"), args.Number("--pr", 0)));
  }
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head base, repository.ReadRef(range.base));
  Submission submission;
  if (judges_change || !args.Has("SPEC")) {
    ABSL_ASSIGN_OR_RETURN(submission, ReadSubmission(repository, range.head, base));
  }

  ABSL_ASSIGN_OR_RETURN(const GovernedProject open,
                        GovernedProject::Open(project, ChooseProtocol(project, base, args)));
  if (open.client.team() && args.Has("--protocol"))
    return UsageError(
        "a team server uses the protocol that was applied to it, so leave out --protocol");
  ABSL_ASSIGN_OR_RETURN(
      const v1::Rules rules,
      ResolveRules(open.file.protocol, args.Text("--mode", open.state.mode()), ""));
  RunRequest run{.rules = rules};
  run.options.set_model(args.Text("--model"));
  ABSL_ASSIGN_OR_RETURN(v1::SubmitTaskRequest request, InquiryRequest(open, run, inquiry, base));
  if (judges_change) {
    ABSL_RETURN_IF_ERROR(UploadSource(open.client, project.id, repository, submission.source));
    *request.mutable_source() = submission.source;
  }
  request.set_spec(args.Text("SPEC", range.spec.empty() ? submission.messages : range.spec));
  ABSL_ASSIGN_OR_RETURN(const auto response, open.client.Call(&TaskStub::SubmitTask, request));
  const absl::StatusOr<v1::Task> task = Await(open.client, response.task(), args);
  if (absl::IsCancelled(task.status()))
    return args.Show({{"error", "interrupted"}}, "", kInterruptedCode);
  ABSL_RETURN_IF_ERROR(task.status());
  return ReportValidation(*task, args);
}

}  // namespace

Command ValidateCommand() {
  return {
      .name = "validate",
      .help =
          "Judge a spec or a change, and land nothing. Exits 0 pass, 1 blocker, 2 escalate, "
          "3 validator error, 4 other error",
      .options = {{"SPEC", kArgument,
                   "What the work is meant to do; for a change, by default its commit messages"},
                  {"--phase",
                   kText,
                   "Whose validators run; post_execute with --base, otherwise pre_execute",
                   {"pre_execute", "post_execute", "mode_transition"}},
                  {"--base", kText,
                   "Judge what --head adds to this ref, under this ref's protocol"},
                  {"--head", kText, "The change's last commit; by default HEAD"},
                  {"--pr", kNumber, "Judge this pull or merge request, under its base's protocol"},
                  {"--remote", kText, "With --pr: the remote that has it; by default origin"},
                  {"--validator", kText, "Run only these validators, with commas between"},
                  {"--model,-m", kText, "The model for the judges"},
                  {"--mode", kText, "Judge in this mode instead of the current one"},
                  {"--protocol", kText, "Use this protocol file"},
                  {"--sarif", kText, "Also write the findings to this file, as SARIF"}},
      .run = ValidateWork,
      .failure_code = kInternalErrorCode};
}

}  // namespace snodo
