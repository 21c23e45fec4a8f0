// One controller and one worker live through a stream of tasks and faults, and do not grow.
// `./dev soak` runs it.
#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <sys/mount.h>

#include <iostream>

#include "common/base/limits.h"
#include "tests/support/submitter.h"

namespace snodo::test {
namespace {

// Every host's folder goes on one small disk of the test's own.
Path UseSmallDisk(const TempFolder& folder) {
  if (mount("tmpfs", folder.path().c_str(), "tmpfs", 0, "size=2g") != 0)
    Must(FileError("mount", folder.path()));
  setenv("TMPDIR", folder.path().c_str(), 1);
  return folder.path();
}

void FillDisk(const Path& ballast) {
  const Fd file = Must(OpenFile(ballast, O_WRONLY | O_CREAT));
  off_t size = 0;
  for (off_t more = 256 * limits::kMiB; more >= 4096; more /= 2) {
    while (posix_fallocate(file.get(), size, more) == 0) size += more;
  }
}

// What a program holds, by name.
using Holdings = std::map<std::string, int>;

void CountProcess(const Node& node, const std::string& name, Holdings& held) {
  for (const std::string& pid : Must(ListFolder("/proc"))) {
    const Path process = Path("/proc") / pid;
    std::error_code gone;
    if (!equivalent(process / "exe", node.argv[0], gone)) continue;
    int kilobytes = 0;
    RE2::PartialMatch(Contents(process / "status"), R"(RssAnon:\s+(\d+))", &kilobytes);
    held[name + " MB"] = kilobytes / 1024;
    held[name + " descriptors"] = static_cast<int>(Must(ListFolder(process / "fd")).size());
    held[name + " threads"] = static_cast<int>(Must(ListFolder(process / "task")).size());
    return;
  }
  ADD_FAILURE() << "the " << name << " has ended";
}

class SoakTest : public ::testing::Test {
 protected:
  // Runs tasks for `time`, with each fault at least once, and lets them all land.
  void Work(Team& team, Submitter& submitter, absl::Duration time) {
    Node& worker = team.workers[0];
    const auto keep_busy = [&](absl::Duration span) {
      for (const absl::Time end = absl::Now() + span; absl::Now() < end && !HasFatalFailure();
           absl::SleepFor(absl::Milliseconds(200)))
        submitter.Step(INT_MAX);
    };
    const absl::Time end = absl::Now() + time;
    do {
      keep_busy(absl::Seconds(1));
      FillDisk(disk / "ballast");
      keep_busy(absl::Milliseconds(1000 + dice.Below(2000)));
      Must(RemoveTree(disk / "ballast"));
      // It may have given up for want of space.
      team.database.Kill();
      team.database.Start();
      keep_busy(absl::Seconds(2));
      worker.host.SetLink(false);
      keep_busy(absl::Milliseconds(500 + dice.Below(3000)));
      worker.host.SetLink(true);
      keep_busy(std::min(time / 8, absl::Seconds(20)));
    } while (absl::Now() < end && !HasFatalFailure());
    WaitUntil(
        "every task has landed",
        [&] {
          submitter.Step(0);
          return submitter.landed() == submitter.submitted() || HasFatalFailure();
        },
        absl::Minutes(3));
  }

  static Holdings Count(const Team& team) {
    // Idle threads and finished workspaces go a moment after their work.
    absl::SleepFor(absl::Seconds(2));
    Holdings held;
    CountProcess(team.controllers[0], "controller", held);
    CountProcess(team.workers[0], "worker", held);
    for (const auto& entry : std::filesystem::recursive_directory_iterator(
             team.workers[0].host.machine.root() / "data"))
      if (entry.path().filename() == "check.sh") ++held["checkouts"];
    held["workspaces"] =
        static_cast<int>(
            Must(ListFolder(team.workers[0].host.machine.root() / "data/scratch")).size()) -
        held["checkouts"];
    return held;
  }

  Path disk;
  Dice dice;
};

TEST_F(SoakTest, NothingGrowsOrIsLostThroughFullDisksRestartsAndCuts) {
  if (!EnterSwitchedNetwork()) return;
  absl::Duration time;
  ASSERT_TRUE(absl::ParseDuration(GetEnv("SNODO_SOAK_TIME"), &time)) << "give a time such as 30m";
  const TempFolder folder = NewFolder();
  disk = UseSmallDisk(folder);
  ModelServer models;
  models.Script([calls = std::make_shared<std::atomic<int>>()](const ModelCall& call) {
    return ++*calls % 7 == 0 ? ModelAnswer{.flaw = ModelAnswer::Flaw::kDropsConnection}
                             : Agreeable(call);
  });
  Team team(1, {"--lease", "2s"});
  team.UseModels(models);
  team.AddWorker();
  team.admin().Govern(
      {.execution = "delivery: merge_queue, max_retries: 10",
       .validators = {"{validator_id: judge, validator_type: llm, criteria: [c]}"}});
  team.Share();
  Submitter submitter(team, team.Add("ana").token,
                      {"environment_error", "validator_error", "unmerged"});

  ASSERT_NO_FATAL_FAILURE(Work(team, submitter, time / 6));
  const Holdings warm = Count(team);
  ASSERT_NO_FATAL_FAILURE(Work(team, submitter, time * 5 / 6));

  for (const auto& [name, count] : Count(team)) {
    std::cout << name << ": " << warm.at(name) << " after a sixth, " << count << " at the end\n";
    // Pools and caches that are still filling get a little room.
    EXPECT_LE(count, warm.at(name) * 5 / 4 + (name == "workspaces" ? 2 : 20)) << name;
  }
  std::cout << submitter.landed() << " tasks, " << submitter.retried() << " retried\n";
  submitter.ExpectEachLandedOnce();
}

}  // namespace
}  // namespace snodo::test
