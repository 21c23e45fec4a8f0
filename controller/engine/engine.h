// Decides what happens to a task. Values in, values out: the caller stores a whole Transition in
// one transaction, and workers see its steps only after that commits.
//
//   ABSL_ASSIGN_OR_RETURN(Transition next, Advance(task, input::Cancel{}, context));
#pragma once

#include <absl/time/time.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/audit/chain.h"
#include "controller/engine/input.h"
#include "controller/engine/signer.h"

namespace snodo {

// A verdict kept for later, before any cap.
struct Memo {
  // Memos are loaded by scope: a task's id, or `BlockerScope`.
  std::string scope;
  std::string key;
  v1::Verdict verdict;
  // A blocker that stands. Clearing the cache leaves it.
  bool standing = false;
};

// On a team server, what else is known of whoever made a request.
struct TeamMember {
  bool is_agent = false;
  // The person for whom an agent acts.
  std::string sponsor;
};

struct Context {
  absl::Time now;
  // Random, and new for each call.
  std::string nonce;
  const Signer& signer;
  // The person or agent who made the request; empty for workers and timers.
  std::string person;
  // By key: the memos in the scopes of the task and its validation, and in `BlockerScope`.
  std::map<std::string, v1::Verdict> memos;
  // If `NeedsWaves`: the project's latest waves, newest first.
  std::vector<v1::Wave> waves;
  // Absent on a laptop, where one person does everything.
  std::optional<TeamMember> member;
  // The task that `Submit.validation_id` names; empty if there is none.
  v1::Task validation;
};

struct SpentToken {
  std::string token_id;
  std::string step_id;
};

// Steps that have left `task.open_steps` are to be withdrawn.
struct Transition {
  v1::Task task;
  std::vector<AuditEvent> events;
  std::vector<v1::Step> steps;
  std::vector<v1::Progress> progress;
  // The transition must fail if one was spent before.
  std::vector<SpentToken> spent_tokens;
  std::vector<Memo> memos;
  std::optional<v1::Wave> wave;
  // For the coder of later tasks in this mode.
  std::string memory_note;
  // `Context.validation` with its token spent.
  std::optional<v1::Task> validation;
};

// `task` is empty for Submit. An error means that the input was refused and nothing changed.
absl::StatusOr<Transition> Advance(v1::Task task, const input::Any& input, const Context& context);

// These two say what to put in the Context.
std::string BlockerScope(const v1::Task& task, const input::Any& input);
bool NeedsWaves(const input::Any& input);

enum class LanePlace { kOutside, kWaiting, kFront };
LanePlace PlaceInLane(const v1::Task& task);

// Whether a controller is to act on the task's offer.
bool NeedsCourier(const v1::Task& task);

// The commit that a retry would continue from; empty if there is none.
const std::string& EarlierWork(const v1::Task& task);

}  // namespace snodo
