// What most commands start with: the project, its protocol, and a controller that knows both.
#pragma once

#include <string>

#include "cli/checkout/project.h"
#include "common/base/digest.h"
#include "common/client/client.h"
#include "common/config/config.h"

namespace snodo {

// Prints its warnings.
absl::StatusOr<Config> LoadUserConfig();
Path UserConfigPath();

// For commands that need no protocol.
struct ConnectedProject {
  static absl::StatusOr<ConnectedProject> Open();

  // Refuses a task of another project.
  absl::StatusOr<v1::Task> GetTask(const std::string& task_or_job_id) const;

  Project project;
  Client client;
};

struct GovernedProject : ConnectedProject {
  // Loads the protocol at `protocol_path`, or the project's own, and has the controller adopt it. A
  // team server's own protocol takes the file's place, so there the file need not be usable.
  static absl::StatusOr<GovernedProject> Open(const std::string& protocol_path = "");

  static absl::StatusOr<GovernedProject> Open(Project project, absl::StatusOr<ProtocolFile> file);

  ProtocolFile file;
  v1::OpenProjectResponse state;
};

// A request that changes a task, with a new request id.
template <typename Request>
Request RequestFor(const v1::Task& task) {
  Request request;
  request.set_request_id(RandomHex(24));
  request.set_task_id(task.id());
  return request;
}

}  // namespace snodo
