// Runs other programs. Arguments go to the program as they are, never through a shell.
//
//   ABSL_ASSIGN_OR_RETURN(ProcessOutput git, RunProcess({.argv = {"git", "status"}}));
#pragma once

#include <absl/time/time.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"

namespace snodo {

struct ProcessSpec {
  void SetOutput(int out, int err);

  // A first word without a slash is looked up on our PATH.
  std::vector<std::string> argv;
  // NAME=value. Unset: ours.
  std::optional<std::vector<std::string>> environment;
  Path directory;
  // The child's descriptor i is our `fds[i]`. Standard ones that are -1 or not given are /dev/null.
  // It inherits no others.
  std::vector<int> fds;
  // Puts it beyond the reach of our terminal and its signals.
  bool new_session = false;
  // Sent to the child when the thread that started it ends. 0: none.
  int parent_death_signal = 0;
};

// A running child. Destruction kills it, unless it has ended or been released.
class Process {
 public:
  static absl::StatusOr<Process> Start(const ProcessSpec& spec);
  Process(Process&& other) noexcept;
  ~Process();

  pid_t pid() const { return pid_; }
  // Readable once the child has ended.
  int exit_fd() const { return pidfd_.get(); }

  void Signal(int signal) const;
  // The exit code, or 128 plus the signal; nothing if it is still running after `timeout`.
  std::optional<int> Wait(absl::Duration timeout);
  int Wait();
  // Lets it run on without us.
  void Release() { pid_ = -1; }

 private:
  Process(pid_t pid, Fd pidfd) : pid_(pid), pidfd_(std::move(pidfd)) {}

  pid_t pid_;
  Fd pidfd_;
  std::optional<int> exit_code_;
};

struct Pipe {
  static absl::StatusOr<Pipe> Create();
  Fd read;
  Fd write;
};

// An unnamed file that holds `contents`, to be read from its start.
absl::StatusOr<Fd> MemoryFile(std::string_view contents);

struct ProcessOutput {
  int exit_code = 0;
  std::string out;
  std::string err;
};

// Runs a trusted program to its end. `spec.fds` may give its standard input. With `out`, standard
// output goes there instead of into the result.
absl::StatusOr<ProcessOutput> RunProcess(ProcessSpec spec, const ByteSink& out = nullptr);

// The variable's value; empty if it is not set.
std::string GetEnv(const std::string& name);
std::vector<std::string> CurrentEnvironment();

}  // namespace snodo
