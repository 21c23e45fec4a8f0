#include "controller/core/team_run.h"

#include <absl/strings/escaping.h>
#include <re2/re2.h>

#include "common/base/process.h"
#include "common/base/text.h"
#include "common/config/code_hosts.h"
#include "common/protocol/roles.h"
#include "common/protocol/rules.h"
#include "common/task/task.h"

namespace snodo {
namespace {

absl::StatusOr<v1::Remote> ProjectRemote(Backend& backend, const std::string& project_id,
                                         const std::string& name, v1::RemoteAccess& access) {
  ABSL_ASSIGN_OR_RETURN(const Config config, backend.team.ReadSettings());
  ABSL_ASSIGN_OR_RETURN(const ProjectRecord project, backend.projects.Read(project_id));
  return TeamRemote(config, project, name, access);
}

}  // namespace

absl::Status CheckModel(const Config& config, const std::string& model) {
  const std::vector<std::string> allowed = config.List("server.allowed_models");
  if (model.empty() || std::ranges::contains(allowed, model)) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      "this server does not let its callers choose the model `", FirstLine(model, 100), "`; ",
      allowed.empty() ? "an administrator lists those that they may in `server.allowed_models`"
                      : "it allows " + ListPaths(allowed)));
}

absl::StatusOr<v1::RunSettings> TeamSettings(const Config& config, const RunRequest& run,
                                             v1::Credentials& credentials) {
  ABSL_RETURN_IF_ERROR(CheckModel(config, run.options.model()));
  for (const auto& [scope, model] : run.model_overrides)
    ABSL_RETURN_IF_ERROR(CheckModel(config, model));
  const std::string& coder = run.options.coder();
  if (!coder.empty() && coder != "mock" && coder != run.rules.mode().coder())
    return absl::PermissionDeniedError(
        "on a team server the protocol chooses the coder; leave out --coder");
  RunRequest served = run;
  served.on_server = true;
  absl::StatusOr<v1::RunSettings> settings = ChooseRunSettings(config, served, credentials);
  if (!settings.ok())
    return Annotate(
        settings.status(),
        "on the server, whose settings an administrator changes with `snodo admin config`");
  *settings->mutable_sandbox() = TeamSandbox(config);
  return settings;
}

v1::SandboxSettings TeamSandbox(const Config& config) {
  v1::SandboxSettings sandbox;
  sandbox.set_worker_toolchains(true);
  for (const std::string& host : config.List("sandbox.allowed_hosts"))
    sandbox.add_allowed_hosts(host);
  sandbox.set_memory_megabytes(config.Int("sandbox.memory_mb"));
  sandbox.set_max_processes(config.Int("sandbox.max_processes"));
  if (config.Has("sandbox.image")) sandbox.set_image(config.Text("sandbox.image"));
  return sandbox;
}

absl::StatusOr<v1::Remote> TeamRemote(const Config& config, const ProjectRecord& project,
                                      const std::string& name, v1::RemoteAccess& access) {
  access.Clear();
  ABSL_ASSIGN_OR_RETURN(v1::Remote remote,
                        DescribeRemote(config, name, project.remote_url, access));
  static const RE2 kWanted(
      "(?i)(PATH|HOME|SSH_AUTH_SOCK|SSL_CERT_FILE|GIT_SSL_CAINFO|\\w+_PROXY)=");
  for (const std::string& variable : CurrentEnvironment()) {
    if (std::string_view rest = variable; RE2::Consume(&rest, kWanted))
      access.add_environment(variable);
  }
  if (!GetEnv("SSL_CERT_FILE").empty())
    access.add_git_config("http.sslCAInfo=" + GetEnv("SSL_CERT_FILE"));
  if (!access.token().empty() && remote.url().starts_with("https://")) {
    // After a redirect, git would send the header to the new host too.
    access.add_git_config("http.followRedirects=false");
    access.add_git_config(
        "http.extraHeader=Authorization: Basic " +
        absl::Base64Escape(
            (remote.host_kind() == v1::CODE_HOST_KIND_GITLAB ? "oauth2:" : "x-access-token:") +
            access.token()));
  }
  if (const std::string host = CodeHostOf(config, remote.url()); !host.empty()) {
    access.set_ssh_key(config.Text("code_hosts." + host + ".ssh_key"));
    access.set_known_hosts(config.Text("code_hosts." + host + ".known_hosts"));
  }
  return remote;
}

absl::StatusOr<std::unique_ptr<CodeHost>> ReachCodeHost(Backend& backend,
                                                        const std::string& project_id,
                                                        v1::Remote remote,
                                                        v1::RemoteAccess access) {
  if (backend.gate.team()) {
    ABSL_ASSIGN_OR_RETURN(remote, ProjectRemote(backend, project_id, "", access));
  }
  return CodeHost::Create(remote, access, backend.cutting_off);
}

absl::Status AddTeamAccess(Backend& backend, const v1::Task& task, v1::Credentials& credentials) {
  credentials.clear_remote();
  if (!task.checkout().has_remote()) return absl::OkStatus();
  const v1::Remote& wanted = task.checkout().remote();
  ABSL_ASSIGN_OR_RETURN(
      const v1::Remote remote,
      ProjectRemote(backend, task.project_id(), wanted.name(), *credentials.mutable_remote()));
  return CheckSameRemote(remote, wanted, task.id());
}

absl::Status RenewTeamAccess(Backend& backend, const std::string& project_id,
                             const v1::Checkout& checkout, v1::RemoteAccess& access) {
  if (!backend.gate.team() || !checkout.has_remote()) return absl::OkStatus();
  const v1::Remote& wanted = checkout.remote();
  ABSL_ASSIGN_OR_RETURN(const v1::Remote remote,
                        ProjectRemote(backend, project_id, wanted.name(), access));
  if (CheckSameRemote(remote, wanted, "").ok()) return absl::OkStatus();
  return FailedPrecondition("this was begun for ", wanted.url(),
                            ", and the project's remote or code host has changed; start it afresh");
}

absl::Status AdmitTeamDecision(Backend& backend, const Caller& caller, const v1::Task& task,
                               input::Decide& decide, v1::Credentials& credentials) {
  decide.settings.Clear();
  credentials.Clear();
  const bool proceeds = decide.ruling == v1::RULING_PROCEED;
  // Anyone may turn their own work down.
  if (!proceeds && std::ranges::contains(task.contributors(), caller.name()))
    return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const Protocols::Current current,
                        backend.protocols.FindCurrent(task.project_id()));
  std::string deciding_mode = ModeInEffect(*current.protocol, task.rules().mode().id());
  for (const v1::Mode& mode : current.protocol->modes()) {
    if (std::ranges::contains(mode.tools(), "approve")) deciding_mode = mode.id();
  }
  ABSL_RETURN_IF_ERROR(CheckMode(caller, task.project_id(), *current.protocol, deciding_mode));
  if (!proceeds) return absl::OkStatus();

  RunRequest run{
      CurrentRules(task),
      task.settings().options(),
      {task.model_overrides().begin(), task.model_overrides().end()},
      /*judges_only=*/task.has_handoff_rules() || task.has_imported() || task.has_inquiry()};
  run.council = task.council();
  for (const v1::PendingDecision& question : task.pending_decisions()) {
    if (!question.scope().empty())
      run.model_overrides[question.scope()] = question.proposed_model();
  }
  ABSL_ASSIGN_OR_RETURN(const Config config, backend.team.ReadSettings());
  ABSL_ASSIGN_OR_RETURN(decide.settings, TeamSettings(config, run, credentials));
  return AddTeamAccess(backend, task, credentials);
}

absl::Status CheckMode(const Caller& caller, const std::string& project_id,
                       const v1::Protocol& protocol, const std::string& mode_id) {
  if (!caller.team) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const v1::Rules rules, ResolveRules(protocol, mode_id, ""));
  const auto& roles = caller.GrantOn(project_id).roles();
  return CheckRoles(protocol, rules.mode(), std::vector<std::string>(roles.begin(), roles.end()));
}

absl::Status CheckOwner(const Caller& caller, const std::string& project_id,
                        const std::vector<std::string>& owners) {
  if (std::ranges::contains(owners, caller.name()) || caller.Has(v1::ACCESS_ADMIN, project_id))
    return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("that is for ",
                                                  owners.empty() ? "its submitter" : owners.front(),
                                                  ", or an administrator of the project, to do"));
}

}  // namespace snodo
