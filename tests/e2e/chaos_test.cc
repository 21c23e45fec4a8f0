// Tasks run while programs are killed and links are cut. SNODO_CHAOS_TASKS sets how many.
#include <absl/strings/numbers.h>

#include <iostream>

#include "tests/support/submitter.h"

namespace snodo::test {
namespace {

// Does one harm at a time, and mends it when its time is up.
class Vandal {
 public:
  // With `patient`, some cuts outlast the keep-alives of every connection.
  Vandal(Team& team, bool patient) : team_(team), patient_(patient) {}

  void Act() {
    if (absl::Now() < until_) return;
    if (mend_) {
      Mend();
      until_ = absl::Now() + absl::Milliseconds(300 + dice_.Below(2000));
      return;
    }
    // In turn, so that a short run has every kind too.
    const int kind = turn_++ % 6;
    Node& node = kind % 3 == 0   ? team_.controllers[dice_.Below(2)]
                 : kind % 3 == 1 ? team_.workers[dice_.Below(3)]
                                 : team_.database;
    const bool cuts = kind >= 3;
    cuts ? node.host.SetLink(false) : node.Kill();
    mend_ = [&node, cuts] { cuts ? node.host.SetLink(true) : node.Start(); };
    until_ = absl::Now() + absl::Milliseconds(cuts && patient_ && dice_.OneIn(5)
                                                  ? 20'000
                                                  : 100 + dice_.Below(cuts ? 3000 : 600));
  }

  void Mend() {
    if (mend_) std::exchange(mend_, nullptr)();
  }
  int harms() const { return turn_; }

 private:
  Team& team_;
  const bool patient_;
  Dice dice_;
  int turn_ = 0;
  absl::Time until_ = absl::Now() + absl::Milliseconds(500);
  std::function<void()> mend_;
};

TEST(ChaosTest, NoTaskIsLostOrLandsTwiceAndEveryChainVerifies) {
  if (!EnterSwitchedNetwork()) return;
  int total = 0;
  const bool long_form = absl::SimpleAtoi(GetEnv("SNODO_CHAOS_TASKS"), &total);
  if (!long_form) total = 40;
  Team team(2, {"--lease", "2s"});
  for (int i = 0; i < 3; ++i) team.AddWorker();
  team.admin().Govern({.execution = "delivery: merge_queue"});
  team.Share();
  Submitter submitter(team, team.Add("ana").token);
  Vandal vandal(team, long_form);

  const absl::Time start = absl::Now();
  for (absl::Time progress = start; submitter.landed() < total || vandal.harms() < 6;
       absl::SleepFor(absl::Milliseconds(30))) {
    const int before = submitter.landed();
    vandal.Act();
    ASSERT_NO_FATAL_FAILURE(submitter.Step(total));
    if (submitter.landed() > before) progress = absl::Now();
    ASSERT_LT(absl::Now() - progress, absl::Minutes(3)) << "stuck after " << before;
  }
  vandal.Mend();

  std::cout << total << " tasks, " << vandal.harms() << " kills and cuts, " << submitter.retried()
            << " retried, in " << absl::Now() - start << "\n";
  submitter.ExpectEachLandedOnce();
}

}  // namespace
}  // namespace snodo::test
