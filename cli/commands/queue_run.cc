#include <absl/synchronization/mutex.h>

#include <list>
#include <thread>

#include "cli/commands/commands.h"
#include "cli/flow/follow.h"
#include "cli/local/stack.h"
#include "cli/plans/queues.h"
#include "cli/plans/running.h"
#include "cli/shell/input.h"
#include "cli/shell/terminal.h"
#include "common/base/cancellation.h"
#include "common/protocol/rules.h"
#include "common/task/task.h"

namespace snodo {
namespace {

// Runs one queue from its front. Plans that join meanwhile are run too.
class QueueRunner {
 public:
  QueueRunner(const GovernedProject& open, std::string queue, const Args& args, bool shares_branch)
      : open_(open),
        queue_(std::move(queue)),
        args_(args),
        shares_branch_(shares_branch),
        non_blocking_(args.Has("--non-blocking") || open.file.protocol.queue().non_blocking()) {}

  void Run() {
    const int at_once =
        non_blocking_ ? args_.Number("--parallel-run", open_.file.protocol.queue().parallel_runs())
                      : 1;
    std::vector<std::jthread> others;
    for (int i = 1; i < std::min(at_once, kMostAtOnce); ++i)
      others.emplace_back([this] { RunPlans(); });
    RunPlans();
    others.clear();
    if (!shares_branch_ || failed_ || OnTermination().cancelled()) return;
    // Also when no plan was left: an earlier runner may have been stopped just before this.
    Follow("delivery", StartQueueDelivery(open_, queue_, {taken_.begin(), taken_.end()}, args_));
  }

  // Starts the plan at the front, and does not follow it. Empty if the queue is.
  absl::StatusOr<v1::Plan> StartFront() {
    ABSL_ASSIGN_OR_RETURN(const std::string name, TakeNext());
    return name.empty() ? v1::Plan() : Start(name);
  }

  bool failed() const { return failed_; }
  Json Report() const { return {{"queue", queue_}, {"completed", !failed_}, {"runs", runs_}}; }

 private:
  static constexpr int kMostAtOnce = 64;

  // Empty when there is nothing more to start.
  absl::StatusOr<std::string> TakeNext() {
    const absl::MutexLock lock(mutex_);
    if ((failed_ && !non_blocking_) || OnTermination().cancelled()) return "";
    ABSL_ASSIGN_OR_RETURN(Queues queues, Queues::Load(open_.project.root));
    ABSL_ASSIGN_OR_RETURN(const Queue* queue, queues.Find(queue_));
    for (const std::string& plan : queue->plans) {
      if (taken_.insert(plan).second) return plan;
    }
    return "";
  }

  absl::StatusOr<v1::Plan> Start(const std::string& name) {
    const std::optional<v1::Plan> begun = PlanOfJob(open_, args_.Text("--from-job"));
    if (begun && begun->name() == name) return *begun;
    return StartPlan(open_, name, shares_branch_ ? queue_ : "", args_);
  }

  void RunPlans() {
    for (absl::StatusOr<std::string> name; name = TakeNext(), !name.ok() || !name->empty();) {
      if (!name.ok()) return Follow(queue_, name.status());
      Follow(*name, Start(*name));
    }
  }

  void Follow(const std::string& name, absl::StatusOr<v1::Plan> plan) {
    Board board(args_.json() ? Board::Style::kLinesOnStderr : Board::Style::kLines,
                absl::StrCat(queue_, "/", name, ": "));
    if (plan.ok()) plan = FollowPlan(open_, *plan, board);
    const bool completed = plan.ok() && plan->phase() == v1::PLAN_PHASE_COMPLETED;
    const std::string problem = absl::IsCancelled(plan.status())
                                    ? "interrupted; the plan goes on"
                                    : std::string(plan.status().message());
    board.Say(completed   ? "completed"
              : plan.ok() ? "not completed"
                          : problem,
              completed ? v1::SEVERITY_PASS : v1::SEVERITY_BLOCKER);
    const absl::MutexLock lock(mutex_);
    failed_ |= !completed;
    runs_.push_back(plan.ok()
                        ? RunJson(*plan)
                        : Json{{"plan", name}, {"status", "failed"}, {"problems", {problem}}});
  }

  const GovernedProject& open_;
  const std::string queue_;
  const Args& args_;
  // The plans work on the queue's integration branch, which is delivered once.
  const bool shares_branch_;
  const bool non_blocking_;
  absl::Mutex mutex_;
  std::set<std::string> taken_;
  bool failed_ = false;
  Json runs_ = Json::array();
};

absl::StatusOr<std::vector<std::string>> ChooseQueues(const Project& project, const Args& args) {
  ABSL_ASSIGN_OR_RETURN(Queues queues, Queues::Load(project.root));
  std::vector<std::string> names;
  if (args.Has("--all")) {
    for (const Queue& queue : queues.all) names.push_back(queue.name);
    return names;
  }
  for (const std::string& name : SplitList(args.Text("QUEUES", kDefaultQueue)))
    ABSL_RETURN_IF_ERROR(queues.Find(names.emplace_back(name)).status());
  return names;
}

// The first plan starts here, where its errors are seen, and another process does the rest.
Outcome RunInBackground(const Project& project, std::list<QueueRunner>& runners,
                        std::vector<Fd> locks, const Args& args) {
  v1::Plan first;
  for (auto runner = runners.begin(); runner != runners.end() && first.run_id().empty(); ++runner) {
    ABSL_ASSIGN_OR_RETURN(first, runner->StartFront());
  }
  std::vector<std::string> words = {"queue", "run"};
  if (!first.run_id().empty()) words.insert(words.end(), {"--from-job", first.run_id()});
  for (const char* flag : {"--all", "--non-blocking", "--mock"}) {
    if (args.Has(flag)) words.emplace_back(flag);
  }
  for (const char* option : {"--parallel-run", "--mode"}) {
    if (args.Has(option)) words.insert(words.end(), {option, args.Text(option)});
  }
  if (args.Has("--protocol")) {
    ABSL_ASSIGN_OR_RETURN(const Path here, CurrentFolder());
    words.insert(words.end(), {"--protocol", here / args.Text("--protocol")});
  }
  if (args.Has("QUEUES")) words.push_back(args.Text("QUEUES"));
  locks.clear();
  ABSL_RETURN_IF_ERROR(StartDetached(std::move(words), project.root));
  return args.Show(
      {{"job_id", TextOrNull(first.run_id())}, {"plan", TextOrNull(first.name())}},
      first.run_id().empty() ? "No plan is left to run." : "Job submitted: " + first.run_id());
}

Outcome RunQueues(const Args& args) {
  if (args.Has("--all") && args.Has("QUEUES"))
    return UsageError("name queues or give --all, not both");
  ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open(args.Text("--protocol")));
  if (args.Has("--parallel-run") && !args.Has("--non-blocking") &&
      !open.file.protocol.queue().non_blocking())
    PrintError("Warning: --parallel-run applies only with --non-blocking", v1::SEVERITY_WARN);
  ABSL_ASSIGN_OR_RETURN(
      const v1::Rules rules,
      ResolveRules(open.file.protocol, args.Text("--mode", open.state.mode()), ""));
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> names, ChooseQueues(open.project, args));
  std::vector<Fd> locks;
  std::list<QueueRunner> runners;
  for (const std::string& name : names) {
    ABSL_ASSIGN_OR_RETURN(locks.emplace_back(), LockQueue(open.project.root, name));
    runners.emplace_back(open, name, args,
                         PushesOwnBranch(rules.execution().delivery()) && !args.Has("--mock"));
  }
  if (args.Has("--background"))
    return RunInBackground(open.project, runners, std::move(locks), args);
  OnTermination();
  OutliveReaders();
  std::vector<std::jthread> threads;
  for (QueueRunner& runner : runners) {
    threads.emplace_back([&runner] { runner.Run(); });
    if (args.Has("--all")) threads.clear();
  }
  threads.clear();

  Json fields = {
      {"queues", JsonArray(runners, [](const QueueRunner& runner) { return runner.Report(); })}};
  if (std::ranges::none_of(runners, &QueueRunner::failed))
    return args.Show(fields, "No plan is left to run.");
  fields["error"] = "a plan did not complete";
  return args.Show(fields, "A plan did not complete; `snodo queue validate` says what stops it.",
                   OnTermination().cancelled() ? kInterruptedCode : 1);
}

}  // namespace

Command QueueRunCommand() {
  return {"run",
          "Run a queue's plans in order. Exits 1 if one does not complete",
          {{"QUEUES", kArgument,
            "Queues to run side by side, with commas between; by default `default`"},
           {"--all", kFlag, "Run every queue, one after another"},
           {"--non-blocking", kFlag, "Leave a plan that does not complete, and go on"},
           {"--parallel-run", kNumber, "With --non-blocking: plans at once"},
           {"--mock", kFlag, "A dry run, which records and lands nothing"},
           {"--background,-b", kFlag, "Print the job id of the first plan, and return"},
           {"--from-job", kText, "Follow this run of a plan, rather than start that plan again"},
           {"--mode", kText, "Run in this mode instead of the current one"},
           {"--protocol", kText, "Use this protocol file"}},
          RunQueues};
}

}  // namespace snodo
