#include "worker/sandbox/usage.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "common/base/file.h"
#include "common/base/limits.h"

namespace snodo {

SandboxUsage MeasureSandbox(pid_t init) {
  const Path outside = absl::StrCat("/proc/", init);
  const Path inside = outside / "root/proc";
  std::error_code error;
  if (!std::filesystem::equivalent(outside / "ns/pid", inside / "1/ns/pid", error)) return {};
  return MeasureProcesses(inside);
}

SandboxUsage MeasureProcesses(const Path& proc) {
  static const RE2 kMemory(R"(RssAnon:\s*(\d+) kB[^$]*RssShmem:\s*(\d+) kB)", RE2::Latin1);
  SandboxUsage usage;
  for (const std::string& name : ListFolder(proc).value_or(std::vector<std::string>())) {
    if (!absl::ascii_isdigit(name[0]) || name == "1") continue;
    ++usage.processes;
    int64_t anonymous = 0;
    int64_t shared = 0;
    if (RE2::PartialMatch(ReadFile(proc / name / "status", 64 * limits::kKiB).value_or(""), kMemory,
                          &anonymous, &shared)) {
      usage.memory_bytes += (anonymous + shared) * static_cast<int64_t>(limits::kKiB);
    }
  }
  return usage;
}

void LimitWatch::Check(const SandboxUsage& usage, v1::CommandRun& run) {
  checked_ = absl::Now();
  const int64_t megabytes = settings_.memory_megabytes();
  const int processes = settings_.max_processes();
  if (megabytes > 0 && usage.memory_bytes / static_cast<int64_t>(limits::kMiB) > megabytes) {
    run.set_stopped_by(
        absl::StrCat("the memory limit of ", megabytes, " MB (`sandbox.memory_mb`)"));
  } else if (processes > 0 && usage.processes > processes) {
    run.set_stopped_by(
        absl::StrCat("the limit of ", processes, " processes (`sandbox.max_processes`)"));
  } else if (checked_ - start_ >= timeout_) {
    run.set_stopped_by("the time limit of " +
                       absl::FormatDuration(absl::Ceil(timeout_, absl::Seconds(1))));
    run.set_timed_out(true);
  } else if (silence_ > absl::ZeroDuration() && checked_ - heard_ >= silence_) {
    run.set_stopped_by(absl::StrCat(kSilenceLimit, absl::FormatDuration(silence_)));
    run.set_timed_out(true);
  }
}

}  // namespace snodo
