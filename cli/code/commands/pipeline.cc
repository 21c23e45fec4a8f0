// A pipeline that edits works on a branch of its own, with a commit for each task. Parallel tasks
// that edit each get a worktree from that branch, and are merged into it when their stage ends.
#include <atomic>
#include <span>
#include <thread>

#include "cli/code/commands/commands.h"
#include "cli/code/commands/setup.h"
#include "cli/code/screen/interrupt.h"
#include "cli/code/session/turn.h"
#include "cli/code/settings/pipeline_file.h"
#include "cli/code/tree/worktree.h"
#include "cli/shell/warning.h"
#include "common/base/text.h"
#include "common/config/providers.h"
#include "worker/prompts/prompts.h"

namespace snodo::code {
namespace {

constexpr size_t kTasksAtOnce = 8;
constexpr size_t kResultBytes = 4 * limits::kKiB;
constexpr size_t kEarlierBytes = 32 * limits::kKiB;

struct TaskRun {
  const PipelineTask& task;
  std::string stage;
  Setup setup;
  PromptResult result = {"skipped"};
  std::string conversation_id;
  Usage usage;
};

// Checks every task's profile and model before any runs.
absl::StatusOr<std::vector<TaskRun>> Prepare(const Pipeline& pipeline, const Setup& setup,
                                             const Args& args) {
  std::vector<TaskRun> runs;
  for (const PipelineStage& stage : pipeline.stages) {
    for (const PipelineTask& task : stage.tasks) {
      Setup& own = runs.emplace_back(task, stage.name, setup).setup;
      if (task.max_turns > 0) own.settings.limits.turns = task.max_turns;
      // The flags' address and key are not for a profile that the task names.
      ModelFlags flags = task.profile.empty() ? ModelFlagsOf(args) : ModelFlags{task.profile};
      if (!task.model.empty()) flags.model = task.model;
      absl::StatusOr<Models> models = Models::Choose(setup.settings, flags);
      ABSL_RETURN_IF_ERROR(Annotate(
          models.ok() ? ProviderOf(models->config, models->main).status() : models.status(),
          task.name));
      own.models = *std::move(models);
    }
  }
  return runs;
}

class Runner {
 public:
  Runner(Place place, bool quiet, const Cancellation& cancellation)
      : place_(std::move(place)), quiet_(quiet), cancellation_(cancellation) {}

  // Returns whether all of them completed.
  bool RunStage(const PipelineStage& stage, std::span<TaskRun> runs) {
    if (stage.parallel && runs.size() > 1) return RunTogether(runs);
    return std::ranges::all_of(runs, [&](TaskRun& run) {
      run.setup.place = place_;
      Note(run, Run(run));
      return run.result.completed();
    });
  }

 private:
  bool RunTogether(std::span<TaskRun> runs) {
    for (TaskRun& run : runs) {
      absl::StatusOr<Place> own =
          run.task.mode == Mode::kPlan
              ? place_
              : MakeWorktree(place_, {WorkName::Guess(run.task.prompt).type, run.task.name});
      if (!own.ok()) {
        Note(run, own.status());
        return false;
      }
      run.setup.place = *std::move(own);
    }
    std::vector<absl::Status> outcomes(runs.size());
    std::atomic<size_t> next = 0;
    {
      std::vector<std::jthread> threads(std::min(runs.size(), kTasksAtOnce));
      for (std::jthread& thread : threads) {
        thread = std::jthread([&] {
          for (size_t i = next++; i < runs.size(); i = next++) outcomes[i] = Run(runs[i]);
        });
      }
    }
    for (size_t i = 0; i < runs.size(); ++i) {
      if (outcomes[i].ok() && runs[i].result.completed() && runs[i].task.mode != Mode::kPlan)
        outcomes[i] = Merge(runs[i]);
      Note(runs[i], outcomes[i]);
    }
    return std::ranges::all_of(runs, [](const TaskRun& run) { return run.result.completed(); });
  }

  absl::Status Run(TaskRun& run) const {
    const std::unique_ptr<View> view =
        MakePlainView({.quiet = quiet_, .prefix = "[" + run.task.name + "] "});
    ABSL_ASSIGN_OR_RETURN(
        const std::unique_ptr<Session> session,
        Session::Open(run.setup, {.mode = run.task.mode, .quiet = true}, *view, cancellation_));
    view->ShowNotice(FirstLine(run.task.prompt, 100));
    const std::string background = earlier_.empty()
                                       ? ""
                                       : "\n\nWhat the earlier tasks of this pipeline reported:\n" +
                                             DataBlock("reports", Tail(earlier_, kEarlierBytes));
    run.result = RunPrompt(*session, run.task.prompt + background, cancellation_);
    run.conversation_id = session->id();
    run.usage = session->usage();
    return run.task.mode == Mode::kPlan ? absl::OkStatus()
                                        : SaveWorktree(session->bench->tree, run.task.prompt);
  }

  absl::Status Merge(TaskRun& run) const {
    const UserTree tree(place_);
    const Place& own = run.setup.place;
    const absl::Status merged = tree.Git({"merge", "--quiet", "--ff", "--no-edit", "--no-gpg-sign",
                                          "--no-verify-signatures", "--no-rerere-autoupdate", "-m",
                                          "Merge " + run.task.name, own.branch})
                                    .status();
    if (!merged.ok()) {
      const std::string clashes =
          tree.Git({"diff", "--name-only", "-z", "--diff-filter=U"}).value_or("");
      tree.Git({"merge", "--abort"}).IgnoreError();
      return clashes.empty()
                 ? merged
                 : FailedPrecondition("it conflicts with another task of its stage, in ",
                                      ListPaths(SplitAtNuls(clashes)));
    }
    PrintWarning(RemoveWorktree(own));
    run.setup.place = place_;
    return absl::OkStatus();
  }

  void Note(TaskRun& run, const absl::Status& outcome) {
    if (!outcome.ok())
      run.result = {"error", run.result.text, std::string(outcome.message()), run.result.turns};
    absl::StrAppend(&earlier_, "## ", run.task.name, "\n\n",
                    Abridged(run.result.text, kResultBytes), "\n\n");
  }

  const Place place_;
  const bool quiet_;
  const Cancellation& cancellation_;
  std::string earlier_;
};

int Report(const Args& args, const std::vector<TaskRun>& runs, const Place& place, int exit_code,
           Json fields) {
  std::string text;
  for (const TaskRun& run : runs) {
    const PromptResult& result = run.result;
    const Place& own = run.setup.place;
    Json task = {{"name", run.task.name},
                 {"stage", run.stage},
                 {"stop_reason", result.stop_reason},
                 {"result", result.text},
                 {"error", TextOrNull(result.problem)},
                 {"conversation_id", TextOrNull(run.conversation_id)},
                 {"turns", result.turns},
                 {"branch", TextOrNull(own.branch)}};
    task.update(run.usage.ToJson());
    fields["results"].push_back(std::move(task));
    const std::string said = result.completed() ? result.text : result.problem;
    absl::StrAppend(&text, run.task.name, ": ", result.stop_reason,
                    said.empty() ? "" : "\n  " + Hang(said, 2), "\n");
    if (own.is_worktree() && own.branch != place.branch)
      absl::StrAppend(&text, "  Its work is on ", own.branch, "\n");
    if (!result.problem.empty() && !fields.contains("error"))
      fields["error"] = absl::StrCat(run.task.name, ": ", result.problem);
  }
  fields["worktree"] = WorktreeJson(place);
  if (place.is_worktree())
    absl::StrAppend(&text, "\nThe work is in ", place.root.native(), "\nTo land it: snodo submit ",
                    place.branch);
  return args.Show(fields, text, exit_code);
}

Outcome RunPipeline(const Args& args) {
  if (!args.Has("--from")) return UsageError("name the pipeline's file with --from");
  ABSL_ASSIGN_OR_RETURN(const Pipeline pipeline, Pipeline::Load(args.Text("--from")));
  ABSL_ASSIGN_OR_RETURN(const Setup setup, LoadSetup(args));
  ABSL_ASSIGN_OR_RETURN(std::vector<TaskRun> runs, Prepare(pipeline, setup, args));
  const Json counts = {
      {"name", pipeline.name}, {"stages", pipeline.stages.size()}, {"tasks", runs.size()}};
  if (args.Has("--dry-run"))
    return args.Show(counts,
                     absl::StrCat(pipeline.name, ": ", Count(pipeline.stages.size(), "stage"), ", ",
                                  Count(runs.size(), "task")));

  for (const TaskRun& run : runs) {
    v1::Credentials keys;
    ABSL_RETURN_IF_ERROR(
        Annotate(run.setup.models.Resolve(run.setup.models.main, keys).status(), run.task.name));
  }
  if (pipeline.WidestMode() == Mode::kAutonomous) ABSL_RETURN_IF_ERROR(ConfirmAutonomous());
  Place place = setup.place;
  if (pipeline.WidestMode() != Mode::kPlan) {
    ABSL_RETURN_IF_ERROR(CheckCommitted(args, place, "the pipeline's branch would not have them"));
    ABSL_ASSIGN_OR_RETURN(place, MakeWorktree(setup.place, WorkName::Guess(pipeline.name)));
  }
  const Interruptible interruptible;
  Runner runner(place, IsQuiet(args), interruptible.cancellation());
  std::span<TaskRun> rest = runs;
  for (const PipelineStage& stage : pipeline.stages) {
    if (!runner.RunStage(stage, rest.first(stage.tasks.size())))
      return Report(args, runs, place,
                    interruptible.cancellation().cancelled() ? kInterruptedCode : 1, counts);
    rest = rest.subspan(stage.tasks.size());
  }
  return Report(args, runs, place, 0, counts);
}

}  // namespace

Command PipelineCommand() {
  return {"pipeline", "Run the stages of tasks in a TOML file, on a new branch",
          WithRunOptions({{"--from", kText, "The file"},
                          {"--dry-run", kFlag, "Only check it, and count its stages and tasks"}}),
          RunPipeline};
}

}  // namespace snodo::code
