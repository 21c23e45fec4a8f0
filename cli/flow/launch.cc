#include "cli/flow/launch.h"

#include "cli/checkout/transfer.h"
#include "cli/local/layout.h"
#include "cli/shell/terminal.h"
#include "common/config/toolchains.h"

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
  ABSL_RETURN_IF_ERROR(UploadCommit(open.client, open.project.id, repository, head.commit, [] {
    PrintError("Sending the repository to the controller (once)");
  }));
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

}  // namespace snodo
