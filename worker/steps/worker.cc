#include "worker/steps/worker.h"

#include <absl/log/log.h>
#include <absl/strings/strip.h>
#include <sys/stat.h>

#include <atomic>
#include <thread>

#include "common/base/digest.h"
#include "worker/steps/executor.h"

namespace snodo {
namespace {

class Worker {
 public:
  Worker(const Client& client, Executor& executor, v1::AttendRequest hello, Path scratch_folder,
         const Cancellation& stop)
      : client_(client),
        executor_(executor),
        hello_(std::move(hello)),
        scratch_folder_(std::move(scratch_folder)),
        stop_(stop) {}

  void Run() {
    const std::jthread heartbeat([this] { RenewUntilStopped(); });
    do {
      const absl::Status ended = client_.Retry([this] { return Attend(); });
      if (!stop_.cancelled()) LOG(ERROR) << "the controller ended the stream: " << ended;
    } while (stop_.Sleep(absl::Seconds(1)));

    const absl::MutexLock lock(mutex_);
    for (const Running& step : running_) step.cancellation.Cancel();
    while (!running_.empty()) step_ended_.Wait(&mutex_);
  }

 private:
  struct Running {
    v1::Lease lease;
    Cancellation cancellation;
  };

  void ListLeases(google::protobuf::RepeatedPtrField<v1::Lease>& leases) {
    const absl::MutexLock lock(mutex_);
    for (const Running& step : running_) *leases.Add() = step.lease;
  }

  absl::Status Attend() {
    v1::AttendRequest hello = hello_;
    ListLeases(*hello.mutable_running());
    const auto stream = std::make_shared<grpc::ClientContext>();
    {
      const absl::MutexLock lock(mutex_);
      if (stop_.cancelled()) return absl::CancelledError();
      stream_ = stream;
    }
    return client_.Read(
        &WorkerStub::Attend, hello, [this](v1::AttendResponse& news) { return Take(news); },
        stream.get());
  }

  absl::Status Take(v1::AttendResponse& news) {
    lease_milliseconds_ = news.lease_milliseconds();
    const absl::MutexLock lock(mutex_);
    for (const v1::Lease& revoked : news.revoked()) {
      for (const Running& step : running_) {
        if (step.lease.step_id() == revoked.step_id() && step.lease.fence() == revoked.fence())
          step.cancellation.Cancel();
      }
    }
    for (v1::Assignment& assignment : *news.mutable_assignments()) {
      const auto step = running_.insert(running_.end(), {assignment.lease()});
      std::thread([this, step, assignment = std::move(assignment)] {
        const absl::Status status = Carry(assignment, step->cancellation);
        if (!status.ok() && !absl::IsAborted(status) && !absl::IsCancelled(status))
          LOG(ERROR) << assignment.step().id() << ": " << status;
        const absl::MutexLock ending(mutex_);
        running_.erase(step);
        step_ended_.SignalAll();
      }).detach();
    }
    return absl::OkStatus();
  }

  void RenewUntilStopped() {
    while (stop_.Sleep(absl::Milliseconds(lease_milliseconds_.load()) / 4)) {
      v1::RenewLeasesRequest request;
      request.set_worker(hello_.worker());
      ListLeases(*request.mutable_leases());
      client_.Call(&WorkerStub::RenewLeases, request).IgnoreError();
    }
    const absl::MutexLock lock(mutex_);
    if (stream_) stream_->TryCancel();
  }

  absl::StatusOr<Journal> OpenJournal(const v1::Assignment& assignment) const {
    std::deque<v1::Checkpoint> earlier;
    v1::ListCheckpointsRequest list;
    *list.mutable_lease() = assignment.lease();
    if (assignment.resumed()) {
      ABSL_RETURN_IF_ERROR(client_.Retry([&] {
        earlier.clear();
        return client_.Read(&WorkerStub::ListCheckpoints, list,
                            [&](const v1::ListCheckpointsResponse& response) {
                              earlier.push_back(response.checkpoint());
                              return absl::OkStatus();
                            });
      }));
    }
    return Journal(std::move(earlier),
                   [this, &assignment](int index, const v1::Checkpoint& checkpoint) {
                     v1::SaveCheckpointRequest save;
                     *save.mutable_lease() = assignment.lease();
                     save.set_index(index);
                     *save.mutable_checkpoint() = checkpoint;
                     return client_.Call(&WorkerStub::SaveCheckpoint, save).status();
                   });
  }

  absl::Status Carry(const v1::Assignment& assignment, const Cancellation& cancellation) const {
    const auto say = [&](const std::string& line) {
      v1::ReportProgressRequest progress;
      *progress.mutable_lease() = assignment.lease();
      progress.add_lines(line);
      client_.Call(&WorkerStub::ReportProgress, progress).IgnoreError();
    };
    StepContext context{.task_id = assignment.step().task_id(),
                        .project_id = assignment.step().project_id(),
                        .cancellation = cancellation,
                        .credentials = assignment.credentials(),
                        .say = say,
                        .scratch_parent = scratch_folder_};
    ABSL_ASSIGN_OR_RETURN(context.journal, OpenJournal(assignment));
    absl::StatusOr<v1::StepResult> result = executor_.Execute(assignment.step(), context);
    // A step that we cut short has not failed; it is someone else's now.
    if (!result.ok() && (cancellation.cancelled() || stop_.cancelled()))
      return absl::CancelledError();

    v1::CompleteStepRequest complete;
    *complete.mutable_lease() = assignment.lease();
    if (result.ok()) {
      *complete.mutable_result() = *std::move(result);
    } else {
      *complete.mutable_result()->mutable_fault() = ToFault(result.status());
    }
    *complete.mutable_result()->mutable_usage() = context.usage;
    return client_.Call(&WorkerStub::CompleteStep, complete).status();
  }

  const Client& client_;
  Executor& executor_;
  const v1::AttendRequest hello_;
  const Path scratch_folder_;
  const Cancellation& stop_;
  std::atomic<int> lease_milliseconds_ = 1000;
  absl::Mutex mutex_;
  absl::CondVar step_ended_;
  std::list<Running> running_;
  std::shared_ptr<grpc::ClientContext> stream_;
};

}  // namespace

absl::Status RunWorker(const WorkerOptions& options, const Cancellation& stop) {
  ABSL_ASSIGN_OR_RETURN(
      const Client client,
      Client::Create({options.server}, [&](const absl::Status& error, absl::Duration waited) {
        if (waited > absl::Seconds(5))
          LOG_EVERY_N_SEC(WARNING, 30) << "waiting for the controller: " << error.message();
        return stop.cancelled() ? absl::CancelledError() : absl::OkStatus();
      }));
  // Checkouts get git's usual permissions, whatever we were started with; their parent is private.
  umask(0022);
  ABSL_RETURN_IF_ERROR(MakeFolders(options.data_folder, 0700));
  const Path folder = std::filesystem::canonical(options.data_folder);
  const absl::StatusOr<Fd> lock = LockFile(folder / "lock", /*wait=*/false);
  if (absl::IsUnavailable(lock.status()))
    return FailedPrecondition("another worker is using ", folder.native());
  ABSL_RETURN_IF_ERROR(lock.status());
  ABSL_RETURN_IF_ERROR(OpenCacheFolder(folder / "cache"));
  // What an earlier run left is moved aside, and removed while we work.
  ABSL_RETURN_IF_ERROR(MakeFolders(folder / "trash", 0700));
  std::error_code absent;
  rename(folder / "scratch", folder / "trash" / RandomHex(8), absent);
  const std::jthread cleaner([&] { RemoveTree(folder / "trash").IgnoreError(); });
  ABSL_RETURN_IF_ERROR(MakeFolders(folder / "scratch", 0700));

  std::vector<Path> private_paths = {folder};
  const Path socket_folder =
      weakly_canonical(Path(absl::StripPrefix(options.server, "unix:")), absent).parent_path();
  private_paths.push_back(socket_folder);
  const std::unique_ptr<Sandbox> sandbox =
      MakeBubblewrapSandbox(folder / "scratch", std::move(private_paths));
  if (!sandbox->problem().ok()) LOG(ERROR) << sandbox->problem().message();
  if (sandbox->problem().ok() && !sandbox->has_overlays())
    LOG(WARNING) << "overlays do not work here, so each workspace is a full copy";

  v1::AttendRequest hello;
  ABSL_ASSIGN_OR_RETURN(*hello.mutable_worker(), ReadOrCreateFile(folder / "name", [] {
    return "worker_" + RandomHex(12);
  }));
  hello.mutable_labels()->Assign(options.labels.begin(), options.labels.end());
  hello.set_slots(options.slots);
  hello.set_sandbox_problem(ToFault(sandbox->problem()).message());
  CodeCache code(client, folder / "cache");
  Workspaces workspaces(*sandbox, folder / "cache", folder / "scratch");
  Executor executor(code, workspaces, options.check_slots);
  Worker(client, executor, std::move(hello), folder / "scratch", stop).Run();
  return absl::OkStatus();
}

}  // namespace snodo
