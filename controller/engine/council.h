// Decides what happens to a deliberation, as engine.h does for a task.
#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/audit/chain.h"
#include "controller/engine/input.h"
#include "snodo/v1/council.pb.h"

namespace snodo {

namespace input {

// Has its id, project, submitter, initiator, problem, background, code, settings and execution.
struct Convene {
  v1::Deliberation deliberation;
  // Refuse it if nobody could implement its decision.
  bool to_implement = false;
};

struct Resume {
  v1::CouncilSettings settings;
  v1::Execution execution;
};

struct Implemented {
  std::string task_id;
};

using ForCouncil = std::variant<Convene, StepFinished, Resume, Cancel, Implemented, Tick>;

}  // namespace input

// Steps that have left `deliberation.open_steps` are to be withdrawn.
struct CouncilTransition {
  v1::Deliberation deliberation;
  std::vector<AuditEvent> events;
  std::vector<v1::Step> steps;
  // The deliberation's latest statement, with its exchanges, if it is new.
  std::optional<v1::Statement> statement;
};

// `deliberation` is empty for Convene. `person` made the request, if anyone did. An error means
// that nothing changed.
absl::StatusOr<CouncilTransition> AdvanceCouncil(v1::Deliberation deliberation,
                                                 const input::ForCouncil& input, absl::Time now,
                                                 const std::string& person = "");

}  // namespace snodo
