#include "cli/flow/open_project.h"

#include "cli/local/stack.h"
#include "cli/record/log_mirror.h"
#include "cli/record/settle.h"
#include "cli/shell/command.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/protocol/load.h"

namespace snodo {

namespace {

// Before the command can add an event.
absl::Status TakeUpRecord(const Project& project, const Client& client) {
  SettleAtExit({client, project.id}, project);
  return client.team() ? absl::OkStatus() : ImportLogFile(project, client);
}

}  // namespace

Path UserConfigPath() { return SnodoHome() / "config.yml"; }

absl::StatusOr<Config> LoadUserConfig() {
  ABSL_ASSIGN_OR_RETURN(Config config, Config::Load(UserConfigPath()));
  if (!config.warnings().empty()) PrintError(config.warnings());
  return config;
}

absl::StatusOr<ConnectedProject> ConnectedProject::Open() {
  ABSL_ASSIGN_OR_RETURN(Project project, Project::Find());
  ABSL_ASSIGN_OR_RETURN(Client client, Connect());
  ABSL_RETURN_IF_ERROR(TakeUpRecord(project, client));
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
  absl::StatusOr<ProtocolFile> file =
      ProtocolFile::Load(protocol_path.empty() ? project.protocol_path() : Path(protocol_path));
  ABSL_ASSIGN_OR_RETURN(GovernedProject open, Open(std::move(project), std::move(file)));
  if (open.client.team() && !protocol_path.empty())
    return UsageError(
        "a team server uses the protocol that was applied to it, so leave out --protocol");
  return open;
}

absl::StatusOr<GovernedProject> GovernedProject::Open(Project project,
                                                      absl::StatusOr<ProtocolFile> file) {
  if (!file.ok() && !ChooseServer().value_or(std::nullopt)) return file.status();
  ABSL_ASSIGN_OR_RETURN(Client client, Connect());
  ABSL_RETURN_IF_ERROR(TakeUpRecord(project, client));
  v1::OpenProjectRequest request;
  request.set_project_id(project.id);
  if (!client.team()) {
    ABSL_RETURN_IF_ERROR(file.status());

    request.set_display_name(ToUtf8(project.root.filename().native()));
    request.set_protocol_source(file->source);
  }
  absl::StatusOr<v1::OpenProjectResponse> state = client.Call(&ProjectStub::OpenProject, request);
  if (!state.ok()) return client.team() ? Annotate(state.status(), project.id) : state.status();
  if (client.team()) {
    const bool differs = file.ok() && ProtocolHash(file->protocol) != state->protocol_hash();
    file = ProtocolFile::Parse(state->protocol_source(), "the server's protocol");
    ABSL_RETURN_IF_ERROR(file.status());
    file->warnings = differs ? "Warning: the server's protocol applies, and this checkout's "
                               "differs; `snodo protocol diff` shows how"
                             : "";
  }
  return GovernedProject{
      {std::move(project), std::move(client)}, *std::move(file), *std::move(state)};
}

}  // namespace snodo
