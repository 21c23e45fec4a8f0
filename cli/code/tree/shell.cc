#include "cli/code/tree/shell.h"

#include "cli/code/settings/settings.h"
#include "common/base/text.h"
#include "common/config/coders.h"
#include "common/config/toolchains.h"

namespace snodo::code {
namespace {

// It lasts, so that package managers keep their caches.
Path HomeOf(const Place& place) { return place.store() / "home"; }

}  // namespace

absl::StatusOr<std::unique_ptr<Shell>> Shell::Start(const UserTree& tree, const Config& config,
                                                    const Path& aside) {
  ABSL_RETURN_IF_ERROR(MakeSnoFolder(HomeOf(tree.place())));
  ABSL_RETURN_IF_ERROR(MakeSnoFolder(aside));
  ABSL_ASSIGN_OR_RETURN(TempFolder scratch, TempFolder::Create(tree.place().store()));
  std::vector<Path> hidden = SignInPaths(config);
  hidden.insert(hidden.end(), {SnodoHome(), SnoHome()});
  std::unique_ptr<Shell> shell(
      new Shell(tree, std::move(scratch), DescribeSandbox(config, hidden), aside));
  ABSL_RETURN_IF_ERROR(shell->sandbox_->problem());
  return shell;
}

Shell::Shell(const UserTree& tree, TempFolder scratch, v1::SandboxSettings settings, Path aside)
    : tree_(tree),
      scratch_(std::move(scratch)),
      settings_(std::move(settings)),
      aside_(std::move(aside)),
      sandbox_(MakeBubblewrapSandbox(scratch_.path(), {})),
      registries_({*sandbox_, *sandbox_}, scratch_.path()) {}

std::vector<Mount> Shell::Mounts(const UserTree::Rules& rules) const {
  const Path& root = tree_.place().root;
  // Whether each is writable. Parents sort first, so what is nested wins.
  std::map<Path, bool> paths = {{root, true}};
  for (const Path& guarded : tree_.Guarded(rules)) {
    // Only what exists can be made read-only.
    if (!Exists(guarded)) MakeFolders(guarded).IgnoreError();
    paths[guarded] = false;
    // A mount cannot be renamed, so nothing can be moved aside for another to take its name.
    for (Path above = guarded.parent_path(); IsWithin(above, root); above = above.parent_path())
      paths.emplace(above, true);
  }
  std::vector<Mount> mounts = {{.target = kSandboxHome, .writable = HomeOf(tree_.place())},
                               {.target = kAside, .layers = {aside_}}};
  for (const auto& [path, writable] : paths)
    mounts.push_back(writable ? Mount{.target = path, .writable = path}
                              : Mount{.target = path, .layers = {path}});
  return mounts;
}

absl::StatusOr<v1::CommandRun> Shell::Run(SandboxCommand command, const Cancellation& cancellation,
                                          std::vector<std::string>& warnings) {
  ABSL_ASSIGN_OR_RETURN(const UserTree::Rules rules, tree_.FindRules());
  Proxy proxy([&] { return registries_.AllowedHosts(settings_, cancellation); });
  command.directory = tree_.place().folder();
  command.mounts = Mounts(rules);
  command.settings = settings_;
  command.proxy = &proxy;
  if (const Path programs = command.directory / ".venv/bin"; IsFolder(programs))
    command.program_folders.push_back(programs);
  absl::StatusOr<v1::CommandRun> run = sandbox_->Run(command, cancellation);
  std::ranges::move(tree_.SetAsideNewRules(rules), std::back_inserter(warnings));
  if (const std::set<std::string> refused = proxy.refused(); !refused.empty())
    warnings.push_back(absl::StrCat("the command was kept from ", ListPaths(refused),
                                    "; `sandbox.allowed_hosts` admits more"));
  return run;
}

}  // namespace snodo::code
