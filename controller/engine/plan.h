// Decides what a running plan does next. Values in, values out: the caller does the move's git
// work, and stores the plan, its audit events and the input to one task in one transaction.
//
//   while (std::optional<PlanMove> move = NextMove(ReadPlan(), now)) Carry(*move);
#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <vector>

#include "common/audit/chain.h"
#include "snodo/v1/plan.pb.h"

namespace snodo {

struct PlanMove {
  enum class Action {
    kNone,
    // These change the integration branch.
    kMergeTarget,
    kAdoptHandWork,
    // These start a new task for `entry`.
    kSubmit,
    kJudgeWave,
    kJudgeHandWork,
    kDeliver,
    // These act on the task that `entry` has.
    kRetry,
    kRedeliver,
    kCancel,
    kAbandon,
  };

  void Emit(const std::string& type, const Json& fields);
  void Say(v1::Severity severity, std::string text);

  absl::Time now;
  v1::Plan plan;
  std::vector<AuditEvent> events;
  Action action = Action::kNone;
  // To be stored, if the entry's task is still as `plan` has it.
  std::optional<v1::PlanEntry> entry;
};

// Nothing while the plan waits, or once its run is over.
std::optional<PlanMove> NextMove(v1::Plan plan, absl::Time now);

// What to do instead of a move that could not be made.
PlanMove MoveInstead(v1::Plan plan, const PlanMove& refused, const std::string& reason);

// For an interactive run. Nothing if it is not asking about that entry.
std::optional<PlanMove> AnswerPlan(v1::Plan plan, const std::string& key, bool execute,
                                   absl::Time now);
std::optional<PlanMove> CancelPlan(v1::Plan plan, const std::string& person, absl::Time now);

// The entry whose task judged the current wave as a whole.
std::string WaveEntryKey(const v1::Plan& plan);

}  // namespace snodo
