// Decides what happens to a recon, as engine.h does for a task.
#pragma once

#include <absl/time/time.h>

#include <string>
#include <variant>
#include <vector>

#include "common/audit/chain.h"
#include "controller/engine/input.h"
#include "snodo/v1/recon.pb.h"

namespace snodo {

namespace input {

struct StartRecon {
  // Its id, project, submitter, query, paths and commit.
  v1::Recon recon;
  v1::ReconSettings settings;
  // The project's, for its budget and worker labels.
  v1::Execution execution;
};

using ForRecon = std::variant<StartRecon, StepFinished, Tick>;

}  // namespace input

// A recon that has ended wants none of its steps any more.
struct ReconTransition {
  v1::Recon recon;
  std::vector<AuditEvent> events;
  std::vector<v1::Step> steps;
};

// `recon` is empty for StartRecon. An error means that nothing changed.
absl::StatusOr<ReconTransition> AdvanceRecon(v1::Recon recon, const input::ForRecon& input,
                                             absl::Time now);

}  // namespace snodo
