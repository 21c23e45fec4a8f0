// Finds where a project's history suggests that its protocol, and not its tasks, is at fault.
// No I/O, and bounded memory. docs/growing.md defines each signal.
#pragma once

#include <string>

#include "controller/history/patterns.h"
#include "controller/history/test_signals.h"

namespace snodo {

class SignalFinder {
 public:
  // `protocol` is the project's current one, and must outlive this.
  explicit SignalFinder(const v1::Protocol& protocol);

  void Add(const PastEvent& event);
  // Leaves out the count of events, and the validators' model calls.
  v1::SignalReport Report() const;

 private:
  void AddVerdict(const PastEvent& event, const v1::Verdict& verdict);
  void AddBlocker(const PastEvent& event, const v1::Verdict& verdict);
  void AddRefusal(const PastEvent& event, const std::string& rule, const Json& detail);
  void AddRuling(const PastEvent& event);
  void CheckOwner(const PastEvent& event, const v1::Verdict& verdict);
  void CheckModule(const PastEvent& event);
  bool IsQuality(const std::string& validator_id) const;

  const v1::Protocol& protocol_;
  Patterns patterns_;
  TestRuns test_runs_;
  Recent<v1::ValidatorRecord> validators_;
};

}  // namespace snodo
