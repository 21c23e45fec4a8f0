#include "worker/steps/executor.h"

#include <absl/cleanup/cleanup.h>
#include <re2/re2.h>

#include "common/base/text.h"
#include "worker/agent/reading.h"
#include "worker/coders/coder.h"
#include "worker/council/council.h"
#include "worker/judges/judge.h"
#include "worker/recon/recon.h"
#include "worker/steps/test_integrity.h"

namespace snodo {
namespace {

// Bases first, so that what follows them is a small download.
std::vector<std::string> CommitsNeeded(const v1::Step& step) {
  if (step.has_judge() && JudgeNeedsCode(step.judge()))
    return {step.judge().base_commit(), step.judge().commit()};
  if (step.has_code()) return {step.code().commit_template().parent(), step.code().start_commit()};
  if (step.has_recon()) return {step.recon().commit()};
  if (step.has_deliberate()) return {step.deliberate().commit()};
  if (step.has_prepare()) return {step.prepare().base_commit()};
  const v1::CheckWork& check = step.has_integrity() ? step.integrity().check() : step.check();
  return {check.workspace().base_commit(), check.commit()};
}

// Names what a failing check may have needed, and a workspace does not have.
std::string DescribeAbsentContent(const Repository& repository, const std::string& commit) {
  static const RE2 kSubmodule(R"((?m)^\s*path\s*=\s*(\S+))");
  static const RE2 kLargeFiles(R"((?m)^(\S+)\s.*filter=lfs)");
  const std::string tree = repository.ReadCommit(commit).value_or(CommitInfo{}).tree;
  std::vector<std::string> absent;
  for (const auto& [file, pattern] :
       {std::pair(".gitmodules", &kSubmodule), std::pair(".gitattributes", &kLargeFiles)}) {
    const std::string text = ReadFromTree(repository, tree, file).value_or("");
    std::string_view rest = text;
    for (std::string path; RE2::FindAndConsume(&rest, *pattern, &path);) absent.push_back(path);
  }
  return absent.empty()
             ? ""
             : absl::StrCat("\nsnodo: the sandbox has no content for submodules or LFS files: ",
                            ListPaths(absent));
}

}  // namespace

absl::StatusOr<v1::CommandRun> Executor::Check(const v1::CheckWork& work, Repository& repository,
                                               const std::string& commit,
                                               const std::string& prepared_from,
                                               StepContext& context) {
  if (!checks_.Enter(context.cancellation)) return absl::CancelledError();
  const absl::Cleanup leave = [this] { checks_.Leave(); };
  ABSL_ASSIGN_OR_RETURN(Workspace workspace, workspaces_.Open(repository, work.workspace(), commit,
                                                              context, prepared_from));
  ABSL_ASSIGN_OR_RETURN(v1::CommandRun run,
                        std::move(workspace).RunLast(work.command(), work.spec(),
                                                     absl::Seconds(work.timeout_seconds())));
  if (run.exit_code() != 0)
    run.mutable_output_tail()->append(DescribeAbsentContent(repository, commit));
  return run;
}

absl::StatusOr<v1::CoderRun> Executor::Code(const v1::CodeWork& work, Repository& repository,
                                            StepContext& context) {
  if (work.token_id().empty())
    return AsFault(v1::FAULT_KIND_INTERNAL,
                   InvalidArgument("the coder's step has no validation token"));
  // If earlier work has broken the preparation, the coder must still get in to mend it.
  const std::string& base_commit = work.commit_template().parent();
  const bool prepares =
      work.start_commit() == base_commit ||
      workspaces_.Prepare(repository, work.workspace(), work.start_commit(), context).ok();
  ABSL_ASSIGN_OR_RETURN(Workspace workspace,
                        workspaces_.Open(repository, work.workspace(), work.start_commit(), context,
                                         prepares ? "" : base_commit));
  v1::CoderRun run;
  ABSL_ASSIGN_OR_RETURN(*run.mutable_report(), RunCoder(work, workspace, context));
  ABSL_ASSIGN_OR_RETURN(const std::string tree, workspace.Snapshot());
  run.mutable_credential_paths()->Assign(workspace.withheld().begin(), workspace.withheld().end());
  if (!run.credential_paths().empty()) return run;
  ABSL_ASSIGN_OR_RETURN(const CommitInfo base, repository.ReadCommit(base_commit));
  if (tree == base.tree) return run;
  ABSL_ASSIGN_OR_RETURN(*run.mutable_commit(),
                        repository.WriteCommit(tree, work.commit_template()));
  ABSL_RETURN_IF_ERROR(code_.Upload(context.project_id, repository, run.commit(), base.id));
  return run;
}

absl::StatusOr<v1::StepResult> Executor::Execute(const v1::Step& step, StepContext& context) {
  v1::StepResult result;
  if (step.has_probe()) {
    ABSL_ASSIGN_OR_RETURN(*result.mutable_answer(), Probe(step.probe(), context));
    return result;
  }
  ABSL_ASSIGN_OR_RETURN(Repository repository, code_.Open(step.project_id(), CommitsNeeded(step)));
  switch (step.work_case()) {
    case v1::Step::kJudge: {
      ABSL_ASSIGN_OR_RETURN(*result.mutable_verdict(),
                            step.judge().has_reviewer()
                                ? ReviewChange(step.judge(), repository, workspaces_, context)
                                : Judge(step.judge(), repository, context));
      return result;
    }
    case v1::Step::kCheck: {
      ABSL_ASSIGN_OR_RETURN(*result.mutable_command(),
                            Check(step.check(), repository, step.check().commit(), "", context));
      return result;
    }
    case v1::Step::kIntegrity: {
      const TestRunner run_tests = [&](const std::string& commit,
                                       const std::string& prepared_from) {
        return Check(step.integrity().check(), repository, commit, prepared_from, context);
      };
      ABSL_ASSIGN_OR_RETURN(*result.mutable_integrity(),
                            CheckTestIntegrity(step.integrity(), repository, run_tests));
      return result;
    }
    case v1::Step::kCode: {
      ABSL_ASSIGN_OR_RETURN(*result.mutable_coder(), Code(step.code(), repository, context));
      return result;
    }
    case v1::Step::kRewrite: {
      ABSL_ASSIGN_OR_RETURN(*result.mutable_rewritten_spec(), RewriteSpec(step.rewrite(), context));
      return result;
    }
    case v1::Step::kClassify: {
      ABSL_ASSIGN_OR_RETURN(*result.mutable_classification(), Classify(step.classify(), context));
      return result;
    }
    case v1::Step::kRecon: {
      ABSL_ASSIGN_OR_RETURN(*result.mutable_answer(),
                            Reconnoitre(step.recon(), repository, context));
      return result;
    }
    case v1::Step::kDeliberate: {
      ABSL_ASSIGN_OR_RETURN(*result.mutable_statement(),
                            Deliberate(step.deliberate(), repository, workspaces_, context));
      return result;
    }
    case v1::Step::kPrepare:
      ABSL_RETURN_IF_ERROR(
          workspaces_.Prepare(repository, step.prepare(), step.prepare().base_commit(), context)
              .status());
      return result;
    default:
      return InvalidArgument("this worker does not know that kind of step; upgrade it");
  }
}

}  // namespace snodo
