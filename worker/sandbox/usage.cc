#include "worker/sandbox/usage.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "common/base/file.h"
#include "common/base/limits.h"

namespace snodo {

SandboxUsage MeasureSandbox(pid_t init) {
  static const RE2 kMemory(R"(RssAnon:\s*(\d+) kB[^$]*RssShmem:\s*(\d+) kB)", RE2::Latin1);
  const Path outside = absl::StrCat("/proc/", init);
  const Path inside = outside / "root/proc";
  std::error_code error;
  if (!std::filesystem::equivalent(outside / "ns/pid", inside / "1/ns/pid", error)) return {};

  SandboxUsage usage;
  for (const std::string& name : ListFolder(inside).value_or(std::vector<std::string>())) {
    if (!absl::ascii_isdigit(name[0])) continue;
    ++usage.processes;
    int64_t anonymous = 0;
    int64_t shared = 0;
    if (RE2::PartialMatch(ReadFile(inside / name / "status", 64 * limits::kKiB).value_or(""),
                          kMemory, &anonymous, &shared)) {
      usage.memory_bytes += (anonymous + shared) * static_cast<int64_t>(limits::kKiB);
    }
  }
  return usage;
}

}  // namespace snodo
