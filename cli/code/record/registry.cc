#include "cli/code/record/registry.h"

#include <absl/time/clock.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/code/record/log.h"
#include "cli/code/screen/interrupt.h"
#include "cli/code/settings/settings.h"

namespace snodo::code {
namespace {

constexpr absl::Duration kBeat = absl::Seconds(5);
constexpr absl::Duration kStale = absl::Seconds(30);

Path EntryOf(const std::string& id) { return SnoHome() / "sessions" / (id + ".json"); }

}  // namespace

// A conversation can do without its entry, so a failure to write one stops nothing.
Heartbeat::Heartbeat(const std::string& id, const Path& folder) : path_(EntryOf(id)) {
  const Json entry = {{"id", id},
                      {"pid", getpid()},
                      {"folder", folder.native()},
                      {"started", Timestamp(absl::Now())}};
  MakeSnoFolder(path_.parent_path()).IgnoreError();
  WriteFile(path_, DumpJson(entry) + "\n", 0600).IgnoreError();
  thread_ = std::thread([this] {
    LeaveSignalsToOthers();
    while (stop_.Sleep(kBeat)) utimensat(AT_FDCWD, path_.c_str(), nullptr, 0);
  });
}

Heartbeat::~Heartbeat() {
  stop_.Cancel();
  thread_.join();
  unlink(path_.c_str());
}

std::string_view StateOf(const std::string& id) {
  struct stat entry{};
  if (stat(EntryOf(id).c_str(), &entry) != 0) return "ended";
  return absl::Now() - absl::TimeFromTimespec(entry.st_mtim) > kStale ? "stale" : "running";
}

}  // namespace snodo::code
