#include "worker/workspace/workspaces.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>

#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/task/task.h"
#include "worker/workspace/fingerprint.h"

namespace snodo {
namespace {

constexpr absl::Duration kPreparationTime = absl::Minutes(30);
constexpr size_t kPreparationsKept = 16;
constexpr size_t kHashesKept = 100'000;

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

Workspaces::Workspaces(const Sandboxes& sandboxes, const Path& cache_folder,
                       const Path& scratch_folder)
    : sandboxes_(sandboxes),
      prepared_folder_(cache_folder / "prepared"),
      inputs_folder_(cache_folder / "inputs"),
      checkouts_(scratch_folder),
      registries_(sandboxes, scratch_folder) {}

absl::StatusOr<Workspace> Workspaces::Open(Repository& repository,
                                           const v1::WorkspaceSettings& settings,
                                           const std::string& commit, StepContext& context,
                                           const std::string& dependencies_of) {
  ABSL_ASSIGN_OR_RETURN(
      auto prepared,
      Prepare(repository, settings, dependencies_of.empty() ? commit : dependencies_of, context));
  return Workspace::Open({sandboxes_.For(settings.sandbox()), checkouts_, repository, settings,
                          commit, std::move(prepared)},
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
    const Repository& repository, const v1::WorkspaceSettings& settings, const std::string& commit,
    const Cancellation& cancellation) {
  ABSL_ASSIGN_OR_RETURN(const CommitInfo info, repository.ReadCommit(commit));
  const std::optional<Preparation> preparation = ChoosePreparation(
      settings.has_prepare_command() ? std::optional(settings.prepare_command()) : std::nullopt,
      repository.FilesIn(info.tree, settings.subdirectory()));
  if (!preparation) return std::nullopt;
  const Sandbox& sandbox = sandboxes_.For(settings.sandbox());
  if (!preparation->program.empty()) {
    ABSL_ASSIGN_OR_RETURN(
        const bool has_program,
        sandbox.HasProgram(settings.sandbox(), preparation->program, cancellation));
    // A guess that needs a program which the user does not have is a wrong guess.
    if (!has_program) return std::nullopt;
  }

  ABSL_ASSIGN_OR_RETURN(const std::string tools, sandbox.IdentifyTools(settings.sandbox()));
  ABSL_ASSIGN_OR_RETURN(const std::string files, HashDependencyFiles(repository, info.tree, 0));
  return Recipe{preparation->command, commit, info.tree,
                HashFields({repository.path().native(), settings.subdirectory(),
                            preparation->command, files, tools})};
}

absl::StatusOr<std::string> Workspaces::SharedName(const Repository& repository,
                                                   const Recipe& recipe) const {
  const absl::StatusOr<std::string> list =
      ReadFile(inputs_folder_ / recipe.key, limits::kMessageBytes);
  if (!list.ok()) return "";
  ABSL_ASSIGN_OR_RETURN(const std::string fingerprint,
                        Fingerprint(repository, recipe.tree, absl::StrSplit(*list, '\0')));
  return HashFields({recipe.key, fingerprint});
}

std::shared_ptr<const PreparedLayers> Workspaces::Take(const std::string& name) {
  const Path folder = prepared_folder_ / name;
  const absl::MutexLock lock(mutex_);
  // Sets the time by which the least recently used is found.
  if (name.empty() || utimensat(AT_FDCWD, folder.c_str(), nullptr, 0) != 0) return nullptr;
  std::shared_ptr<const PreparedLayers> layers = in_use_[name].lock();
  if (!layers)
    in_use_[name] = layers =
        std::make_shared<PreparedLayers>(PreparedLayers{folder / "files", folder / "home"});
  return layers;
}

absl::StatusOr<std::shared_ptr<const PreparedLayers>> Workspaces::Find(const Repository& repository,
                                                                       const Recipe& recipe) {
  ABSL_ASSIGN_OR_RETURN(const std::string shared, SharedName(repository, recipe));
  if (std::shared_ptr<const PreparedLayers> layers = Take(shared)) return layers;
  return Take(HashFields({recipe.key, recipe.tree}));
}

absl::StatusOr<std::shared_ptr<const PreparedLayers>> Workspaces::Prepare(
    Repository& repository, const v1::WorkspaceSettings& settings, const std::string& commit,
    StepContext& context) {
  ABSL_ASSIGN_OR_RETURN(const std::optional<Recipe> recipe,
                        FindRecipe(repository, settings, commit, context.cancellation));
  if (!recipe) return nullptr;
  ABSL_ASSIGN_OR_RETURN(std::shared_ptr<const PreparedLayers> layers, Find(repository, *recipe));
  if (layers) return layers;
  // The base's may serve this commit too, and unlike this one's it serves other tasks.
  ABSL_ASSIGN_OR_RETURN(
      const std::optional<Recipe> base,
      FindRecipe(repository, settings, settings.base_commit(), context.cancellation));
  if (base && base->key == recipe->key) {
    ABSL_ASSIGN_OR_RETURN(layers, FindOrBuild(repository, settings, *base, context));
  }
  return FindOrBuild(repository, settings, *recipe, context);
}

absl::StatusOr<std::shared_ptr<const PreparedLayers>> Workspaces::FindOrBuild(
    Repository& repository, const v1::WorkspaceSettings& settings, const Recipe& recipe,
    StepContext& context) {
  const std::string job = recipe.key + recipe.tree;
  {
    const absl::MutexLock lock(mutex_);
    while (!building_.insert(job).second) {
      if (context.cancellation.cancelled()) return absl::CancelledError();
      built_.WaitWithTimeout(&mutex_, absl::Milliseconds(100));
    }
  }
  const absl::Cleanup done = [&] {
    const absl::MutexLock lock(mutex_);
    building_.erase(job);
    built_.SignalAll();
  };
  ABSL_ASSIGN_OR_RETURN(std::shared_ptr<const PreparedLayers> layers, Find(repository, recipe));
  if (layers) return layers;
  ABSL_ASSIGN_OR_RETURN(const std::string name, Build(repository, settings, recipe, context));
  layers = Take(name);
  if (!layers) return absl::InternalError("the prepared files have gone from the cache");
  Evict();
  return layers;
}

// Returns the name of the new entry.
absl::StatusOr<std::string> Workspaces::Build(Repository& repository,
                                              const v1::WorkspaceSettings& settings,
                                              const Recipe& recipe, StepContext& context) {
  context.say("preparing: " + recipe.command);
  Proxy proxy([&] { return registries_.AllowedHosts(settings.sandbox(), context.cancellation); });
  ABSL_ASSIGN_OR_RETURN(Workspace workspace,
                        Workspace::Open({sandboxes_.For(settings.sandbox()), checkouts_, repository,
                                         settings, recipe.commit, nullptr, /*private_copy=*/true},
                                        context));
  const PreparedLayers written = workspace.written();
  Inputs inputs;
  ABSL_ASSIGN_OR_RETURN(const v1::CommandRun run, workspace.Execute({.script = recipe.command,
                                                                     .timeout = kPreparationTime,
                                                                     .proxy = &proxy,
                                                                     .reads = &inputs},
                                                                    context.cancellation));
  context.refused_requests.merge(proxy.refused());
  if (run.exit_code() != 0) return PreparationFailure(recipe.command, run, proxy.refused());
  if (!proxy.refused().empty())
    context.say("preparation was kept from reaching " + ListPaths(proxy.refused()));

  std::string name = HashFields({recipe.key, recipe.tree});
  if (recipe.commit == settings.base_commit()) {
    // No tree has this path. It keeps the list from being empty, which would mean the whole tree.
    inputs.insert(".git");
    ABSL_ASSIGN_OR_RETURN(const std::string fingerprint,
                          Fingerprint(repository, recipe.tree, inputs));
    name = HashFields({recipe.key, fingerprint});
    ABSL_RETURN_IF_ERROR(MakeFolders(inputs_folder_));
    ABSL_RETURN_IF_ERROR(
        ReplaceFile(inputs_folder_ / recipe.key, absl::StrJoin(inputs, std::string_view("\0", 1))));
  }
  ABSL_RETURN_IF_ERROR(RemoveTracked(repository, recipe.tree, written.files));
  ABSL_RETURN_IF_ERROR(MakeFolders(prepared_folder_));
  if (rename(written.files.parent_path().c_str(), (prepared_folder_ / name).c_str()) != 0 &&
      errno != ENOTEMPTY)
    return FileError("keep", prepared_folder_ / name);
  return name;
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
