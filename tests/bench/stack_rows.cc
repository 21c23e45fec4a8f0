#include "tests/bench/stack_rows.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <iostream>
#include <pqxx/pqxx>

#include "common/base/text.h"

namespace snodo::test {
namespace {

constexpr int kStarts = 9;

bool Answers(const std::string& address) {
  try {
    return pqxx::connection(address).is_open();
  } catch (const pqxx::broken_connection&) {
    return false;
  }
}

// From the start of the process until it takes a connection.
double TimePostgres(const Machine& machine, const Words& argv) {
  std::optional<Running> server;
  const double time = Milliseconds([&] {
    server.emplace(machine.Start(argv, machine.root()));
    while (!Answers(machine.DatabaseAddress())) {
      if (server->process.Wait(absl::Milliseconds(3))) throw std::runtime_error(server->output());
    }
  });
  kill(std::stoi(Contents(machine.snodo_home() / "stack/postgres/postmaster.pid")), SIGINT);
  server->process.Wait();
  return time;
}

double ResidentMegabytes(pid_t pid) {
  double kilobytes = 0;
  if (!RE2::PartialMatch(Contents(absl::StrCat("/proc/", pid, "/status")), R"(VmRSS:\s*(\d+))",
                         &kilobytes))
    throw std::runtime_error("the stack is not running");
  return kilobytes / 1024;
}

// A child's peak counts that of the process that it was forked from, so a small shell starts the
// command and leaves it to us.
double PeakMegabytes(const Scene& scene, const Words& arguments) {
  Words argv = scene.machine().SnodoWords(arguments);
  argv.insert(argv.begin(), {"sh", "-c", R"("$@" >/dev/null 2>&1 & echo $!)", "sh"});
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t pid = std::stoi(scene.machine().Run(argv, scene.project().folder()).out);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  int status = -1;
  rusage usage{};
  if (wait4(pid, &status, 0, &usage) != pid || status != 0)
    throw std::runtime_error("`snodo " + arguments[0] + "` failed");
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

}  // namespace

Row ColdStart() {
  Machine machine;
  const UserProject project(machine);
  project.Govern({});
  const auto run = [&](const std::string& command) {
    const Ran ran = project.Snodo({command});
    if (ran.code != 0) throw std::runtime_error(ran.all());
  };
  run("status");
  const Words postgres =
      absl::StrSplit(Contents(absl::StrCat("/proc/", machine.StackProcess("postgres"), "/cmdline")),
                     '\0', absl::SkipEmpty());
  std::vector<double> ours(kStarts);
  std::vector<double> baseline(kStarts);
  for (int start = 0; start < kStarts; ++start) {
    run("down");
    baseline[start] = TimePostgres(machine, postgres);
    ours[start] = Milliseconds([&] { run("status"); });
  }
  return {Median(ours), Median(baseline)};
}

void PrintMemory(Scene& scene) {
  const auto print = [](std::string_view what, double megabytes, int target) {
    std::cout << absl::StrFormat("    %-34s %7.0f MB   under %d MB, %s\n", what, megabytes, target,
                                 megabytes < target ? "met" : "missed");
  };
  std::cout << "Memory, with 100,000 tasks and a million events stored\n";
  for (const Words& arguments : {Words{"run", "Add a file"}, {"task", "list"}, {"audit", "verify"}})
    print("snodo " + arguments[0] + (arguments[0] == "run" ? "" : " " + arguments[1]) +
              ", at its peak",
          PeakMegabytes(scene, arguments), 40);
  absl::SleepFor(absl::Seconds(2));
  for (const std::string name : {"snodo-controller", "snodo-worker"})
    print(name + ", idle after those", ResidentMegabytes(scene.machine().StackProcess(name)), 60);
}

}  // namespace snodo::test
