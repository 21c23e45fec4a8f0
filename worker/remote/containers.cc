#include "worker/remote/containers.h"

#include <fcntl.h>
#include <grpcpp/create_channel_posix.h>
#include <sys/socket.h>

#include "common/base/digest.h"
#include "common/base/installation.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/container/engine.h"
#include "worker/link/tunnel.h"
#include "worker/remote/remote_sandbox.h"

namespace snodo {
namespace {

constexpr absl::Duration kContainerStartTime = absl::Minutes(2);
constexpr int64_t kWorkMegabytes = 8192;
constexpr int64_t kTmpMegabytes = 4096;

// The engine's client, attached to a container. The runner exits when its standard input closes or
// falls silent, as it does if we are killed, and the engine then removes the container.
struct Container {
  ~Container() {
    shutdown(link.get(), SHUT_RDWR);
    if (client && !client->Wait(absl::Seconds(10)))
      RunProcess({.argv = {program, "rm", "--force", name}}).IgnoreError();
  }

  // What the client and the runner have complained of.
  std::string Errors() {
    client->Wait(absl::Seconds(2));
    return ReadFile(absl::StrCat("/proc/self/fd/", errors.get()), limits::kMiB).value_or("");
  }

  std::string program;
  std::string name = "snodo-runner-" + RandomHex(16);
  Fd link;
  Fd errors;
  std::optional<Process> client;
};

std::vector<std::string> RunWords(const Container& container, const std::string& image,
                                  const v1::SandboxSettings& settings) {
  const auto show = [](const Path& ours, std::string_view theirs) {
    std::error_code ignored;
    return absl::StrCat("--volume=", weakly_canonical(ours, ignored).native(), ":", theirs, ":ro");
  };
  const auto scratch = [](std::string_view folder, int64_t megabytes) {
    return absl::StrCat("--tmpfs=", folder, ":rw,exec,mode=1777,size=", megabytes, "m");
  };
  std::vector<std::string> words = {
      container.program, "run", "--rm", "--interactive", "--name=" + container.name, "--pull=never",
      "--log-driver=none", "--init=false", "--no-healthcheck", "--network=none",
      "--hostname=sandbox", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges",
      "--user=10001:10001", "--workdir=/", scratch(kSandboxRoot, kWorkMegabytes),
      scratch("/tmp", kTmpMegabytes),
      // Laid out as an installation, so that the runner finds its libraries.
      show(SiblingProgram("snodo-runner"), "/.snodo/bin/snodo-runner"),
      show(BundledProgram("bwrap").parent_path().parent_path() / "lib", "/.snodo/lib/snodo/lib"),
      "--entrypoint=/.snodo/bin/snodo-runner"};
  // The runner keeps the limits, and names the one that was passed. These stand behind it. The
  // engine counts threads as processes, and files in memory as memory.
  if (settings.max_processes() > 0)
    words.push_back(absl::StrCat("--pids-limit=", 256 + int64_t{8} * settings.max_processes()));
  if (settings.memory_megabytes() > 0) {
    words.push_back(absl::StrCat(
        "--memory=", settings.memory_megabytes() + kWorkMegabytes + kTmpMegabytes, "m"));
  }
  words.insert(words.end(), {image, "--stdio"});
  return words;
}

class ContainerSandbox final : public RemoteSandbox {
 public:
  explicit ContainerSandbox(std::string default_image) : default_image_(std::move(default_image)) {
    if (!default_image_.empty())
      problem_ = Annotate(IdentifyTools({}).status(), "the sandbox could not start");
  }

  const absl::Status& problem() const override { return problem_; }

  absl::StatusOr<std::string> IdentifyTools(const v1::SandboxSettings& settings) const override {
    ABSL_ASSIGN_OR_RETURN(const ContainerEngine engine, Engine());
    return engine.ImageId(settings.image().empty() ? default_image_ : settings.image());
  }

  absl::StatusOr<std::unique_ptr<Runner>> NewRunner(
      const v1::SandboxSettings& settings, const Cancellation& cancellation) const override {
    ABSL_ASSIGN_OR_RETURN(const ContainerEngine engine, Engine());
    ABSL_ASSIGN_OR_RETURN(const std::string image, IdentifyTools(settings));
    ABSL_ASSIGN_OR_RETURN(SocketPair pair, SocketPair::Create());
    const auto container = std::make_shared<Container>();
    container->program = engine.program;
    container->link = std::move(pair.near);
    ABSL_ASSIGN_OR_RETURN(container->errors, MemoryFile(""));
    ABSL_ASSIGN_OR_RETURN(
        Process client,
        Process::Start({.argv = RunWords(*container, image, settings),
                        .directory = "/",
                        .fds = {pair.far.get(), pair.far.get(), container->errors.get()},
                        .new_session = true}));
    container->client.emplace(std::move(client));
    pair.far = Fd();

    // The channel owns this copy.
    const int link = fcntl(container->link.get(), F_DUPFD_CLOEXEC, 0);
    fcntl(link, F_SETFL, O_NONBLOCK);
    auto runner = std::make_unique<Runner>(
        grpc::CreateCustomInsecureChannelFromFd("runner", link, RunnerChannelArguments()),
        container);
    const absl::Status greeted = runner->Greet({}, absl::Now() + kContainerStartTime, cancellation);
    if (greeted.ok()) return runner;
    const std::string errors = CleanText(container->Errors());
    return FailedPrecondition(errors.empty() ? greeted.message() : Printable(Tail(errors, 600)),
                              ". An image needs /bin/sh and glibc 2.34 or later");
  }

 private:
  // Looked for until it is found, since it may be started after us.
  absl::StatusOr<ContainerEngine> Engine() const {
    const absl::MutexLock lock(mutex_);
    if (!engine_.ok()) engine_ = ContainerEngine::Find();
    return engine_;
  }

  const std::string default_image_;
  absl::Status problem_;
  mutable absl::Mutex mutex_;
  mutable absl::StatusOr<ContainerEngine> engine_;
};

}  // namespace

std::unique_ptr<Sandbox> MakeContainerSandbox(const std::string& default_image) {
  return std::make_unique<ContainerSandbox>(default_image);
}

}  // namespace snodo
