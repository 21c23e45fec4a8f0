// A caller that repeats whatever went unanswered, and takes up a task that a fault has stopped.
#pragma once

#include <deque>
#include <set>

#include "tests/support/team.h"

namespace snodo::test {

// Each task adds one file, under a ScriptProtocol.
class Submitter {
 public:
  // A task that rests in any state but `landed` or one of `faults` fails the test.
  Submitter(Team& team, const std::string& token, Words faults = {"environment_error", "unmerged"});

  // Submits a task if fewer than `total` have been, and looks at one that is in flight.
  void Step(int total);
  // Checks the remote's branch and the audit chains.
  void ExpectEachLandedOnce() const;

  int submitted() const { return submitted_; }
  int landed() const { return landed_; }
  size_t retried() const { return taken_up_.size(); }

 private:
  const Client& NextClient() { return clients_[++calls_ % clients_.size()]; }
  void Submit();
  void TakeUp(const v1::Task& task);

  Team& team_;
  Words faults_;
  std::vector<Client> clients_;
  v1::Launch launch_;
  std::deque<std::string> in_flight_;
  std::set<std::string> taken_up_;
  int submitted_ = 0;
  int landed_ = 0;
  size_t calls_ = 0;
};

}  // namespace snodo::test
