// Turns what a caller brings into what a task or plan runs under. The rules come from a protocol
// that the controller holds, never from the caller.
#pragma once

#include <set>
#include <string>

#include "controller/core/backend.h"
#include "snodo/v1/task_service.pb.h"

namespace snodo {

struct LaunchPurpose {
  std::string module;
  // For a hand-over: the mode that did the work.
  std::string from_mode;
  // Nothing will be delivered to the launch's branch.
  bool stays = false;
  // On a team server, as in RunRequest.
  bool judges_only = false;
  std::map<std::string, std::string> model_overrides;
  // The modules of a plan's tasks, whose validators need models too.
  std::set<std::string> other_modules;
  v1::CouncilLink council;
};

// Makes `request` fit to run, and returns its rules. Work for a remote starts from the tip that is
// fetched here, so that a caller's unpushed commits never ride along.
absl::StatusOr<v1::Rules> AdmitLaunch(Backend& backend, const Caller& caller, ProjectCode& code,
                                      const std::string& project_id, const LaunchPurpose& purpose,
                                      v1::Launch& request);

// On a team server. A deliberation counts as one of the caller's tasks.
absl::Status CheckRoomForWork(Backend& backend, const Caller& caller);

// For a request that has been admitted.
absl::StatusOr<input::Launch> PrepareLaunch(Backend& backend, ProjectCode& code,
                                            const std::string& project_id,
                                            const v1::Launch& request, v1::Rules rules);

// The commit's author. A person's address is the one that a team server knows them by.
absl::StatusOr<v1::Author> AuthorFor(const Caller& caller, v1::Author author);
void DropUnusableAuthors(v1::ImportSource& source);
// The same for a request that is repeated.
std::string NewTaskId(const std::string& project_id, const Caller& caller,
                      const std::string& request_id);

absl::Status CheckProjectId(const std::string& id);
absl::Status CheckRequestId(const std::string& id);

}  // namespace snodo
