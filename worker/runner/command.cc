#include "worker/runner/command.h"

#include <absl/log/check.h>
#include <absl/strings/match.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "common/base/process.h"
#include "worker/sandbox/bounded_output.h"
#include "worker/sandbox/environment.h"
#include "worker/sandbox/usage.h"

namespace snodo {
namespace {

// The image's own variables, without what was added to start us or to reach a network.
std::vector<std::string> ImageEnvironment() {
  std::vector<std::string> variables = CurrentEnvironment();
  std::erase_if(variables, [](std::string_view variable) {
    const std::string_view name = variable.substr(0, variable.find('='));
    return name.starts_with("SNODO_") || name.starts_with("KUBERNETES_") || name == "TERM" ||
           absl::EndsWithIgnoreCase(name, "_proxy");
  });
  return variables;
}

absl::StatusOr<Process> Start(const link::RunRequest& request, const Fd& output) {
  SandboxCommand command{
      .settings = request.settings(),
      .program_folders = {request.program_folders().begin(), request.program_folders().end()}};
  std::vector<std::string> environment;
  for (const auto& [name, value] :
       CommandEnvironment(command, request.has_proxy(), ImageEnvironment()))
    environment.push_back(absl::StrCat(name, "=", value));
  if (!IsFolder(request.directory()))
    return FailedPrecondition("the sandbox has no folder ", request.directory());
  ABSL_ASSIGN_OR_RETURN(const Fd input, MemoryFile(request.input()));
  return Process::Start({.argv = ShellWords(request.script()),
                         .environment = std::move(environment),
                         .directory = request.directory(),
                         .fds = {input.get(), output.get(), output.get()},
                         .new_session = true});
}

// Orphans become our children, and would count as processes until they are collected.
void CollectOrphans(pid_t spared) {
  for (siginfo_t child{}; waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 &&
                          child.si_pid != 0 && child.si_pid != spared;
       child = {})
    waitpid(child.si_pid, nullptr, 0);
}

int KillAll(Process& process) {
  CHECK_EQ(getpid(), 1);
  kill(-1, SIGKILL);
  const int exit_code = process.Wait();
  while (waitpid(-1, nullptr, __WALL) > 0 || errno == EINTR) kill(-1, SIGKILL);
  return exit_code;
}

void EmptyTemporaryFolders() {
  for (const Path folder : {"/tmp", "/dev/shm"}) {
    for (const std::string& name : ListFolder(folder).value_or(std::vector<std::string>()))
      RemoveTree(folder / name).IgnoreError();
  }
}

}  // namespace

absl::StatusOr<v1::CommandRun> RunCommand(const link::RunRequest& request,
                                          const CommandHooks& hooks) {
  Fd proxy;
  if (request.has_proxy()) {
    ABSL_ASSIGN_OR_RETURN(
        proxy, ListenAsProxy(Fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)),
                             INADDR_LOOPBACK));
  }
  ABSL_ASSIGN_OR_RETURN(Pipe output, Pipe::Create());
  ABSL_ASSIGN_OR_RETURN(Process process, Start(request, output.write));
  output.write = Fd();

  BoundedOutput text;
  std::array<char, 64 * limits::kKiB> buffer;
  const auto read_output = [&] {
    const ssize_t count = TEMP_FAILURE_RETRY(read(output.read.get(), buffer.data(), buffer.size()));
    if (count <= 0) return false;
    const std::string_view bytes(buffer.data(), count);
    text.Append(bytes);
    if (request.streams_output()) hooks.on_output(bytes);
    return true;
  };
  v1::CommandRun run;
  LimitWatch limits(request.settings(), absl::Milliseconds(request.timeout_milliseconds()),
                    absl::Milliseconds(request.silence_milliseconds()));
  std::array<pollfd, 3> events = {
      {{output.read.get(), POLLIN, 0}, {process.exit_fd(), POLLIN, 0}, {proxy.get(), POLLIN, 0}}};
  bool cancelled = false;
  while (run.stopped_by().empty() && !cancelled) {
    if (poll(events.data(), events.size(), LimitWatch::kMilliseconds) < 0) continue;
    if (events[1].revents != 0) break;
    if (events[0].revents != 0) {
      if (!read_output()) events[0].fd = -1;
      limits.NoteOutput();
    }
    if (events[2].revents != 0) {
      if (Fd client(accept4(proxy.get(), nullptr, nullptr, SOCK_CLOEXEC)); client.is_open())
        hooks.on_connection(std::move(client));
    }
    if (limits.IsDue()) {
      cancelled = hooks.is_cancelled();
      CollectOrphans(process.pid());
      limits.Check(MeasureProcesses("/proc"), run);
    }
  }
  run.set_exit_code(KillAll(process));
  fcntl(output.read.get(), F_SETFL, O_NONBLOCK);
  while (read_output()) {
  }
  run.set_output_tail(text.Text());
  EmptyTemporaryFolders();
  if (cancelled) return absl::CancelledError();
  return run;
}

}  // namespace snodo
