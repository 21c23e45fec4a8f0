#include "worker/remote/pod_launcher.h"

#include <absl/log/log.h>
#include <absl/strings/match.h>

#include <array>

#include "common/base/digest.h"
#include "common/base/text.h"

namespace snodo {
namespace {

constexpr const char* kRunnerHostName = "runner";
constexpr absl::Duration kPodStartTime = absl::Minutes(10);
constexpr absl::Duration kGreetingTime = absl::Minutes(1);
// Time for its own worker to read why it ended.
constexpr absl::Duration kEndedPodKept = absl::Seconds(15);

// A kubelet's reasons for a container that waiting will not start.
constexpr auto kHopeless = std::to_array<std::string_view>(
    {"ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError"});

bool HasEnded(const Json& pod) {
  const std::string phase = TextMember(Member(pod, "status"), "phase");
  return phase == "Failed" || phase == "Succeeded";
}

// The most specific `reason` and `message` in a pod's status.
Json Explanation(const Json& status) {
  for (const Json& container : Member(status, "containerStatuses")) {
    for (const char* state : {"terminated", "waiting"}) {
      if (const Json& detail = Member(Member(container, "state"), state); !detail.is_null())
        return detail;
    }
  }
  for (const Json& condition : Member(status, "conditions")) {
    if (TextMember(condition, "status") == "False") return condition;
  }
  return status;
}

std::shared_ptr<grpc::Channel> Dial(const std::string& address, const std::string& its_certificate,
                                    const TlsIdentity& ours) {
  grpc::ChannelArguments arguments = RunnerChannelArguments();
  arguments.SetSslTargetNameOverride(kRunnerHostName);
  return grpc::CreateCustomChannel(
      absl::StrCat(absl::StrContains(address, ':') ? "ipv6:[" + address + "]" : "ipv4:" + address,
                   ":", kRunnerPort),
      grpc::SslCredentials({its_certificate, ours.key, ours.certificate}), arguments);
}

absl::Duration AgeOf(const Json& pod) {
  absl::Time created = absl::Now();
  absl::ParseTime(absl::RFC3339_full, TextMember(Member(pod, "metadata"), "creationTimestamp"),
                  &created, nullptr);
  return absl::Now() - created;
}

}  // namespace

absl::StatusOr<RunnerPod> PodLauncher::Plan() const {
  ABSL_ASSIGN_OR_RETURN(TlsIdentity identity, MakeSelfSigned({kRunnerHostName}));
  return RunnerPod{.name = "snodo-runner-" + RandomHex(16),
                   .worker = options_.worker,
                   .image = options_.image,
                   .settings = settings_,
                   .identity = std::move(identity),
                   .client_certificate = identity_.certificate};
}

absl::Status PodLauncher::Rehearse() const {
  ABSL_ASSIGN_OR_RETURN(const RunnerPod pod, Plan());
  const absl::Status created = api_.Create(pod.Manifest(), /*dry_run=*/true, Cancellation());
  return absl::IsResourceExhausted(created) ? absl::OkStatus() : created;
}

absl::Status PodLauncher::Create(const RunnerPod& pod, absl::Time deadline,
                                 const Cancellation& cancellation) const {
  while (true) {
    absl::Status created = api_.Create(pod.Manifest(), /*dry_run=*/false, cancellation);
    // The answer to an earlier try was lost, or a quota's count was contended.
    if (absl::IsAlreadyExists(created) && api_.Get(pod.name, cancellation).ok())
      return absl::OkStatus();
    const bool may_pass = absl::IsUnavailable(created) || absl::IsResourceExhausted(created) ||
                          absl::IsAlreadyExists(created);
    if (!may_pass || absl::Now() > deadline || !cancellation.Sleep(absl::Seconds(2)))
      return created;
  }
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> PodLauncher::AwaitChannel(
    const RunnerPod& pod, absl::Time deadline, const Cancellation& cancellation) const {
  std::shared_ptr<grpc::Channel> channel;
  for (absl::Duration pause = absl::Milliseconds(50); cancellation.Sleep(pause);
       pause = std::min(pause * 1.2, absl::Seconds(2))) {
    const absl::StatusOr<Json> seen = api_.Get(pod.name, cancellation);
    if (absl::IsUnavailable(seen.status()) && absl::Now() < deadline) continue;
    ABSL_RETURN_IF_ERROR(seen.status());
    const Json& status = Member(*seen, "status");
    const std::string address = TextMember(status, "podIP");
    if (TextMember(status, "phase") == "Running" && !address.empty()) {
      if (!channel) {
        channel = Dial(address, pod.identity.certificate, identity_);
        deadline = absl::Now() + kGreetingTime;
      }
      if (channel->WaitForConnected(absl::ToChronoTime(absl::Now() + absl::Seconds(1))))
        return channel;
      if (absl::Now() < deadline) continue;
      return FailedPrecondition("the pod ", pod.name, " runs, and cannot be reached at ", address,
                                " port ", kRunnerPort,
                                "; check the network policies of both namespaces");
    }
    const Json why = Explanation(status);
    if (HasEnded(*seen) || std::ranges::contains(kHopeless, TextMember(why, "reason")) ||
        absl::Now() > deadline) {
      return FailedPrecondition("the pod ", pod.name, " is ", TextMember(status, "phase"), " (",
                                TextMember(why, "reason"), ": ",
                                FirstLine(Printable(TextMember(why, "message")), 400),
                                "). Check that the image ", options_.image,
                                " can be pulled and has snodo-runner, and that a node has room");
    }
  }
  return absl::CancelledError();
}

absl::StatusOr<std::unique_ptr<Runner>> PodLauncher::Launch(const Cancellation& cancellation) {
  ABSL_ASSIGN_OR_RETURN(const RunnerPod pod, Plan());
  {
    const absl::MutexLock lock(mutex_);
    held_.insert(pod.name);
  }
  std::shared_ptr<void> host(nullptr, [this, name = pod.name](void*) { Release(name); });
  const absl::Time deadline = absl::Now() + kPodStartTime;
  ABSL_RETURN_IF_ERROR(Create(pod, deadline, cancellation));
  ABSL_ASSIGN_OR_RETURN(auto channel, AwaitChannel(pod, deadline, cancellation));
  auto runner = std::make_unique<Runner>(std::move(channel), std::move(host));
  link::HoldRequest hold;
  if (options_.tests_network_policy) {
    hold.set_canary_host(api_.host());
    hold.set_canary_port(api_.port());
  }
  ABSL_RETURN_IF_ERROR(runner->Greet(hold, absl::Now() + kGreetingTime, cancellation));
  return runner;
}

void PodLauncher::Release(const std::string& name) {
  if (const absl::Status deleted = api_.Delete(name); !deleted.ok())
    LOG(WARNING) << "leaving " << name << " for the next sweep: " << deleted.message();
  const absl::MutexLock lock(mutex_);
  held_.erase(name);
}

absl::Status PodLauncher::Sweep(const Cancellation& cancellation) {
  ABSL_ASSIGN_OR_RETURN(const Json pods, api_.List(kWorkerLabel, cancellation));
  for (const Json& pod : pods) {
    const Json& metadata = Member(pod, "metadata");
    const std::string name = TextMember(metadata, "name");
    bool abandoned = false;
    if (TextMember(Member(metadata, "labels"), kWorkerLabel) == options_.worker) {
      const absl::MutexLock lock(mutex_);
      abandoned = !held_.contains(name);
    } else if (TextMember(Member(pod, "status"), "phase") != "Running") {
      abandoned = AgeOf(pod) > (HasEnded(pod) ? kEndedPodKept : 2 * kPodStartTime);
    }
    if (abandoned && !metadata.contains("deletionTimestamp"))
      ABSL_RETURN_IF_ERROR(api_.Delete(name));
  }
  return absl::OkStatus();
}

}  // namespace snodo
