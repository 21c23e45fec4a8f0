#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <poll.h>
#include <re2/re2.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "common/base/installation.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "worker/sandbox/bounded_output.h"
#include "worker/sandbox/environment.h"
#include "worker/sandbox/root.h"
#include "worker/sandbox/usage.h"

namespace snodo {
namespace {

constexpr std::string_view kRemedy =
    "Snodo needs unprivileged user namespaces. On Ubuntu 24.04 or later, allow them with `sudo "
    "sysctl -w "
    "kernel.apparmor_restrict_unprivileged_userns=0` or an AppArmor profile for snodo's bwrap; "
    "elsewhere check "
    "`user.max_user_namespaces`, or the container's seccomp profile. Then run `snodo down`";

// One command, from start to end.
class Execution {
 public:
  Execution(const SandboxCommand& command, const Cancellation& cancellation)
      : command_(command), cancellation_(cancellation) {}

  absl::StatusOr<v1::CommandRun> Run(const std::vector<std::string>& arguments) {
    ABSL_ASSIGN_OR_RETURN(Process process, Start(arguments));
    const absl::Status watched = Watch(process);
    // Killing process 1, rather than bubblewrap, makes the wait last until every descendant is
    // gone.
    if (init_ > 0 && !process.Wait(absl::ZeroDuration())) kill(init_, SIGKILL);
    run_.set_exit_code(process.Wait());
    if (command_.proxy != nullptr) command_.proxy->Stop();
    ABSL_RETURN_IF_ERROR(watched);
    fcntl(output_.get(), F_SETFL, O_NONBLOCK);
    while (ReadOutput()) {
    }
    run_.set_output_tail(text_.Text());
    // Bubblewrap reports an exit code only for a command that it started.
    while (ReadStatus()) {
    }
    if (run_.stopped_by().empty() && !absl::StrContains(status_text_, "\"exit-code\"")) {
      return FailedPrecondition("the sandbox could not start: ",
                                FirstLine(run_.output_tail(), 300));
    }
    return run_;
  }

 private:
  absl::StatusOr<Process> Start(const std::vector<std::string>& arguments) {
    // Passed in a file, so that other users cannot read variables from the process list.
    std::string words;
    for (const std::string& argument : arguments) {
      if (absl::StrContains(argument, '\0'))
        return InvalidArgument("a sandbox setting holds a NUL");
      words.append(argument).push_back('\0');
    }
    ABSL_ASSIGN_OR_RETURN(const Fd argument_file, MemoryFile(words));
    ABSL_ASSIGN_OR_RETURN(const Fd input, MemoryFile(command_.input));
    ABSL_ASSIGN_OR_RETURN(Pipe output, Pipe::Create());
    ABSL_ASSIGN_OR_RETURN(Pipe status, Pipe::Create());
    ABSL_ASSIGN_OR_RETURN(Pipe gate, Pipe::Create());
    output_ = std::move(output.read);
    status_ = std::move(status.read);
    if (command_.proxy != nullptr) gate_ = std::move(gate.write);
    std::vector<std::string> argv = ShellWords(command_.script);
    argv.insert(argv.begin(), {BundledProgram("bwrap"), "--args", "3", "--json-status-fd", "4",
                               "--block-fd", "5"});
    return Process::Start({.argv = std::move(argv),
                           .environment = std::vector<std::string>(),
                           .fds = {input.get(), output.write.get(), output.write.get(),
                                   argument_file.get(), status.write.get(), gate.read.get()},
                           .new_session = true,
                           .parent_death_signal = SIGKILL});
  }

  // Returns when the command has ended or must be stopped.
  absl::Status Watch(const Process& process) {
    static const RE2 kInit(R"("child-pid": (\d+)\D)");
    while (!RE2::PartialMatch(status_text_, kInit, &init_)) {
      if (!ReadStatus()) return absl::OkStatus();
    }
    if (command_.proxy != nullptr) ABSL_RETURN_IF_ERROR(command_.proxy->Start(init_));
    gate_ = Fd();

    LimitWatch limits(command_.settings, command_.timeout, command_.silence);
    std::array<pollfd, 3> events = {{{output_.get(), POLLIN, 0},
                                     {process.exit_fd(), POLLIN, 0},
                                     {cancellation_.fd(), POLLIN, 0}}};
    while (run_.stopped_by().empty()) {
      if (poll(events.data(), events.size(), LimitWatch::kMilliseconds) < 0) continue;
      if (events[1].revents != 0) break;
      if (events[2].revents != 0) return absl::CancelledError();
      if (events[0].revents != 0) {
        if (!ReadOutput()) events[0].fd = -1;
        limits.NoteOutput();
      }
      if (limits.IsDue()) limits.Check(MeasureSandbox(init_), run_);
    }
    return absl::OkStatus();
  }

  std::string_view Read(const Fd& pipe) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(pipe.get(), buffer_.data(), buffer_.size()));
    return {buffer_.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
  }
  bool ReadOutput() {
    const std::string_view bytes = Read(output_);
    text_.Append(bytes);
    if (command_.on_output) command_.on_output(bytes);
    return !bytes.empty();
  }
  bool ReadStatus() {
    const std::string_view bytes = Read(status_);
    status_text_.append(bytes);
    return !bytes.empty();
  }

  const SandboxCommand& command_;
  const Cancellation& cancellation_;
  Fd output_;
  Fd status_;
  // The command starts when this is closed.
  Fd gate_;
  pid_t init_ = 0;
  std::array<char, 64 * limits::kKiB> buffer_;
  std::string status_text_;
  BoundedOutput text_;
  v1::CommandRun run_;
};

// Each command has a sandbox of its own, so there is nothing to keep between them.
class BubblewrapSession final : public SandboxSession {
 public:
  BubblewrapSession(const absl::Status& problem, const absl::StatusOr<SandboxRoot>& root)
      : problem_(problem), root_(root) {}

  absl::StatusOr<v1::CommandRun> Run(const SandboxCommand& command,
                                     const Cancellation& cancellation) override {
    ABSL_RETURN_IF_ERROR(problem_);
    std::optional<ReadWatch> watch;
    for (const Mount& mount : command.mounts) {
      if (command.reads != nullptr && mount.target == kSandboxWorkspace)
        watch.emplace(mount.writable);
    }
    absl::StatusOr<v1::CommandRun> run =
        Execution(command, cancellation).Run(root_->Arguments(command));
    if (watch) *command.reads = watch->Finish();
    return run;
  }

 private:
  const absl::Status& problem_;
  const absl::StatusOr<SandboxRoot>& root_;
};

class Bubblewrap final : public Sandbox {
 public:
  Bubblewrap(const Path& folder, std::vector<Path> private_paths)
      : root_(SandboxRoot::Create(folder, std::move(private_paths))) {
    problem_ = root_.status();
    if (!problem_.ok()) return;
    has_overlays_ = TryOverlay(folder / "probe").ok();
    RemoveTree(folder / "probe").IgnoreError();
    if (const absl::Status plain = has_overlays_ ? absl::OkStatus() : Try({.script = "true"});
        !plain.ok()) {
      problem_ = FailedPrecondition(plain.message(), ". ", kRemedy);
    }
  }

  const absl::Status& problem() const override { return problem_; }
  bool has_overlays() const override { return has_overlays_; }

  std::unique_ptr<SandboxSession> NewSession() const override {
    return std::make_unique<BubblewrapSession>(problem_, root_);
  }

  absl::StatusOr<std::string> IdentifyTools(const v1::SandboxSettings& settings) const override {
    return SandboxVariable(settings, "PATH");
  }

  absl::StatusOr<bool> HasProgram(const v1::SandboxSettings& settings, const std::string& program,
                                  const Cancellation&) const override {
    const std::string path = SandboxVariable(settings, "PATH");
    for (const std::string_view folder : absl::StrSplit(path, ':')) {
      if (Exists(Path(folder) / program)) return true;
    }
    return false;
  }

 private:
  absl::Status Try(SandboxCommand command) const {
    command.timeout = absl::Seconds(30);
    ABSL_ASSIGN_OR_RETURN(const v1::CommandRun run, Run(command, Cancellation()));
    return run.exit_code() == 0
               ? absl::OkStatus()
               : FailedPrecondition("the sandbox cannot run /bin/sh: ", run.output_tail());
  }

  // Some file systems mount as an overlay, and then cannot record that a folder was replaced.
  absl::Status TryOverlay(const Path& folder) const {
    for (const char* name : {"lower/old/inner", "upper", "work"})
      ABSL_RETURN_IF_ERROR(MakeFolders(folder / name));
    return Try({.script = "rm -r old && mkdir old && test ! -e old/inner",
                .directory = kSandboxHome,
                .mounts = {{kSandboxHome, {folder / "lower"}, folder / "upper", folder / "work"}}});
  }

  const absl::StatusOr<SandboxRoot> root_;
  absl::Status problem_;
  bool has_overlays_ = false;
};

}  // namespace

std::unique_ptr<Sandbox> MakeBubblewrapSandbox(const Path& folder,
                                               std::vector<Path> private_paths) {
  return std::make_unique<Bubblewrap>(folder, std::move(private_paths));
}

}  // namespace snodo
