// The worker's end of the link: one runner, which serves one workspace and is then destroyed.
//
// The runner shares a pod or container with untrusted code, so nothing that it says is relied on:
// its files, its output and its time are all bounded here.
#pragma once

#include <map>
#include <memory>

#include "worker/link/link.h"
#include "worker/link/mirror.h"
#include "worker/sandbox/sandbox.h"

namespace snodo {

// What the channel to a runner is made with.
grpc::ChannelArguments RunnerChannelArguments();

// Not thread-safe.
class Runner final : public SandboxSession {
 public:
  // `host` stands for the pod or container, and is let go when the runner is.
  Runner(std::shared_ptr<grpc::Channel> channel, std::shared_ptr<void> host);
  ~Runner() override;

  // Call once, first.
  absl::Status Greet(const link::HoldRequest& request, absl::Time deadline,
                     const Cancellation& cancellation);
  bool IsConnected() const { return channel_->GetState(false) == GRPC_CHANNEL_READY; }

  // Mounts have no overlays. One that is read-only is copied once.
  absl::StatusOr<v1::CommandRun> Run(const SandboxCommand& command,
                                     const Cancellation& cancellation) override;

 private:
  absl::StatusOr<v1::CommandRun> Exchange(const SandboxCommand& command,
                                          const Cancellation& cancellation);
  absl::Status Put(Mirror& mirror, const Cancellation& cancellation);
  absl::Status Take(const Path& target, const Cancellation& cancellation);
  absl::StatusOr<link::RunEvent> Execute(const SandboxCommand& command,
                                         const Cancellation& cancellation);

  const std::shared_ptr<void> host_;
  const std::shared_ptr<grpc::Channel> channel_;
  const std::unique_ptr<link::Runner::Stub> stub_;
  grpc::ClientContext hold_context_;
  std::unique_ptr<grpc::ClientReader<link::Greeting>> hold_;
  // By target.
  std::map<Path, Mirror> mirrors_;
  // The first error, after which the two sides' files may differ.
  absl::Status broken_;
};

}  // namespace snodo
