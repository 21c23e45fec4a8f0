#include "worker/remote/remote_sandbox.h"

#include "common/base/text.h"

namespace snodo {
namespace {

class LazySession final : public SandboxSession {
 public:
  explicit LazySession(const RemoteSandbox& sandbox) : sandbox_(sandbox) {}

  absl::StatusOr<v1::CommandRun> Run(const SandboxCommand& command,
                                     const Cancellation& cancellation) override {
    if (!runner_) {
      absl::StatusOr<std::unique_ptr<Runner>> runner =
          sandbox_.NewRunner(command.settings, cancellation);
      if (cancellation.cancelled()) return absl::CancelledError();
      if (!runner.ok())
        return FailedPrecondition("the sandbox could not start: ", runner.status().message());
      runner_ = *std::move(runner);
    }
    return runner_->Run(command, cancellation);
  }

 private:
  const RemoteSandbox& sandbox_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace

std::unique_ptr<SandboxSession> RemoteSandbox::NewSession() const {
  return std::make_unique<LazySession>(*this);
}

absl::StatusOr<bool> RemoteSandbox::HasProgram(const v1::SandboxSettings& settings,
                                               const std::string& program,
                                               const Cancellation& cancellation) const {
  ABSL_ASSIGN_OR_RETURN(const std::string tools, IdentifyTools(settings));
  {
    const absl::MutexLock lock(mutex_);
    if (const auto known = programs_.find({tools, program}); known != programs_.end())
      return known->second;
  }
  ABSL_ASSIGN_OR_RETURN(const v1::CommandRun run,
                        Run({.script = "command -v " + ShellQuote(program),
                             .settings = settings,
                             .timeout = absl::Minutes(1)},
                            cancellation));
  if (!run.stopped_by().empty())
    return FailedPrecondition("looking for ", program, " passed ", run.stopped_by());
  const absl::MutexLock lock(mutex_);
  return programs_[{tools, program}] = run.exit_code() == 0;
}

}  // namespace snodo
