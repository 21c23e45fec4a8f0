#include "worker/service/attendant.h"

#include <absl/log/log.h>

#include <thread>

#include "common/base/text.h"

namespace snodo {
namespace {

constexpr absl::Duration kPauseAfterRefusal = absl::Seconds(5);

}  // namespace

void Attendant::Run(const Cancellation& stop, absl::Duration drain_time) {
  const std::jthread heartbeat([this] { RenewUntilHalted(); });
  const std::jthread stream([this] { AttendUntilHalted(); });
  stop.Sleep(absl::InfiniteDuration());
  if (drain_time > absl::ZeroDuration()) Drain(drain_time);

  const absl::MutexLock lock(mutex_);
  halt_.Cancel();
  if (stream_) stream_->TryCancel();
  for (const Running& step : running_) step.cancellation.Cancel();
  while (!running_.empty()) step_ended_.Wait(&mutex_);
}

WorkerState Attendant::state() const {
  const absl::MutexLock lock(mutex_);
  return {.slots = hello_.slots(),
          .running_steps = static_cast<int>(running_.size()),
          .connected = connected_,
          .draining = draining_,
          .sandbox_works = hello_.sandbox_problem().empty()};
}

void Attendant::Drain(absl::Duration time) {
  const absl::Time deadline = absl::Now() + time;
  const absl::MutexLock lock(mutex_);
  draining_ = true;
  LOG(INFO) << "draining: " << Count(running_.size(), "step") << " to finish within " << time;
  // The next stream says so.
  if (stream_) stream_->TryCancel();
  while (!running_.empty() && !step_ended_.WaitWithDeadline(&mutex_, deadline)) {
  }
}

void Attendant::ListLeases(google::protobuf::RepeatedPtrField<v1::Lease>& leases) const {
  mutex_.AssertHeld();
  for (const Running& step : running_) *leases.Add() = step.lease;
}

void Attendant::AttendUntilHalted() {
  for (absl::Duration pause; halt_.Sleep(pause);) {
    const bool was_draining = draining_;
    const absl::Status ended = client_.Retry([this] { return Attend(); });
    refused_ = absl::IsUnauthenticated(ended) || absl::IsPermissionDenied(ended);
    if (refused_) {
      LOG_EVERY_N_SEC(ERROR, 60) << "the controller refused this worker's token: "
                                 << ended.message()
                                 << ". Put a worker's token in --token_file, which is read again "
                                    "for each attempt, or restart with one in SNODO_API_TOKEN";
      pause = kPauseAfterRefusal;
    } else if (halt_.cancelled() || draining_ != was_draining) {
      pause = absl::ZeroDuration();
    } else {
      LOG(ERROR) << "the controller ended the stream: " << ended;
      pause = absl::Seconds(1);
    }
  }
}

absl::Status Attendant::Attend() {
  v1::AttendRequest hello = hello_;
  const auto stream = std::make_shared<grpc::ClientContext>();
  {
    const absl::MutexLock lock(mutex_);
    if (halt_.cancelled()) return absl::CancelledError();
    ListLeases(*hello.mutable_running());
    hello.set_draining(draining_);
    stream_ = stream;
  }
  absl::Status ended = client_.Read(
      &WorkerStub::Attend, hello, [this](v1::AttendResponse& news) { return Take(news); },
      stream.get());
  connected_ = false;
  return ended;
}

absl::Status Attendant::Take(v1::AttendResponse& news) {
  lease_milliseconds_ = news.lease_milliseconds();
  connected_ = true;
  refused_ = false;
  const absl::MutexLock lock(mutex_);
  if (halt_.cancelled()) return absl::CancelledError();
  for (const v1::Lease& revoked : news.revoked()) {
    for (const Running& step : running_) {
      if (step.lease.step_id() == revoked.step_id() && step.lease.fence() == revoked.fence())
        step.cancellation.Cancel();
    }
  }
  for (v1::Assignment& assignment : *news.mutable_assignments()) {
    const auto step = running_.insert(running_.end(), {assignment.lease()});
    std::thread([this, step, assignment = std::move(assignment)]() mutable {
      const absl::Status status = carry_(std::move(assignment), step->cancellation);
      if (!status.ok() && !absl::IsAborted(status) && !absl::IsCancelled(status))
        LOG(ERROR) << step->lease.step_id() << ": " << status;
      const absl::MutexLock ending(mutex_);
      running_.erase(step);
      step_ended_.SignalAll();
    }).detach();
  }
  return absl::OkStatus();
}

void Attendant::RenewUntilHalted() {
  while (halt_.Sleep(absl::Milliseconds(lease_milliseconds_.load()) / 4)) {
    if (refused_) continue;
    v1::RenewLeasesRequest request;
    request.set_worker(hello_.worker());
    {
      const absl::MutexLock lock(mutex_);
      ListLeases(*request.mutable_leases());
    }
    client_.Call(&WorkerStub::RenewLeases, request).IgnoreError();
  }
}

}  // namespace snodo
