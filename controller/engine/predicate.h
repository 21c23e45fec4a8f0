// What an attestation says of a change that has passed the gate. docs/evidence.md lists the fields.
#pragma once

#include "controller/engine/engine.h"

namespace snodo {

// Whether the transition clears the task's commit to go on a branch.
bool EarnsAttestation(const v1::Task& before, const Transition& next);

// `head` is the end of the chain, with that transition's events in it. Notes are as public as the
// repository, so this holds no finding and no command's output.
Json GatePredicate(const v1::Task& task, const ChainHead& head);

}  // namespace snodo
