#include "cli/flow/open_project.h"

#include "cli/local/stack.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"

namespace snodo {

Path UserConfigPath() { return SnodoHome() / "config.yml"; }

absl::StatusOr<Config> LoadUserConfig() {
  ABSL_ASSIGN_OR_RETURN(Config config, Config::Load(UserConfigPath()));
  if (!config.warnings().empty()) PrintError(config.warnings());
  return config;
}

absl::StatusOr<ConnectedProject> ConnectedProject::Open() {
  ABSL_ASSIGN_OR_RETURN(Project project, Project::Find());
  ABSL_ASSIGN_OR_RETURN(Client client, Connect());
  return ConnectedProject{std::move(project), std::move(client)};
}

absl::StatusOr<v1::Task> ConnectedProject::GetTask(const std::string& task_or_job_id) const {
  v1::GetTaskRequest request;
  request.set_id(task_or_job_id);
  ABSL_ASSIGN_OR_RETURN(v1::GetTaskResponse response, client.Call(&TaskStub::GetTask, request));
  if (response.task().project_id() == project.id) return std::move(*response.mutable_task());
  return NotFound(task_or_job_id, " belongs to another project; run this in ",
                  response.task().checkout().path());
}

absl::StatusOr<GovernedProject> GovernedProject::Open(const std::string& protocol_path) {
  ABSL_ASSIGN_OR_RETURN(Project project, Project::Find());
  const Path path = protocol_path.empty() ? project.protocol_path() : Path(protocol_path);
  return Open(std::move(project), path);
}

absl::StatusOr<GovernedProject> GovernedProject::Open(Project project, const Path& protocol_path) {
  ABSL_ASSIGN_OR_RETURN(ProtocolFile file, ProtocolFile::Load(protocol_path));
  return Open(std::move(project), std::move(file));
}

absl::StatusOr<GovernedProject> GovernedProject::Open(Project project, ProtocolFile file) {
  ABSL_ASSIGN_OR_RETURN(Client client, Connect());
  v1::OpenProjectRequest request;
  request.set_project_id(project.id);
  request.set_display_name(ToUtf8(project.root.filename().native()));
  request.set_protocol_source(file.source);
  ABSL_ASSIGN_OR_RETURN(v1::OpenProjectResponse state,
                        client.Call(&ProjectStub::OpenProject, request));
  return GovernedProject{
      {std::move(project), std::move(client)}, std::move(file), std::move(state)};
}

}  // namespace snodo
