#include "cli/flow/follow.h"

#include <poll.h>

#include <array>
#include <thread>

#include "cli/checkout/branches.h"
#include "cli/local/stack.h"
#include "cli/shell/terminal.h"
#include "common/base/cancellation.h"
#include "common/task/payload.h"
#include "common/task/task.h"

namespace snodo {
namespace {

thread_local const Cancellation* own_interrupt = nullptr;

const Cancellation& Interrupt() {
  return own_interrupt != nullptr ? *own_interrupt : OnTermination();
}

// Cancels a call if Ctrl-C is pressed while this exists.
class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(grpc::ClientContext& call)
      : thread_([this, &call, &interrupt = Interrupt()] {
          std::array<pollfd, 2> events = {{{interrupt.fd(), POLLIN, 0}, {done_.fd(), POLLIN, 0}}};
          while (poll(events.data(), events.size(), -1) < 0) {
          }
          if (events[0].revents != 0) call.TryCancel();
        }) {}
  ~CancelOnInterrupt() { done_.Cancel(); }

 private:
  Cancellation done_;
  std::jthread thread_;
};

}  // namespace

InterruptScope::InterruptScope(const Cancellation& cancellation) { own_interrupt = &cancellation; }
InterruptScope::~InterruptScope() { own_interrupt = nullptr; }

absl::Status AnswerOffer(const Client& client, const v1::Task& task) {
  if (task.state() != v1::TASK_STATE_DELIVERING || DestinationOf(task) != Destination::kCheckout)
    return absl::OkStatus();
  // On a team server someone else may have named the path.
  if (client.team() && UserRepository(".").TopLevel().value_or("") != task.checkout().path())
    return absl::OkStatus();
  absl::Status noted;
  ABSL_ASSIGN_OR_RETURN(const v1::ReportDeliveryRequest report, TakeOffer(client, task, noted));
  if (!noted.ok()) PrintError(absl::StrCat("Warning: ", noted.message()), v1::SEVERITY_WARN);
  const absl::Status reported = client.Call(&TaskStub::ReportDelivery, report).status();
  // The offer has lapsed, or another command has answered it. The task says what comes next.
  return absl::IsAborted(reported) ? absl::OkStatus() : reported;
}

absl::Status KeepReading(const Client& client, absl::Time deadline, const bool& satisfied,
                         const std::function<absl::Status(grpc::ClientContext&)>& read) {
  const absl::Status status = client.Retry([&] {
    if (Interrupt().cancelled()) return absl::CancelledError();
    grpc::ClientContext call;
    if (deadline != absl::InfiniteFuture()) call.set_deadline(absl::ToChronoTime(deadline));
    const CancelOnInterrupt interrupt(call);
    const absl::Status ended = read(call);
    // A controller that is stopping cancels the calls that it has left.
    const bool cut_off = absl::IsCancelled(ended) && !satisfied && !Interrupt().cancelled();
    return cut_off ? absl::UnavailableError("the controller closed the stream") : ended;
  });
  return satisfied ? absl::OkStatus() : status;
}

absl::StatusOr<v1::Task> WatchTask(const Client& client, const std::string& task_id,
                                   const Watcher& watcher) {
  v1::WatchTaskRequest request;
  request.set_task_id(task_id);
  request.set_snapshot(watcher.snapshot);
  v1::Task task;
  bool satisfied = false;
  const auto take = [&](v1::WatchTaskResponse& news) -> absl::Status {
    for (const v1::Progress& line : news.progress()) {
      if (watcher.on_line) watcher.on_line(line);
      request.set_cursor(line.cursor());
    }
    if (!news.waiting_reason().empty()) PrintError(news.waiting_reason(), v1::SEVERITY_WARN);
    if (!news.has_task()) return absl::OkStatus();
    task = std::move(*news.mutable_task());
    ABSL_ASSIGN_OR_RETURN(const bool go_on, watcher.on_task(task));
    satisfied = !go_on;
    return go_on ? absl::OkStatus() : absl::CancelledError();
  };
  ABSL_RETURN_IF_ERROR(
      KeepReading(client, watcher.deadline, satisfied, [&](grpc::ClientContext& call) {
        return client.Read(&TaskStub::WatchTask, request, take, &call);
      }));
  return task;
}

Outcome FollowTask(const ConnectedProject& open, const v1::Task& started, const Args& args) {
  // Only a follower can deliver the task, so this one does not just die.
  OnTermination();
  OutliveReaders();
  const auto print = args.json() ? PrintError : Print;
  const std::string job_id = started.jobs().rbegin()->id();
  print(absl::StrCat("Task ", started.id(), started.mock() ? " (mock)" : "", ", job ", job_id,
                     ", in mode ", CurrentRules(started).mode().id()),
        v1::SEVERITY_UNSPECIFIED);
  const absl::StatusOr<v1::Task> task =
      WatchTask(open.client, started.id(),
                {.on_line =
                     [&](const v1::Progress& line) {
                       if (line.job_id() == job_id)
                         print(FormatProgress(line, args.Has("--verbose")), line.severity());
                     },
                 .on_task = [&](const v1::Task& now) -> absl::StatusOr<bool> {
                   ABSL_RETURN_IF_ERROR(AnswerOffer(open.client, now));
                   return true;
                 }});
  if (absl::IsCancelled(task.status())) {
    ABSL_RETURN_IF_ERROR(FollowInBackground(open, started));
    PrintError(absl::StrCat("\nThe task goes on in the background.\nFollow it: snodo logs ", job_id,
                            " --watch\nCancel it: snodo job cancel ", job_id));
    return args.Show({{"error", "interrupted"}, {"task_id", started.id()}, {"job_id", job_id}}, "",
                     kInterruptedCode);
  }
  if (!task.ok())
    return Annotate(task.status(), absl::StrCat("lost sight of the task (`snodo task pull ",
                                                started.id(), "` takes it up again)"));

  int exit_code = task->state() == v1::TASK_STATE_LANDED ? 0 : ExitCodeOf(*task->jobs().rbegin());
  if (const absl::Status settled = SettleTaskBranch(open, *task); !settled.ok()) {
    PrintError(absl::StrCat("Warning: ", settled.message()), v1::SEVERITY_WARN);
    if (task->state() == v1::TASK_STATE_COMPLETED && !task->has_publication()) exit_code = 2;
  }
  Json payload = HaltPayload(*task);
  if (exit_code != 0) payload["error"] = task->jobs().rbegin()->outcome();
  return args.Show(payload, task->halt().hint(), exit_code);
}

absl::Status FollowInBackground(const ConnectedProject& open, const v1::Task& task) {
  return StartDetached({"task", "pull", task.id()}, open.project.root);
}

absl::Status SettleTaskBranch(const ConnectedProject& open, const v1::Task& task) {
  if (task.has_plan()) return absl::OkStatus();
  const UserRepository repository(open.project.root);
  if (task.state() != v1::TASK_STATE_LANDED)
    return HasPassed(task) ? UpdateTaskBranch(open.client, repository, task) : absl::OkStatus();
  // A task that lands in its first job never had one.
  return task.jobs_size() == 1 ? absl::OkStatus() : DeleteTaskBranch(repository, task).status();
}

int ExitCodeOf(const v1::Job& job) {
  if (job.status() == v1::JOB_STATUS_COMPLETED) return 0;
  return job.status() == v1::JOB_STATUS_UNMERGED ? 2 : 1;
}

std::string FormatProgress(const v1::Progress& line, bool with_time) {
  // Indented, so that a line from a model or a test cannot pass for one of ours.
  return absl::StrCat(
      with_time ? absl::FormatTime("%H:%M:%E3S ", FromProto(line.time()), absl::LocalTimeZone())
                : "",
      Hang(line.text(), 4));
}

}  // namespace snodo
