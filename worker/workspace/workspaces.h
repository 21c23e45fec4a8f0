// Opens workspaces with their dependencies installed, from a cache.
//
// What a preparation leaves is reused while the dependency files, and every file that it read, stay
// the same. It runs a repository's code, so it is shared only if it ran on a task's base; one that
// had to run on a candidate serves that tree alone.
#pragma once

#include <absl/synchronization/mutex.h>

#include <map>
#include <memory>
#include <set>
#include <string>

#include "worker/workspace/registries.h"
#include "worker/workspace/workspace.h"

namespace snodo {

// Thread-safe.
class Workspaces {
 public:
  // `cache_folder` lasts from one run of the worker to the next; `scratch_folder` does not.
  Workspaces(const Sandboxes& sandboxes, const Path& cache_folder, const Path& scratch_folder);

  // `repository` holds `commit` and `settings.base_commit`. The dependencies are those of
  // `dependencies_of`, or if that is empty of `commit`.
  absl::StatusOr<Workspace> Open(Repository& repository, const v1::WorkspaceSettings& settings,
                                 const std::string& commit, StepContext& context,
                                 const std::string& dependencies_of = "");

  // Null if the commit needs no preparation.
  absl::StatusOr<std::shared_ptr<const PreparedLayers>> Prepare(
      Repository& repository, const v1::WorkspaceSettings& settings, const std::string& commit,
      StepContext& context);

 private:
  struct Recipe {
    std::string command;
    std::string commit;
    std::string tree;
    // Of the command and the dependency files.
    std::string key;
  };

  absl::StatusOr<std::optional<Recipe>> FindRecipe(const Repository& repository,
                                                   const v1::WorkspaceSettings& settings,
                                                   const std::string& commit,
                                                   const Cancellation& cancellation);
  absl::StatusOr<std::string> HashDependencyFiles(const Repository& repository,
                                                  const std::string& tree, size_t depth);
  // The cache entry that a base's preparation would have for this tree. Empty if none has run.
  absl::StatusOr<std::string> SharedName(const Repository& repository, const Recipe& recipe) const;
  // Null if there is no such entry.
  std::shared_ptr<const PreparedLayers> Take(const std::string& name);
  absl::StatusOr<std::shared_ptr<const PreparedLayers>> Find(const Repository& repository,
                                                             const Recipe& recipe);
  absl::StatusOr<std::shared_ptr<const PreparedLayers>> FindOrBuild(
      Repository& repository, const v1::WorkspaceSettings& settings, const Recipe& recipe,
      StepContext& context);
  absl::StatusOr<std::string> Build(Repository& repository, const v1::WorkspaceSettings& settings,
                                    const Recipe& recipe, StepContext& context);
  void Evict();

  const Sandboxes sandboxes_;
  const Path prepared_folder_;
  // By recipe: the files that its last run on a base read.
  const Path inputs_folder_;
  CheckoutPool checkouts_;
  Registries registries_;
  absl::Mutex mutex_;
  absl::CondVar built_;
  std::set<std::string> building_;
  std::map<std::string, std::weak_ptr<const PreparedLayers>> in_use_;
  std::map<std::string, std::string> dependency_hashes_;
};

}  // namespace snodo
