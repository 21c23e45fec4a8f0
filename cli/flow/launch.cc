#include "cli/flow/launch.h"

#include "cli/checkout/remote.h"
#include "cli/checkout/transfer.h"
#include "cli/local/layout.h"
#include "cli/shell/terminal.h"
#include "common/config/toolchains.h"
#include "common/task/task.h"

namespace snodo {
namespace {

constexpr int kMaxCheckoutFolders = 100;

}  // namespace

absl::Status ChooseSettings(const RunRequest& run, const Path& checkout, v1::RunSettings& settings,
                            v1::Credentials& credentials) {
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  ABSL_ASSIGN_OR_RETURN(settings, ChooseRunSettings(config, run, credentials));
  const Path home = SnodoHome();
  *settings.mutable_sandbox() = DescribeSandbox(config, {home, StackLayout(home).sockets});
  // Toolchains inside these two may be shown, but a mount from above must not show the rest.
  settings.mutable_sandbox()->add_private_paths(checkout.native());
  for (const std::string& name : ListFolder(checkout).value_or(std::vector<std::string>())) {
    if (settings.sandbox().checkout_folders_size() < kMaxCheckoutFolders &&
        !name.starts_with('.') && IsFolder(checkout / name))
      settings.mutable_sandbox()->add_checkout_folders((checkout / name).native());
  }
  std::error_code unset;
  if (const Path user = std::filesystem::canonical(GetEnv("HOME"), unset); !unset)
    settings.mutable_sandbox()->add_private_paths(user.native());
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
  ABSL_RETURN_IF_ERROR(ChooseSettings(run, head.checkout.path(), *launch.mutable_settings(),
                                      *launch.mutable_credentials()));
  if (NeedsRemote(run.rules.execution().delivery()) &&
      launch.settings().coder_kind() != v1::CODER_KIND_MOCK) {
    const std::string& name = run.rules.execution().delivery_remote();
    head = OnRemote(repository, name, std::move(head));
    ABSL_ASSIGN_OR_RETURN(*head.checkout.mutable_remote(),
                          ReachRemote(open, name, *launch.mutable_credentials()->mutable_remote()));
  }
  if (!head.commit.empty()) {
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
          .model_overrides = {task.model_overrides().begin(), task.model_overrides().end()}};
}

absl::StatusOr<v1::Remote> ReachRemote(const ConnectedProject& open, const std::string& name,
                                       v1::RemoteAccess& access) {
  ABSL_ASSIGN_OR_RETURN(const Config config, Config::Load(UserConfigPath()));
  return ReadRemote(UserRepository(open.project.root), config, name, access);
}

absl::Status AddRemoteAccess(const ConnectedProject& open, const v1::Task& task,
                             v1::Credentials& credentials) {
  if (!task.checkout().has_remote()) return absl::OkStatus();
  const v1::Remote& wanted = task.checkout().remote();
  ABSL_ASSIGN_OR_RETURN(const v1::Remote remote,
                        ReachRemote(open, wanted.name(), *credentials.mutable_remote()));
  if (remote.url() == wanted.url() &&
      (wanted.api_url().empty() || remote.api_url() == wanted.api_url()))
    return absl::OkStatus();
  return FailedPrecondition("the task is for ", wanted.url(), ", and the remote `", wanted.name(),
                            "` or its code host has changed; redo it with `snodo run --retry ",
                            task.id(), " --fresh-start`");
}

absl::StatusOr<v1::GetChangeRequestResponse> ReadChangeRequest(const ConnectedProject& open,
                                                               const std::string& remote,
                                                               int number, bool in_full) {
  v1::GetChangeRequestRequest request;
  request.set_project_id(open.project.id);
  ABSL_ASSIGN_OR_RETURN(*request.mutable_remote(),
                        ReachRemote(open, remote, *request.mutable_access()));
  request.set_number(number);
  request.set_in_full(in_full);
  return open.client.Call(&TaskStub::GetChangeRequest, request);
}

void ApplyFlags(const Args& args, v1::RunOptions& options) {
  options.set_model(args.Text("--model", options.model()));
  options.set_coder(
      args.Has("--mock") ? "mock" : absl::AsciiStrToLower(args.Text("--coder", options.coder())));
}

}  // namespace snodo
