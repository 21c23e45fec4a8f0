#include "worker/remote/pods.h"

#include <absl/log/log.h>

#include <thread>

#include "worker/remote/pod_launcher.h"
#include "worker/remote/remote_sandbox.h"

namespace snodo {
namespace {

constexpr absl::Duration kSweepPeriod = absl::Minutes(1);
constexpr absl::Duration kPauseAfterFailure = absl::Seconds(15);

class PodSandbox final : public RemoteSandbox {
 public:
  PodSandbox(std::unique_ptr<PodLauncher> launcher, const PodOptions& options, absl::Status problem)
      : launcher_(std::move(launcher)),
        image_(options.image),
        problem_(std::move(problem)),
        warm_(options.warm) {
    if (!problem_.ok()) return;
    keepers_.emplace_back([this] { KeepSweeping(); });
    for (std::unique_ptr<Runner>& slot : warm_)
      keepers_.emplace_back([this, &slot] { KeepWarm(slot); });
  }

  ~PodSandbox() override {
    const absl::MutexLock lock(mutex_);
    closing_.Cancel();
    taken_.SignalAll();
  }

  const absl::Status& problem() const override { return problem_; }

  absl::StatusOr<std::string> IdentifyTools(const v1::SandboxSettings&) const override {
    return image_;
  }

  absl::StatusOr<std::unique_ptr<Runner>> NewRunner(
      const v1::SandboxSettings& settings, const Cancellation& cancellation) const override {
    if (!settings.image().empty() && settings.image() != image_) {
      return FailedPrecondition("this worker's pods run ", image_, ", not ", settings.image(),
                                "; choose a pool with that image by `execution.worker_labels`");
    }
    {
      const absl::MutexLock lock(mutex_);
      for (std::unique_ptr<Runner>& slot : warm_) {
        if (!slot || !slot->IsConnected()) continue;
        taken_.SignalAll();
        return std::move(slot);
      }
    }
    return launcher_->Launch(cancellation);
  }

 private:
  void KeepSweeping() {
    do {
      const absl::Status swept = launcher_->Sweep(closing_);
      if (!swept.ok() && !closing_.cancelled())
        LOG(WARNING) << "cannot sweep runner pods: " << swept.message();
    } while (closing_.Sleep(kSweepPeriod));
  }

  void KeepWarm(std::unique_ptr<Runner>& slot) {
    while (!closing_.cancelled()) {
      absl::StatusOr<std::unique_ptr<Runner>> runner = launcher_->Launch(closing_);
      if (!runner.ok()) {
        if (!closing_.cancelled())
          LOG(ERROR) << "the sandbox could not start: " << runner.status().message();
        closing_.Sleep(kPauseAfterFailure);
        continue;
      }
      const absl::MutexLock lock(mutex_);
      slot.swap(*runner);
      while (slot && slot->IsConnected() && !closing_.cancelled())
        taken_.WaitWithTimeout(&mutex_, absl::Seconds(1));
      // If it was not taken, it is deleted once the lock is free.
      slot.swap(*runner);
    }
  }

  const std::unique_ptr<PodLauncher> launcher_;
  const std::string image_;
  const absl::Status problem_;
  const Cancellation closing_;
  mutable absl::Mutex mutex_;
  mutable absl::CondVar taken_;
  // Null while its pod is starting.
  mutable std::vector<std::unique_ptr<Runner>> warm_;
  std::vector<std::jthread> keepers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Sandbox>> MakePodSandbox(const PodOptions& options) {
  if (options.image.empty() || options.pod_namespace.empty() || options.warm < 0) {
    return InvalidArgument(
        "--sandbox pod needs --runner_image and --runner_namespace, and --warm_runners of at least "
        "0");
  }
  ABSL_ASSIGN_OR_RETURN(Json settings, RunnerPod::ParseSettings(options.settings));
  ABSL_ASSIGN_OR_RETURN(PodApi api,
                        PodApi::InCluster(options.account_folder, options.pod_namespace));
  ABSL_ASSIGN_OR_RETURN(TlsIdentity identity, MakeSelfSigned({"worker"}));
  auto launcher = std::make_unique<PodLauncher>(std::move(api), options, std::move(settings),
                                                std::move(identity));
  absl::Status problem = launcher->Rehearse();
  if (absl::IsUnavailable(problem)) return problem;
  if (!problem.ok()) {
    problem = FailedPrecondition(
        "the sandbox could not start: ", problem.message(),
        ". The worker's service account must be able to create, get, list and delete pods in the "
        "namespace ",
        options.pod_namespace);
  }
  return std::make_unique<PodSandbox>(std::move(launcher), options, std::move(problem));
}

}  // namespace snodo
