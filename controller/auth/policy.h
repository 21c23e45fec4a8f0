// Who may call which method of a team server. A method that is not listed is closed to everyone.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "controller/auth/caller.h"

namespace snodo {

enum class Audience {
  // With or without a token.
  kAnyone,
  kAnyPrincipal,
  // A person or agent. The method shows or changes only what their projects hold.
  kAnyUser,
  // These need that access to the call's project.
  kViewer,
  kMember,
  kMemberInPerson,
  kProjectAdmin,
  kProjectOrServerAdmin,
  kServerAdmin,
  kWorker,
  // A worker that holds the lease which the call names.
  kLeaseHolder,
  // Also a worker that holds a lease in the project.
  kViewerOrItsWorker,
  kMemberOrItsWorker,
};

std::optional<Audience> AudienceOf(std::string_view method);

// `works_there` says, of a worker, whether it holds the lease that the audience asks for.
absl::Status Authorize(const Caller& caller, Audience audience, const std::string& project_id,
                       bool works_there);

}  // namespace snodo
