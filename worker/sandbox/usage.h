// Measures a sandbox from outside. Resource limits cannot do this job: they count each process
// apart, do not bind root, and on address space break runtimes that reserve more than they use.
#pragma once

#include <absl/time/clock.h>
#include <sys/types.h>

#include <cstdint>

#include "common/base/file.h"
#include "snodo/v1/step.pb.h"

namespace snodo {

struct SandboxUsage {
  int processes = 0;
  // Resident, and not backed by a file.
  int64_t memory_bytes = 0;
};

// `init` is the sandbox's first process, as we see it. All zero until it has its own /proc.
SandboxUsage MeasureSandbox(pid_t init);
// Of the processes in one /proc, except the first, which is ours.
SandboxUsage MeasureProcesses(const Path& proc);

// How `CommandRun.stopped_by` begins for a command that fell silent.
inline constexpr std::string_view kSilenceLimit = "the limit on silence of ";

// Holds one command to its limits. Its time starts at construction.
class LimitWatch {
 public:
  static constexpr int kMilliseconds = 100;

  LimitWatch(const v1::SandboxSettings& settings, absl::Duration timeout, absl::Duration silence)
      : settings_(settings), timeout_(timeout), silence_(silence) {}

  void NoteOutput() { heard_ = absl::Now(); }

  // Whether it is time for the next `Check`.
  bool IsDue() const { return absl::Now() - checked_ >= absl::Milliseconds(kMilliseconds); }
  // If a limit has been passed, says so in `run.stopped_by`.
  void Check(const SandboxUsage& usage, v1::CommandRun& run);

 private:
  const v1::SandboxSettings& settings_;
  const absl::Duration timeout_;
  const absl::Duration silence_;
  const absl::Time start_ = absl::Now();
  absl::Time checked_ = start_;
  absl::Time heard_ = start_;
};

}  // namespace snodo
