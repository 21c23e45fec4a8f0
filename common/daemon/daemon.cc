#include "common/daemon/daemon.h"

#include <absl/flags/flag.h>
#include <absl/flags/parse.h>
#include <absl/flags/usage.h>
#include <absl/flags/usage_config.h>
#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log.h>
#include <sys/resource.h>

#include <csignal>
#include <iostream>

#include "common/base/installation.h"
#include "common/daemon/json_log.h"

ABSL_FLAG(std::string, log_format, "text", "`text`, or `json` for one object a line");

namespace snodo {

int DaemonMain(int argc, char** argv, const char* usage,
               const std::function<absl::Status(const Cancellation& stop)>& run) {
  absl::FlagsUsageConfig config;
  config.contains_help_flags = [](std::string_view file) {
    return file.ends_with("/main.cc") || file.ends_with("/daemon.cc");
  };
  config.version_string = [] { return absl::StrCat("snodo ", Version(), "\n"); };
  absl::SetFlagsUsageConfig(config);
  absl::SetProgramUsageMessage(usage);
  if (absl::ParseCommandLine(argc, argv).size() > 1) {
    std::cerr << "Error: this program takes only flags; see --help\n";
    return 2;
  }
  const std::string log_format = absl::GetFlag(FLAGS_log_format);
  if (log_format != "text" && log_format != "json") {
    std::cerr << "Error: --log_format is text or json\n";
    return 2;
  }
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfo);
  absl::InitializeLog();
  if (log_format == "json") LogAsJson();
  signal(SIGPIPE, SIG_IGN);
  // The usual soft limit of 1,024 is too few for a hundred steps at once.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::min<rlim_t>(files.rlim_max, 65'536);
    setrlimit(RLIMIT_NOFILE, &files);
  }

  const absl::Status status = run(OnTermination());
  if (status.ok()) return 0;
  if (log_format == "json") {
    LOG(ERROR) << status.message();
  } else {
    std::cerr << "Error: " << status.message() << "\n";
  }
  return absl::IsInvalidArgument(status) ? 2 : 1;
}

}  // namespace snodo
