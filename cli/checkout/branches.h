// The only changes that snodo makes to the user's repository.
#pragma once

#include <string>

#include "cli/checkout/repository.h"
#include "common/client/client.h"

namespace snodo {

// Fast-forwards the task's target branch, and its files, to the commit on offer, and returns what
// to tell the controller. It overwrites no uncommitted work. Safe to repeat. `noted` says whether
// the commit's attestation was written, which does not hold up the landing.
absl::StatusOr<v1::ReportDeliveryRequest> TakeOffer(const Client& client, const v1::Task& task,
                                                    absl::Status& noted);

// Points the task's own branch at its change. A branch that holds someone's own commits, or is
// checked out, is left alone, and the error says so.
absl::Status UpdateTaskBranch(const Client& client, const UserRepository& repository,
                              const v1::Task& task);

// On the same terms. Returns whether there was one.
absl::StatusOr<bool> DeleteTaskBranch(const UserRepository& repository, const v1::Task& task);

}  // namespace snodo
