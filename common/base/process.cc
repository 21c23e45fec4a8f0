#include "common/base/process.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "common/base/limits.h"

namespace snodo {
namespace {

// All that the child needs, made beforehand: until `execve` it shares our memory and may not
// allocate.
struct Launch {
  const ProcessSpec& spec;
  std::string program;
  std::vector<char*> argv;
  std::vector<char*> environment;
  std::vector<int> fds;
  pid_t parent = getpid();
  int error = 0;
};

std::vector<char*> Pointers(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

absl::StatusOr<std::string> FindProgram(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const std::string path = GetEnv("PATH");
  for (const std::string_view folder : absl::StrSplit(path, ':')) {
    std::string program = absl::StrCat(folder, "/", name);
    if (folder.starts_with('/') && access(program.c_str(), X_OK) == 0 && !IsFolder(program)) {
      return program;
    }
  }
  return NotFound("`", name, "` is not on PATH; install it");
}

bool PrepareChild(Launch& launch) {
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  if (launch.spec.new_session && setsid() < 0) return false;
  if (launch.spec.parent_death_signal != 0) {
    prctl(PR_SET_PDEATHSIG, launch.spec.parent_death_signal);
    if (getppid() != launch.parent) return false;
  }
  // Out of the way first, since a source may be another's destination.
  const int count = static_cast<int>(launch.fds.size());
  for (int& fd : launch.fds) fd = fcntl(fd, F_DUPFD_CLOEXEC, count);
  for (int i = 0; i < count; ++i) {
    if (dup2(launch.fds[i], i) < 0) return false;
  }
  closefrom(count);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  return launch.spec.directory.empty() || chdir(launch.spec.directory.c_str()) == 0;
}

int ChildMain(void* argument) {
  Launch& launch = *static_cast<Launch*>(argument);
  if (PrepareChild(launch)) {
    execve(launch.program.c_str(), launch.argv.data(),
           launch.spec.environment ? launch.environment.data() : environ);
  }
  launch.error = errno;
  _exit(127);
}

ByteSink AppendTo(std::string& text) {
  return [&text](std::string_view bytes) {
    text.append(bytes);
    return absl::OkStatus();
  };
}

}  // namespace

void ProcessSpec::SetOutput(int out, int err) {
  if (fds.size() < 3) fds.resize(3, -1);
  fds[STDOUT_FILENO] = out;
  fds[STDERR_FILENO] = err;
}

absl::StatusOr<Process> Process::Start(const ProcessSpec& spec) {
  Launch launch{.spec = spec, .argv = Pointers(spec.argv), .fds = spec.fds};
  ABSL_ASSIGN_OR_RETURN(launch.program, FindProgram(spec.argv.at(0)));
  if (spec.environment) launch.environment = Pointers(*spec.environment);
  ABSL_ASSIGN_OR_RETURN(const Fd null, OpenFile("/dev/null", O_RDWR));
  if (launch.fds.size() < 3) launch.fds.resize(3, -1);
  std::ranges::replace(launch.fds, -1, null.get());

  // posix_spawn cannot set a parent-death signal, and fork copies a large process's page tables.
  alignas(16) std::array<char, 64 * limits::kKiB> stack;
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  int pidfd = -1;
  const pid_t pid = clone(ChildMain, stack.data() + stack.size(),
                          CLONE_VM | CLONE_VFORK | CLONE_PIDFD | SIGCHLD, &launch, &pidfd);
  if (pid < 0) launch.error = errno;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);

  Process process(pid, Fd(pidfd));
  if (launch.error != 0) return absl::ErrnoToStatus(launch.error, "cannot run " + launch.program);
  return process;
}

Process::Process(Process&& other) noexcept
    : pid_(std::exchange(other.pid_, -1)),
      pidfd_(std::move(other.pidfd_)),
      exit_code_(other.exit_code_) {}

Process::~Process() {
  if (pid_ < 0 || exit_code_) return;
  Signal(SIGKILL);
  Wait();
}

void Process::Signal(int signal) const {
  syscall(SYS_pidfd_send_signal, pidfd_.get(), signal, nullptr, 0);
}

std::optional<int> Process::Wait(absl::Duration timeout) {
  pollfd ended{.fd = pidfd_.get(), .events = POLLIN};
  const int milliseconds = static_cast<int>(absl::ToInt64Milliseconds(timeout));
  if (TEMP_FAILURE_RETRY(poll(&ended, 1, milliseconds)) <= 0) return std::nullopt;
  return Wait();
}

int Process::Wait() {
  if (!exit_code_) {
    int status = 0;
    const bool reaped = TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0)) == pid_;
    // A status that we could not collect must not read as success.
    if (!reaped) status = SIGKILL;
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return *exit_code_;
}

absl::StatusOr<Pipe> Pipe::Create() {
  std::array<int, 2> fds;
  if (pipe2(fds.data(), O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot make a pipe");
  return Pipe{Fd(fds[0]), Fd(fds[1])};
}

absl::StatusOr<Fd> MemoryFile(std::string_view contents) {
  Fd file(memfd_create("snodo", MFD_CLOEXEC));
  if (!file.is_open()) return absl::ErrnoToStatus(errno, "cannot make a memory file");
  ABSL_RETURN_IF_ERROR(WriteAll(file.get(), contents));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

absl::StatusOr<ProcessOutput> RunProcess(ProcessSpec spec, const ByteSink& out) {
  ABSL_ASSIGN_OR_RETURN(Pipe pipe, Pipe::Create());
  ABSL_ASSIGN_OR_RETURN(const Fd errors, MemoryFile(""));
  spec.SetOutput(pipe.write.get(), errors.get());
  ABSL_ASSIGN_OR_RETURN(Process process, Process::Start(spec));
  pipe.write = Fd();

  ProcessOutput output;
  ABSL_RETURN_IF_ERROR(ReadAll(pipe.read.get(), out ? out : AppendTo(output.out)));
  output.exit_code = process.Wait();
  lseek(errors.get(), 0, SEEK_SET);
  ABSL_RETURN_IF_ERROR(ReadAll(errors.get(), AppendTo(output.err)));
  return output;
}

std::string GetEnv(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

std::vector<std::string> CurrentEnvironment() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable)
    variables.emplace_back(*variable);
  return variables;
}

}  // namespace snodo
