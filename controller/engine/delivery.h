// Takes a passed change to its branch. At the front of its lane a task offers one commit, to the
// submitter's CLI or to a controller, which moves the branch only if it is still at that commit's
// parent. If it is not, the change is re-applied, checked again and offered anew. A task that is
// only pushed to its own branch needs no lane.
#pragma once

#include "controller/engine/draft.h"

namespace snodo {

void OnChangePassed(Draft& draft);
// Sends a change that has passed on its way, once it has its approvals.
void DeliverChange(Draft& draft);
void OnRetestPassed(Draft& draft);

absl::Status Handle(Draft& draft, const input::Land& input);
absl::Status Handle(Draft& draft, const input::LaneTurn& input);
absl::Status Handle(Draft& draft, const input::Delivered& input);
absl::Status Handle(Draft& draft, const input::DeliveryRefused& input);
absl::Status Handle(Draft& draft, const input::TipMoved& input);
absl::Status Handle(Draft& draft, const input::Redeliver& input);

// ABORTED unless the time to answer an offer has run out.
absl::Status LapseOffer(Draft& draft);

}  // namespace snodo
