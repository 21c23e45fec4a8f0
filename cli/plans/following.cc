#include "cli/checkout/integration.h"
#include "cli/flow/follow.h"
#include "cli/local/stack.h"
#include "cli/plans/queues.h"
#include "cli/plans/running.h"
#include "cli/plans/status_file.h"
#include "cli/shell/terminal.h"
#include "common/base/cancellation.h"
#include "common/protocol/words.h"
#include "common/task/plan.h"
#include "common/task/task.h"

namespace snodo {
namespace {

class Follower {
 public:
  Follower(const ConnectedProject& open, const v1::Plan& started, Board& board)
      : open_(open), board_(board) {
    if (IsDryRun(started) || started.waves().empty()) return;
    if (absl::StatusOr<PlanFiles> files = PlanFiles::Load(open.project.root, started.name());
        files.ok())
      files_ = *std::move(files);
  }

  absl::Status Take(const v1::Plan& plan) {
    board_.Show(plan);
    if (files_ && Exists(files_->folder)) Warn(SaveProgress(files_->folder, files_->tasks, plan));
    const bool settled =
        !IsRunning(plan) || plan.phase() == v1::PLAN_PHASE_DELIVERING || mirrored_.empty();
    if (!IsDryRun(plan) && settled &&
        std::exchange(mirrored_, plan.integration().tip()) != plan.integration().tip())
      Warn(MirrorIntegration(open_.client, UserRepository(open_.project.root), plan,
                             std::bind_front(&Follower::Warn, this)));
    if (!IsRunning(plan) && files_ && std::ranges::all_of(plan.entries(), IsDone) &&
        plan.problems().empty())
      Warn(Dequeue(open_.project.root, plan.name()));
    ABSL_RETURN_IF_ERROR(Deliver(plan));
    return Answer(plan);
  }

 private:
  static bool IsDone(const v1::PlanEntry& entry) {
    return entry.wave() == 0 || entry.status() == v1::PLAN_STATUS_COMPLETED;
  }

  void Warn(const absl::Status& status) {
    if (!status.ok() && warned_.emplace(status.message()).second)
      board_.Say(absl::StrCat("Warning: ", status.message()), v1::SEVERITY_WARN);
  }

  // Offers may follow each other faster than the plan is sent, so the task itself is watched.
  absl::Status Deliver(const v1::Plan& plan) {
    const v1::PlanEntry* carrier = FindEntry(plan, kDeliveryEntry);
    if (carrier == nullptr || carrier->status() != v1::PLAN_STATUS_IN_PROGRESS ||
        plan.delivery() != v1::DELIVERY_LOCAL_MERGE)
      return absl::OkStatus();
    const auto answer = [&](const v1::Task& task) -> absl::StatusOr<bool> {
      ABSL_RETURN_IF_ERROR(AnswerOffer(open_.client, task));
      return true;
    };
    return WatchTask(open_.client, carrier->task_id(), {.on_task = answer}).status();
  }

  absl::Status Answer(const v1::Plan& plan) {
    if (!board_.watched() || plan.asking().empty() || !asked_.insert(plan.asking()).second)
      return absl::OkStatus();
    board_.Clear();
    v1::AnswerPlanRequest request;
    request.set_project_id(plan.project_id());
    request.set_key(plan.key());
    request.set_entry(plan.asking());
    request.set_execute(Confirm("Execute " + plan.asking() + "?"));
    return open_.client.Call(&PlanStub::AnswerPlan, request).status();
  }

  const ConnectedProject& open_;
  Board& board_;
  std::optional<PlanFiles> files_;
  std::string mirrored_;
  std::set<std::string> warned_;
  std::set<std::string> asked_;
};

absl::Status LeaveFollower(const ConnectedProject& open, const v1::Plan& plan) {
  return StartDetached({"job", "wait", plan.run_id()}, open.project.root);
}

std::string Conclusion(const v1::Plan& plan) {
  if (IsRunning(plan)) return "";
  const bool completed = plan.phase() == v1::PLAN_PHASE_COMPLETED;
  if (IsDryRun(plan))
    return absl::StrCat("The dry run (mock) ", Word(plan.phase()),
                        "; nothing was recorded or landed.");
  if (!completed)
    return absl::StrCat("The run ",
                        plan.phase() == v1::PLAN_PHASE_FAILED ? "failed" : "was cancelled",
                        ". Resume it with: snodo plan run ", plan.name());
  const v1::Integration& integration = plan.integration();
  if (integration.tip() == integration.base())
    return "Done; " + TargetName(plan.checkout()) + " holds the work.";
  const bool pushed = integration.publication().commit() == integration.tip();
  return absl::StrCat("Done; the work is on ", plan.branch(),
                      pushed ? " at " + plan.checkout().remote().name() : "", ".");
}

}  // namespace

absl::StatusOr<v1::Plan> FollowPlan(const ConnectedProject& open, const v1::Plan& started,
                                    Board& board, absl::Time deadline) {
  v1::WatchPlanRequest request;
  request.set_project_id(started.project_id());
  request.set_key(started.key());
  Follower follower(open, started, board);
  v1::Plan plan = started;
  const absl::Status status =
      KeepReading(open.client, deadline, /*satisfied=*/false, [&](grpc::ClientContext& call) {
        return open.client.Read(
            &PlanStub::WatchPlan, request,
            [&](v1::WatchPlanResponse& news) {
              plan = std::move(*news.mutable_plan());
              return follower.Take(plan);
            },
            &call);
      });
  board.Clear();
  ABSL_RETURN_IF_ERROR(status);
  return plan;
}

int ShowRun(const v1::Plan& plan, const Args& args) {
  Json fields = RunJson(plan);
  const bool failed = plan.phase() > v1::PLAN_PHASE_COMPLETED;
  if (failed) fields["error"] = absl::StrJoin(plan.problems(), "; ");
  return args.Show(fields, Conclusion(plan), failed ? 1 : 0);
}

Outcome WatchPlan(const ConnectedProject& open, const v1::Plan& started, const Args& args) {
  OnTermination();
  OutliveReaders();
  Board board(args.json()   ? Board::Style::kLinesOnStderr
              : CanRedraw() ? Board::Style::kLive
                            : Board::Style::kLines,
              "");
  board.Say(absl::StrCat("Plan ", started.name(), IsDryRun(started) ? " (mock)" : "", ", job ",
                         started.run_id(), ", in mode ", started.mode()));
  const absl::StatusOr<v1::Plan> plan = FollowPlan(open, started, board);
  if (absl::IsCancelled(plan.status())) {
    ABSL_RETURN_IF_ERROR(LeaveFollower(open, started));
    PrintError(absl::StrCat("\nThe plan goes on in the background.\nFollow it: snodo logs ",
                            started.run_id(), " --watch\nCancel it: snodo job cancel ",
                            started.run_id()));
    return args.Show({{"error", "interrupted"}, {"job_id", started.run_id()}}, "",
                     kInterruptedCode);
  }
  ABSL_RETURN_IF_ERROR(Annotate(plan.status(), "lost sight of the plan (`snodo plan run " +
                                                   started.name() + "` takes it up again)"));
  return ShowRun(*plan, args);
}

Outcome RunPlan(const GovernedProject& open, const std::string& name, const Args& args) {
  if (args.Has("--background") && args.Has("--interactive"))
    return UsageError("--interactive cannot run in the background");
  ABSL_ASSIGN_OR_RETURN(const v1::Plan plan, StartPlan(open, name, "", args));
  if (!args.Has("--background")) return WatchPlan(open, plan, args);
  ABSL_RETURN_IF_ERROR(LeaveFollower(open, plan));
  return args.Show({{"job_id", plan.run_id()}, {"plan", name}}, "Job submitted: " + plan.run_id());
}

Outcome CancelRun(const ConnectedProject& open, const v1::Plan& plan, const Args& args) {
  v1::CancelPlanRequest request;
  request.set_project_id(plan.project_id());
  request.set_key(plan.key());
  ABSL_RETURN_IF_ERROR(open.client.Call(&PlanStub::CancelPlan, request).status());
  Board board(Board::Style::kSilent, "");
  ABSL_ASSIGN_OR_RETURN(const v1::Plan ended, FollowPlan(open, plan, board));
  return args.Show(RunJson(ended), Conclusion(ended));
}

std::optional<v1::Plan> PlanOfJob(const ConnectedProject& open, const std::string& job_id) {
  if (!job_id.starts_with("j_")) return std::nullopt;
  const absl::StatusOr<v1::Plan> plan = FetchPlan(open, job_id);
  return plan.ok() && plan->run_id() == job_id ? std::optional(*plan) : std::nullopt;
}

}  // namespace snodo
