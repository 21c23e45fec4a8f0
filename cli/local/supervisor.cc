#include "cli/local/supervisor.h"

#include <absl/strings/numbers.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "cli/shell/terminal.h"
#include "common/base/cancellation.h"
#include "common/base/installation.h"
#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace snodo {
namespace {

constexpr int kFailedStartsTolerated = 8;
constexpr absl::Duration kStopTime = absl::Seconds(20);

// PostgreSQL refuses to run as root, so root runs it in a namespace where it has another id.
// Installed copies find their files through `bundle`; see cmake/package.cmake.
ProcessSpec PostgresProgram(std::string_view name, const Fd& bundle,
                            const std::vector<std::string>& arguments) {
  // A time zone that needs no data files.
  ProcessSpec spec{.environment = {{"TZ=GMT", "PATH=/usr/bin:/bin"}},
                   .fds = {-1, -1, -1, bundle.get()}};
  if (geteuid() == 0) {
    spec.argv = {BundledProgram("bwrap"),
                 "--unshare-user",
                 "--uid",
                 "65534",
                 "--gid",
                 "65534",
                 "--dev-bind",
                 "/",
                 "/",
                 "--die-with-parent"};
  }
  spec.argv.push_back(BundledProgram(name));
  spec.argv.insert(spec.argv.end(), arguments.begin(), arguments.end());
  return spec;
}

absl::Status CreateDatabase(const Path& data, const Fd& bundle) {
  if (Exists(data)) return absl::OkStatus();
  // Made under another name, so that half a database is never taken for a whole one.
  const Path fresh = data.native() + ".new";
  ABSL_RETURN_IF_ERROR(RemoveTree(fresh));
  ABSL_ASSIGN_OR_RETURN(
      const ProcessOutput initdb,
      RunProcess(PostgresProgram("initdb", bundle,
                                 {"--pgdata", fresh, "--username=snodo", "--auth=trust",
                                  "--encoding=UTF8", "--locale=C", "--no-instructions"})));
  if (initdb.exit_code != 0) {
    return FailedPrecondition(
        "cannot create the database: ", initdb.err,
        geteuid() == 0
            ? "As root this needs user namespaces; allow them, or run snodo as another user"
            : "");
  }
  return rename(fresh.c_str(), data.c_str()) == 0 ? absl::OkStatus() : FileError("create", data);
}

class Service {
 public:
  Service(std::string name, ProcessSpec spec) : name_(std::move(name)), spec_(std::move(spec)) {
    spec_.SetOutput(STDERR_FILENO, STDERR_FILENO);
    spec_.parent_death_signal = SIGTERM;
  }

  absl::Status Start() {
    started_ = absl::Now();
    ABSL_ASSIGN_OR_RETURN(Process process, Process::Start(spec_));
    process_.emplace(std::move(process));
    return absl::OkStatus();
  }

  // Call when it has ended.
  absl::Status Restart() {
    const int code = process().Wait();
    PrintError(absl::StrCat(name_, " ended with code ", code));
    const bool failed_to_start = code < 128 && absl::Now() - started_ < absl::Seconds(5);
    failed_starts_ = failed_to_start ? failed_starts_ + 1 : 0;
    if (failed_starts_ > kFailedStartsTolerated)
      return FailedPrecondition(name_, " keeps failing to start");
    absl::SleepFor(absl::Milliseconds(100) * failed_starts_);
    return Start();
  }

  void AwaitEnd() {
    if (process_) process_->Wait(kStopTime);
    process_.reset();
  }
  void Stop() {
    if (process_) process_->Signal(SIGTERM);
    AwaitEnd();
  }
  bool IsRunning() { return process_ && !process_->Wait(absl::ZeroDuration()); }
  Process& process() { return *process_; }

 private:
  std::string name_;
  ProcessSpec spec_;
  std::optional<Process> process_;
  absl::Time started_;
  int failed_starts_ = 0;
};

absl::Status KeepRunning(Service& postgres, Service& controller, Service& worker,
                         const Cancellation& stop) {
  const std::array services = {&postgres, &controller, &worker};
  for (Service* service : services) ABSL_RETURN_IF_ERROR(service->Start());
  while (true) {
    std::array<pollfd, 4> events = {{{postgres.process().exit_fd(), POLLIN, 0},
                                     {controller.process().exit_fd(), POLLIN, 0},
                                     {worker.process().exit_fd(), POLLIN, 0},
                                     {stop.fd(), POLLIN, 0}}};
    poll(events.data(), events.size(), -1);
    if (stop.cancelled() || controller.process().Wait(absl::ZeroDuration()) == 0)
      return absl::OkStatus();
    for (size_t i = 0; i < services.size(); ++i) {
      if (events[i].revents != 0) ABSL_RETURN_IF_ERROR(services[i]->Restart());
    }
  }
}

}  // namespace

absl::Status Supervise(const StackLayout& layout) {
  const Cancellation& stop = OnTermination();
  umask(0077);
  ABSL_ASSIGN_OR_RETURN(const Fd bundle,
                        OpenFile(BundledProgram("postgres").parent_path().parent_path(), O_RDONLY));
  const Path data = layout.root / "postgres";
  ABSL_RETURN_IF_ERROR(CreateDatabase(data, bundle));

  Service postgres("postgres",
                   PostgresProgram("postgres", bundle,
                                   {"-D", data, "--listen_addresses=",
                                    "--unix_socket_directories=" + layout.sockets.native(),
                                    "--unix_socket_permissions=0700", "--shared_buffers=32MB",
                                    "--max_connections=50", "--wal_level=minimal",
                                    "--max_wal_senders=0", "--max_logical_replication_workers=0",
                                    "--io_method=sync", "--jit=off", "--log_checkpoints=off"}));
  const std::string idle = GetEnv("SNODO_IDLE_TIME");
  Service controller(
      "snodo-controller",
      {.argv = {SiblingProgram("snodo-controller"), "--database",
                "user=snodo dbname=postgres host=" + layout.sockets.native(), "--socket",
                layout.controller_socket(), "--key_dir", layout.root / "keys", "--cache_dir",
                layout.root / "controller", "--console_file", layout.root / "console.url",
                "--exit_when_idle", idle.empty() ? "1h" : idle}});
  Service worker("snodo-worker", {.argv = {SiblingProgram("snodo-worker"), "--server",
                                           "unix:" + layout.controller_socket().native(),
                                           "--data_dir", layout.root / "worker"}});
  const absl::Status status = KeepRunning(postgres, controller, worker, stop);
  worker.Stop();
  controller.Stop();
  // Under root our child is only a wrapper, so the server is found by its own record.
  pid_t server = 0;
  if (postgres.IsRunning() &&
      absl::SimpleAtoi(FirstLine(ReadFile(data / "postmaster.pid", limits::kKiB).value_or(""), 20),
                       &server) &&
      server > 1) {
    kill(server, SIGINT);
    postgres.AwaitEnd();
  }
  return status;
}

}  // namespace snodo
