// Answers a task's offer to a remote. Each way is safe to repeat at any point.
#pragma once

#include "common/audit/chain.h"
#include "common/base/cancellation.h"
#include "common/evidence/attestation.h"
#include "controller/code/project_code.h"
#include "controller/engine/input.h"
#include "controller/store/errand_queue.h"

namespace snodo {

// Returns Delivered or TipMoved. Errors are as RemoteRepository's.
absl::StatusOr<input::Any> DeliverToRemote(ProjectCode& code, const Errand& errand,
                                           const ChainHead& head, const Notes& notes,
                                           const Cancellation& stop);

}  // namespace snodo
