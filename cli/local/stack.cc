#include "cli/local/stack.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "cli/local/layout.h"
#include "cli/shell/terminal.h"
#include "common/base/installation.h"
#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/client/agent_header.h"
#include "common/config/config.h"

namespace snodo {
namespace {

constexpr absl::Duration kStartTime = absl::Seconds(90);
constexpr absl::Duration kOutageTolerated = absl::Seconds(30);
constexpr size_t kLogBytes = 8 * limits::kMiB;

bool IsListening(const Path& path) {
  const Fd probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, sizeof address.sun_path - 1);
  return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

// The stack outlives this command, so it gets none of the caller's keys.
std::vector<std::string> StackEnvironment(const StackLayout& layout) {
  constexpr auto kKept = std::to_array<std::string_view>(
      {"home", "path", "ssl_cert_file", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
       "snodo_token_secret", "snodo_idle_time", "docker_host", "docker_context", "docker_config",
       "docker_cert_path", "docker_tls_verify", "container_host", "xdg_runtime_dir",
       "xdg_config_home", "xdg_data_home", "dbus_session_bus_address"});
  std::vector<std::string> environment = CurrentEnvironment();
  std::erase_if(environment, [&](const std::string& variable) {
    return !std::ranges::contains(kKept,
                                  absl::AsciiStrToLower(variable.substr(0, variable.find('='))));
  });
  environment.push_back("SNODO_HOME=" + layout.root.parent_path().native());
  return environment;
}

// The supervisor inherits `lock`, so there is no moment at which nobody holds it.
absl::StatusOr<Process> StartSupervisor(const StackLayout& layout, const Fd& lock) {
  if (ftruncate(lock.get(), 0) != 0) return FileError("write", layout.lock());
  ABSL_RETURN_IF_ERROR(RemoveTree(layout.stopped_mark()));
  std::error_code absent;
  if (file_size(layout.log(), absent) > kLogBytes)
    rename(layout.log(), layout.log().native() + ".old", absent);
  ABSL_ASSIGN_OR_RETURN(const Fd log, OpenFile(layout.log(), O_WRONLY | O_CREAT | O_APPEND, 0600));
  ABSL_ASSIGN_OR_RETURN(Process supervisor,
                        Process::Start({.argv = {SiblingProgram("snodo"), kSupervisorCommand},
                                        .environment = StackEnvironment(layout),
                                        .directory = "/",
                                        .fds = {-1, log.get(), log.get(), lock.get()},
                                        .new_session = true}));
  ABSL_RETURN_IF_ERROR(WriteAll(lock.get(), absl::StrCat(supervisor.pid())));
  return supervisor;
}

absl::Status StartFailure(const StackLayout& layout) {
  const std::string log = ReadFile(layout.log(), 2 * kLogBytes).value_or("");
  return FailedPrecondition("the local stack did not start. The end of ", layout.log().native(),
                            ":\n", Tail(log, 1500));
}

// Returns whether it had to wait for the stack.
absl::StatusOr<bool> EnsureRunning(const StackLayout& layout) {
  ABSL_RETURN_IF_ERROR(layout.Create());
  if (IsListening(layout.controller_socket())) return false;
  if (!Exists(layout.root / "postgres"))
    PrintError("Setting up the local stack in " + layout.root.native());
  std::optional<Process> supervisor;
  for (const absl::Time start = absl::Now(); !IsListening(layout.controller_socket());
       absl::SleepFor(absl::Milliseconds(3))) {
    if (absl::Now() - start > kStartTime || (supervisor && supervisor->Wait(absl::ZeroDuration())))
      return StartFailure(layout);
    if (supervisor) continue;
    if (const absl::StatusOr<Fd> lock = LockFile(layout.lock(), /*wait=*/false); lock.ok()) {
      ABSL_ASSIGN_OR_RETURN(Process started, StartSupervisor(layout, *lock));
      supervisor.emplace(std::move(started));
    }
  }
  if (supervisor) supervisor->Release();
  return true;
}

void WarnIfSandboxIsBroken(const Client& client) {
  for (const absl::Time start = absl::Now(); absl::Now() - start < absl::Seconds(5);
       absl::SleepFor(absl::Milliseconds(10))) {
    const absl::StatusOr<v1::GetServerStatusResponse> status =
        client.Call(&ProjectStub::GetServerStatus, v1::GetServerStatusRequest());
    if (!status.ok()) return;
    if (status->workers().empty()) continue;
    const std::string& problem = status->workers(0).sandbox_problem();
    if (!problem.empty())
      PrintError("Warning: no task can run, because " + problem, v1::SEVERITY_WARN);
    return;
  }
}

absl::Status GiveUpAfter(absl::Duration patience, const absl::Status& error, absl::Duration waited,
                         const std::string& remedy) {
  static std::atomic<bool> told = false;
  if (waited > absl::Seconds(3) && !told.exchange(true)) PrintError("Waiting for the controller");
  if (waited < patience) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("the controller does not answer (", error.message(), "); ", remedy));
}

absl::StatusOr<Client> ConnectLocally() {
  const StackLayout layout(SnodoHome());
  ABSL_ASSIGN_OR_RETURN(const bool fresh, EnsureRunning(layout));
  ABSL_ASSIGN_OR_RETURN(
      Client client,
      Client::Create(
          {"unix:" + layout.controller_socket().native()},
          [layout](const absl::Status& error, absl::Duration waited) -> absl::Status {
            if (Exists(layout.stopped_mark()))
              return absl::UnavailableError(
                  "the local stack was stopped by `snodo down`; tasks go on when it next starts");
            ABSL_RETURN_IF_ERROR(EnsureRunning(layout).status());
            return GiveUpAfter(kOutageTolerated, error, waited, "see " + layout.log().native());
          }));
  if (fresh) WarnIfSandboxIsBroken(client);
  return client;
}

}  // namespace

absl::StatusOr<Client> ConnectTo(const ServerContext& server) {
  return Client::Create(
      server.Address(), [url = server.url](const absl::Status& error, absl::Duration waited) {
        if (absl::IsResourceExhausted(error))
          return waited < kOutageTolerated ? absl::OkStatus() : error;
        if (absl::StrContainsIgnoreCase(error.message(), "verif")) {
          return FailedPrecondition(
              "the certificate of ", url, " is not trusted, or is for another name (",
              FirstLine(error.message(), 400),
              "); give it to `snodo login` with --ca-file, or set SNODO_CA_FILE");
        }
        return GiveUpAfter(kOutageTolerated, error, waited,
                           "check " + url + ", which SNODO_SERVER or `snodo context` names");
      });
}

absl::StatusOr<Client> Connect() {
  ABSL_ASSIGN_OR_RETURN(const std::optional<ServerContext> server, ChooseServer());
  ABSL_ASSIGN_OR_RETURN(const Client client, server ? ConnectTo(*server) : ConnectLocally());
  return GetEnv(kAgentVariable).empty() ? client : client.WithHeader(kAgentHeader, "1");
}

absl::StatusOr<bool> StopLocalStack() {
  const StackLayout layout(SnodoHome());
  if (!Exists(layout.lock())) return false;
  bool was_running = false;
  for (const absl::Time start = absl::Now(); !LockFile(layout.lock(), /*wait=*/false).ok();
       absl::SleepFor(absl::Milliseconds(5))) {
    if (absl::Now() - start > kStartTime)
      return FailedPrecondition("the local stack did not stop; see ", layout.log().native());
    pid_t pid = 0;
    if (was_running || !absl::SimpleAtoi(ReadFile(layout.lock(), 100).value_or(""), &pid)) continue;
    // The id could be left from before, or be from another process namespace.
    if (!absl::StrContains(
            ReadFile(absl::StrCat("/proc/", pid, "/cmdline"), limits::kMiB).value_or(""),
            kSupervisorCommand))
      continue;
    ABSL_RETURN_IF_ERROR(WriteFile(layout.stopped_mark(), ""));
    was_running = kill(pid, SIGTERM) == 0;
  }
  if (!IsWithin(layout.sockets, layout.root)) ABSL_RETURN_IF_ERROR(RemoveTree(layout.sockets));
  return was_running;
}

absl::Status StartDetached(std::vector<std::string> arguments, const Path& directory) {
  arguments.insert(arguments.begin(), SiblingProgram("snodo"));
  std::vector<std::string> environment = CurrentEnvironment();
  // The variable may be relative to a folder that the child does not start in.
  environment.insert(environment.begin(), "SNODO_HOME=" + SnodoHome().native());
  ABSL_ASSIGN_OR_RETURN(Process child, Process::Start({.argv = std::move(arguments),
                                                       .environment = environment,
                                                       .directory = directory,
                                                       .new_session = true}));
  // A server may outlive many such children.
  std::thread([started = std::move(child)]() mutable { started.Wait(); }).detach();
  return absl::OkStatus();
}

}  // namespace snodo
