#include "cli/flow/launch.h"

#include "cli/checkout/notes.h"
#include "cli/checkout/remote.h"
#include "cli/checkout/transfer.h"
#include "cli/flow/notifications.h"
#include "cli/local/layout.h"
#include "cli/shell/terminal.h"
#include "common/config/code_hosts.h"
#include "common/config/coders.h"
#include "common/config/toolchains.h"
#include "common/container/engine.h"
#include "common/task/task.h"

namespace snodo {
namespace {

constexpr int kMaxCheckoutFolders = 100;

}  // namespace

absl::StatusOr<v1::SandboxSettings> ChooseSandbox(const Config& config, const Path& checkout,
                                                  bool in_container) {
  const Path home = SnodoHome();
  std::vector<Path> hidden = SignInPaths(config);
  hidden.insert(hidden.end(), {home, StackLayout(home).sockets});
  v1::SandboxSettings sandbox = DescribeSandbox(config, hidden);
  if (in_container) {
    sandbox.set_image(config.Text("sandbox.image"));
    ABSL_ASSIGN_OR_RETURN(const ContainerEngine engine, ContainerEngine::Find());
    ABSL_RETURN_IF_ERROR(engine.ImageId(sandbox.image()).status());
  }
  // Toolchains inside these two may be shown, but a mount from above must not show the rest.
  sandbox.add_private_paths(checkout.native());
  for (const std::string& name : ListFolder(checkout).value_or(std::vector<std::string>())) {
    if (sandbox.checkout_folders_size() < kMaxCheckoutFolders && !name.starts_with('.') &&
        IsFolder(checkout / name))
      sandbox.add_checkout_folders((checkout / name).native());
  }
  std::error_code unset;
  if (const Path user = std::filesystem::canonical(GetEnv("HOME"), unset); !unset)
    sandbox.add_private_paths(user.native());
  return sandbox;
}

absl::Status ChooseSettings(const RunRequest& run, const Path& checkout, v1::RunSettings& settings,
                            v1::Credentials& credentials) {
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  ABSL_ASSIGN_OR_RETURN(settings, ChooseRunSettings(config, run, credentials));
  ABSL_ASSIGN_OR_RETURN(*settings.mutable_sandbox(),
                        ChooseSandbox(config, checkout, run.in_container));
  return absl::OkStatus();
}

absl::StatusOr<v1::Launch> PrepareLaunch(const GovernedProject& open, const RunRequest& run) {
  ABSL_ASSIGN_OR_RETURN(UserRepository::Head head, UserRepository(open.project.root).ReadHead());
  return PrepareLaunch(open, run, std::move(head));
}

absl::StatusOr<v1::Launch> PrepareLaunch(const GovernedProject& open, const RunRequest& run,
                                         UserRepository::Head head) {
  if (!open.file.warnings.empty()) PrintError(open.file.warnings);
  const UserRepository repository(open.project.root);
  v1::Launch launch;
  const bool team = open.client.team();
  if (team) {
    *launch.mutable_settings()->mutable_options() = run.options;
  } else {
    ABSL_RETURN_IF_ERROR(ChooseSettings(run, head.checkout.path(), *launch.mutable_settings(),
                                        *launch.mutable_credentials()));
  }
  AddNotifications(open.client, *launch.mutable_credentials());
  const bool mock =
      (run.options.coder().empty() ? run.rules.mode().coder() : run.options.coder()) == "mock" &&
      !run.judges_only;
  const bool remote = UsesRemote(run.rules.execution().delivery(), team) && !mock;
  const std::string& name = run.rules.execution().delivery_remote();
  if (remote) {
    head = OnRemote(repository, name, std::move(head));
    // Another command may be doing the same.
    ConfigureNotesFetching(repository).IgnoreError();
  }
  if (remote && !team) {
    ABSL_ASSIGN_OR_RETURN(*head.checkout.mutable_remote(),
                          ReachRemote(open, name, *launch.mutable_credentials()->mutable_remote()));
  }
  // A team server fetches from the remote faster than we could upload.
  if (!head.commit.empty() && !(remote && team)) {
    ABSL_RETURN_IF_ERROR(UploadCommit(open.client, open.project.id, repository, head.commit, [] {
      PrintError("Sending the repository to the controller (once)");
    }));
  }
  launch.set_protocol_hash(open.state.protocol_hash());
  launch.set_mode(run.rules.mode().id());
  *launch.mutable_checkout() = std::move(head.checkout);
  launch.set_tip(head.commit);
  return launch;
}

RunRequest Continuing(const v1::Task& task, const v1::Rules& rules) {
  return {.rules = rules,
          .options = task.settings().options(),
          .model_overrides = {task.model_overrides().begin(), task.model_overrides().end()},
          .in_container = !task.settings().sandbox().image().empty(),
          .council = task.council()};
}

absl::StatusOr<v1::Remote> ReachRemote(const ConnectedProject& open, const std::string& name,
                                       v1::RemoteAccess& access) {
  ABSL_ASSIGN_OR_RETURN(const Config config, Config::Load(UserConfigPath()));
  return ReadRemote(UserRepository(open.project.root), config, name, access);
}

absl::Status AddRemoteAccess(const ConnectedProject& open, const v1::Task& task,
                             v1::Credentials& credentials) {
  if (!task.checkout().has_remote() || open.client.team()) return absl::OkStatus();
  const v1::Remote& wanted = task.checkout().remote();
  ABSL_ASSIGN_OR_RETURN(const v1::Remote remote,
                        ReachRemote(open, wanted.name(), *credentials.mutable_remote()));
  return CheckSameRemote(remote, wanted, task.id());
}

absl::StatusOr<v1::GetChangeRequestResponse> ReadChangeRequest(const ConnectedProject& open,
                                                               const std::string& remote,
                                                               int number, bool in_full) {
  v1::GetChangeRequestRequest request;
  request.set_project_id(open.project.id);
  if (!open.client.team()) {
    ABSL_ASSIGN_OR_RETURN(*request.mutable_remote(),
                          ReachRemote(open, remote, *request.mutable_access()));
  }
  request.set_number(number);
  request.set_in_full(in_full);
  return open.client.Call(&TaskStub::GetChangeRequest, request);
}

void ApplyFlags(const Args& args, RunRequest& run) {
  if (args.Has("--sandbox")) run.in_container = args.Text("--sandbox") == "docker";
  v1::RunOptions& options = run.options;
  options.set_model(args.Text("--model", options.model()));
  options.set_coder(
      args.Has("--mock") ? "mock" : absl::AsciiStrToLower(args.Text("--coder", options.coder())));
}

}  // namespace snodo
