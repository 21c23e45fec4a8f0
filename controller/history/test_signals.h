// What the runs of a project's tests say about the command that runs them.
#pragma once

#include "controller/history/patterns.h"

namespace snodo {

class TestRuns {
 public:
  // Both must outlive this.
  TestRuns(const v1::Protocol& protocol, Patterns& patterns);

  // Takes a `verification_executed` event of a `quality` validator.
  void Add(const PastEvent& event);

 private:
  struct Run {
    bool passed = false;
    v1::Evidence evidence;
    bool reported = false;
  };

  void CheckStale(const PastEvent& event, const std::string& outcome);
  void CheckFlaky(const PastEvent& event, bool passed);
  void CheckBroad(const PastEvent& event, const std::string& outcome);

  const v1::Protocol& protocol_;
  Patterns& patterns_;
  // By command and tree.
  Recent<Run> last_runs_;
};

}  // namespace snodo
