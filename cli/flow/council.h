// Starts and follows deliberations. Prints nothing but notices.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/flow/open_project.h"
#include "snodo/v1/council_service.grpc.pb.h"

namespace snodo {

using CouncilStub = v1::CouncilService::Stub;

// `request` has the problem or the advised task, the initiator and the participants' names. A
// problem is put with the checkout's last commit.
absl::StatusOr<v1::Deliberation> StartDeliberation(const ConnectedProject& open,
                                                   v1::StartDeliberationRequest request);
absl::StatusOr<v1::Deliberation> GetDeliberation(const ConnectedProject& open,
                                                 const std::string& id);
absl::StatusOr<v1::Deliberation> ResumeDeliberation(const ConnectedProject& open,
                                                    const v1::Deliberation& deliberation);
absl::StatusOr<v1::Deliberation> CancelDeliberation(const ConnectedProject& open,
                                                    const std::string& id);

// Returns it once it has ended. `on_change` sees each revision. CANCELLED on Ctrl-C.
absl::StatusOr<v1::Deliberation> WatchDeliberation(
    const ConnectedProject& open, const std::string& id,
    const std::function<void(const v1::Deliberation&)>& on_change = nullptr);

// Submits its decision as a task in the current mode, or returns the task that it has.
absl::StatusOr<v1::Task> ImplementDecision(const GovernedProject& open,
                                           const v1::Deliberation& deliberation);

}  // namespace snodo
