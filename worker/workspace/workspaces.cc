#include "worker/workspace/workspaces.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>

#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/task/task.h"

namespace snodo {
namespace {

constexpr absl::Duration kPreparationTime = absl::Minutes(30);
constexpr size_t kPreparationsKept = 16;
constexpr size_t kHashesKept = 100'000;

bool IsOnPath(const v1::SandboxSettings& sandbox, const std::string& program) {
  const std::string path = SandboxVariable(sandbox, "PATH");
  for (const std::string_view folder : absl::StrSplit(path, ':')) {
    if (Exists(Path(folder) / program)) return true;
  }
  return false;
}

// Removes the tree's own files from `folder`, so that none outlives its deletion by a later commit.
absl::Status RemoveTracked(const Repository& repository, const std::string& tree,
                           const Path& folder) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(folder));
  for (const std::string& name : names) {
    ABSL_ASSIGN_OR_RETURN(const TreeEntry entry, repository.Find(tree, name));
    std::error_code ignored;
    if (entry.is_tree() && is_directory(symlink_status(folder / name, ignored))) {
      ABSL_RETURN_IF_ERROR(RemoveTracked(repository, entry.id, folder / name));
      if (is_empty(folder / name, ignored)) ABSL_RETURN_IF_ERROR(RemoveTree(folder / name));
    } else if (entry.exists() || IsReservedName(name)) {
      ABSL_RETURN_IF_ERROR(RemoveTree(folder / name));
    }
  }
  return absl::OkStatus();
}

absl::Status PreparationFailure(const std::string& command, const v1::CommandRun& run,
                                const std::set<std::string>& refused) {
  std::string message =
      absl::StrCat("preparing with `", FirstLine(command, 120), "` ", DescribeEnding(run));
  if (!refused.empty()) {
    absl::StrAppend(&message, ". It was kept from reaching ", ListPaths(refused),
                    "; allow a host with `snodo config set sandbox.allowed_hosts HOST,...`");
  }
  return AsFault(v1::FAULT_KIND_PREPARATION,
                 FailedPrecondition(message, "\n", Tail(run.output_tail(), 2000)));
}

}  // namespace

Workspaces::Workspaces(const Sandbox& sandbox, const Path& cache_folder, const Path& scratch_folder)
    : sandbox_(sandbox),
      prepared_folder_(cache_folder / "prepared"),
      checkouts_(scratch_folder),
      registries_(sandbox, scratch_folder) {}

absl::StatusOr<Workspace> Workspaces::Open(Repository& repository,
                                           const v1::WorkspaceSettings& settings,
                                           const std::string& commit, StepContext& context,
                                           const std::string& dependencies_of) {
  ABSL_ASSIGN_OR_RETURN(
      auto prepared,
      Prepare(repository, settings, dependencies_of.empty() ? commit : dependencies_of, context));
  return Workspace::Open({sandbox_, checkouts_, repository, settings, commit, std::move(prepared)},
                         context);
}

// Remembered by folder, so that the cost follows the change.
absl::StatusOr<std::string> Workspaces::HashDependencyFiles(const Repository& repository,
                                                            const std::string& tree, size_t depth) {
  {
    const absl::MutexLock lock(mutex_);
    if (const auto known = dependency_hashes_.find(tree); known != dependency_hashes_.end())
      return known->second;
  }
  if (depth > limits::kNesting)
    return OverLimit("folders are nested more than ", limits::kNesting, " deep");
  ABSL_ASSIGN_OR_RETURN(const std::vector<TreeEntry> entries, repository.ReadTree(tree));
  std::string hash;
  for (const TreeEntry& entry : entries) {
    std::string part = !entry.is_tree() && IsDependencyFile(entry.name) ? entry.id : "";
    if (entry.is_tree()) {
      ABSL_ASSIGN_OR_RETURN(part, HashDependencyFiles(repository, entry.id, depth + 1));
    }
    if (!part.empty()) hash = HashFields({hash, entry.name, part});
  }
  const absl::MutexLock lock(mutex_);
  if (dependency_hashes_.size() >= kHashesKept) dependency_hashes_.clear();
  return dependency_hashes_[tree] = hash;
}

absl::StatusOr<std::optional<Workspaces::Recipe>> Workspaces::FindRecipe(
    const Repository& repository, const v1::WorkspaceSettings& settings,
    const std::string& commit) {
  ABSL_ASSIGN_OR_RETURN(const CommitInfo info, repository.ReadCommit(commit));
  const std::optional<Preparation> preparation = ChoosePreparation(
      settings.has_prepare_command() ? std::optional(settings.prepare_command()) : std::nullopt,
      repository.FilesIn(info.tree, settings.subdirectory()));
  // A guess that needs a program which the user does not have is a wrong guess.
  if (!preparation ||
      (!preparation->program.empty() && !IsOnPath(settings.sandbox(), preparation->program)))
    return std::nullopt;

  ABSL_ASSIGN_OR_RETURN(std::string files, HashDependencyFiles(repository, info.tree, 0));
  // A script or list that the command names counts too.
  for (std::string_view word :
       absl::StrSplit(preparation->command, absl::ByAnyChar(" \t\n;&|<>'\"="), absl::SkipEmpty())) {
    if (word.starts_with("./")) word.remove_prefix(2);
    const TreeEntry named =
        repository.Find(info.tree, JoinPath(settings.subdirectory(), word)).value_or(TreeEntry{});
    if (named.is_blob()) files += named.id;
  }
  return Recipe{
      preparation->command, info.tree,
      HashFields({repository.path().native(), settings.subdirectory(), preparation->command, files,
                  SandboxVariable(settings.sandbox(), "PATH")})};
}

absl::StatusOr<std::shared_ptr<const PreparedLayers>> Workspaces::Prepare(
    Repository& repository, const v1::WorkspaceSettings& settings, const std::string& commit,
    StepContext& context) {
  ABSL_ASSIGN_OR_RETURN(std::optional<Recipe> recipe, FindRecipe(repository, settings, commit));
  if (!recipe) return nullptr;
  ABSL_ASSIGN_OR_RETURN(const std::optional<Recipe> base,
                        FindRecipe(repository, settings, settings.base_commit()));
  const bool shared = base && base->key == recipe->key;
  const std::string name =
      (shared ? base->key : HashFields({recipe->key, recipe->tree})).substr(0, 32);
  const Path folder = prepared_folder_ / name;

  std::shared_ptr<const PreparedLayers> layers;
  {
    const absl::MutexLock lock(mutex_);
    while (building_.contains(name)) {
      if (context.cancellation.cancelled()) return absl::CancelledError();
      built_.WaitWithTimeout(&mutex_, absl::Milliseconds(100));
    }
    layers = in_use_[name].lock();
    if (!layers)
      in_use_[name] = layers =
          std::make_shared<PreparedLayers>(PreparedLayers{folder / "files", folder / "home"});
    // Sets the time by which the least recently used is found.
    if (utimensat(AT_FDCWD, folder.c_str(), nullptr, 0) == 0) return layers;
    building_.insert(name);
  }
  const absl::Status status =
      Build({sandbox_, checkouts_, repository, settings, shared ? settings.base_commit() : commit},
            shared ? *base : *recipe, folder, context);
  Evict();
  const absl::MutexLock lock(mutex_);
  building_.erase(name);
  built_.SignalAll();
  ABSL_RETURN_IF_ERROR(status);
  return layers;
}

absl::Status Workspaces::Build(Workspace::Source source, const Recipe& recipe, const Path& folder,
                               StepContext& context) {
  context.say("preparing: " + recipe.command);
  Proxy proxy([&, &settings = source.settings.sandbox()] {
    return registries_.AllowedHosts(settings, context.cancellation);
  });
  ABSL_ASSIGN_OR_RETURN(Workspace workspace, Workspace::Open(std::move(source), context));
  ABSL_ASSIGN_OR_RETURN(const v1::CommandRun run,
                        workspace.Run(recipe.command, "", kPreparationTime, &proxy));
  if (run.exit_code() != 0) return PreparationFailure(recipe.command, run, proxy.refused());
  if (!proxy.refused().empty())
    context.say("preparation was kept from reaching " + ListPaths(proxy.refused()));

  const PreparedLayers written = workspace.written();
  ABSL_RETURN_IF_ERROR(RemoveTracked(workspace.repository(), recipe.tree, written.files));
  ABSL_RETURN_IF_ERROR(MakeFolders(prepared_folder_));
  return rename(written.files.parent_path().c_str(), folder.c_str()) == 0
             ? absl::OkStatus()
             : FileError("keep", folder);
}

void Workspaces::Evict() {
  const Path trash = prepared_folder_.parent_path() / "evicted";
  {
    const absl::MutexLock lock(mutex_);
    std::erase_if(in_use_, [](const auto& entry) { return entry.second.expired(); });
    std::multimap<std::filesystem::file_time_type, std::string> unused;
    std::error_code ignored;
    for (const std::string& name :
         ListFolder(prepared_folder_).value_or(std::vector<std::string>())) {
      if (!in_use_.contains(name))
        unused.emplace(last_write_time(prepared_folder_ / name, ignored), name);
    }
    if (unused.size() <= kPreparationsKept) return;
    // Moved first, so that nobody finds it half removed.
    rename(prepared_folder_ / unused.begin()->second, trash, ignored);
  }
  RemoveTree(trash).IgnoreError();
}

}  // namespace snodo
