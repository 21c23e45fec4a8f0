// Opens workspaces with their dependencies installed, from a cache.
//
// A preparation runs a repository's code, so what it leaves is shared only if it ran on a task's
// base. One that ran on a candidate, because that changes a lock file, serves that tree alone.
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
  Workspaces(const Sandbox& sandbox, const Path& cache_folder, const Path& scratch_folder);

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
    std::string tree;
    // Of the command and all that it is taken to depend on.
    std::string key;
  };

  absl::StatusOr<std::optional<Recipe>> FindRecipe(const Repository& repository,
                                                   const v1::WorkspaceSettings& settings,
                                                   const std::string& commit);
  absl::StatusOr<std::string> HashDependencyFiles(const Repository& repository,
                                                  const std::string& tree, size_t depth);
  absl::Status Build(Workspace::Source source, const Recipe& recipe, const Path& folder,
                     StepContext& context);
  void Evict();

  const Sandbox& sandbox_;
  const Path prepared_folder_;
  CheckoutPool checkouts_;
  Registries registries_;
  absl::Mutex mutex_;
  absl::CondVar built_;
  std::set<std::string> building_;
  std::map<std::string, std::weak_ptr<const PreparedLayers>> in_use_;
  std::map<std::string, std::string> dependency_hashes_;
};

}  // namespace snodo
