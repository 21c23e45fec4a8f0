#include "common/daemon/json_log.h"

#include <absl/base/no_destructor.h>
#include <absl/log/globals.h>
#include <absl/log/log_sink.h>
#include <absl/log/log_sink_registry.h>
#include <absl/strings/ascii.h>
#include <absl/synchronization/mutex.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/json.h"

namespace snodo {
namespace {

class JsonSink final : public absl::LogSink {
 public:
  void Send(const absl::LogEntry& entry) override {
    Json line = {
        {"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", entry.timestamp(), absl::UTCTimeZone())},
        {"level", absl::AsciiStrToLower(absl::LogSeverityName(entry.log_severity()))},
        {"source", absl::StrCat(entry.source_basename(), ":", entry.source_line())},
        {"message", entry.text_message()}};
    if (!entry.stacktrace().empty()) line["stack"] = entry.stacktrace();
    const absl::MutexLock lock(mutex_);
    WriteAll(STDERR_FILENO, DumpJson(line) + "\n").IgnoreError();
  }

 private:
  absl::Mutex mutex_;
};

}  // namespace

void LogAsJson() {
  static absl::NoDestructor<JsonSink> sink;
  absl::AddLogSink(sink.get());
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
}

}  // namespace snodo
