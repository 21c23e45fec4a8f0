// Checks the design's promises after each input to the engine. It keeps its own record of what
// workers and people have said, and trusts none of the engine's verdicts or tallies.
#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>

#include "controller/engine/engine.h"

namespace snodo::test {

struct BrokenPromise : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// For the tasks of one project, under one protocol.
class Promises {
 public:
  // `step` is the one that `input` finishes, or null. Throws BrokenPromise.
  void Check(const v1::Task& before, const input::Any& input, const v1::Step* step,
             const Transition& after);

 private:
  void Witness(const v1::Task& before, const input::Any& input, const v1::Step* step);
  void WitnessResult(const v1::Task& task, const v1::Validator& validator, const v1::Step& step,
                     const v1::StepResult& result);
  void CheckRoundPassed(const v1::Task& task, const v1::Rules& rules, v1::Stage stage) const;
  void CheckSteps(const Transition& after);
  void CheckRecord(const v1::Task& before, const Transition& after);

  // By task, validator and what was judged: the mildest severity given, after its cap.
  std::map<std::string, v1::Severity> heard_;
  // By spec, validator and patch.
  std::set<std::string> blockers_;
  // Warns that a person let through, by task, validator and commit.
  std::set<std::string> approvals_;
  // What only a person can let through, keyed as `heard_` is.
  std::set<std::string> for_a_person_;
  std::set<std::string> tokens_;
  std::set<std::string> finished_steps_;
  std::set<std::string> landed_tasks_;
};

}  // namespace snodo::test
