#include "common/git/merge.h"

namespace snodo {
namespace {

absl::StatusOr<GitHandle<git_tree>> OpenTreeOf(const Repository& repository,
                                               std::string_view commit) {
  ABSL_ASSIGN_OR_RETURN(const CommitInfo info, repository.ReadCommit(commit));
  return repository.OpenTree(info.tree);
}

}  // namespace

absl::StatusOr<Reapplied> Reapply(Repository& repository, std::string_view base,
                                  std::string_view commit, std::string_view onto) {
  ABSL_ASSIGN_OR_RETURN(const GitHandle<git_tree> ancestor, OpenTreeOf(repository, base));
  ABSL_ASSIGN_OR_RETURN(const GitHandle<git_tree> theirs, OpenTreeOf(repository, commit));
  ABSL_ASSIGN_OR_RETURN(const GitHandle<git_tree> ours, OpenTreeOf(repository, onto));
  GitHandle<git_index> index;
  ABSL_RETURN_IF_ERROR(GitStatus(git_merge_trees(Out(index), repository.get(), ancestor.get(),
                                                 ours.get(), theirs.get(), nullptr)));

  Reapplied result;
  GitHandle<git_index_conflict_iterator> conflicts;
  ABSL_RETURN_IF_ERROR(GitStatus(git_index_conflict_iterator_new(Out(conflicts), index.get())));
  const git_index_entry* in_base = nullptr;
  const git_index_entry* in_ours = nullptr;
  const git_index_entry* in_theirs = nullptr;
  while (git_index_conflict_next(&in_base, &in_ours, &in_theirs, conflicts.get()) == 0) {
    const git_index_entry* entry = in_theirs != nullptr ? in_theirs
                                   : in_ours != nullptr ? in_ours
                                                        : in_base;
    result.conflicting_paths.emplace_back(entry->path);
  }
  ABSL_RETURN_IF_ERROR(GitStatus(git_index_conflict_cleanup(index.get())));
  git_oid merged;
  ABSL_RETURN_IF_ERROR(GitStatus(git_index_write_tree_to(&merged, index.get(), repository.get())));
  std::vector<TreeEntry> restored;
  for (const std::string& path : result.conflicting_paths) {
    ABSL_ASSIGN_OR_RETURN(restored.emplace_back(),
                          repository.Find(ToHex(*git_tree_id(ours.get())), path));
    restored.back().name = path;
  }
  ABSL_ASSIGN_OR_RETURN(result.tree, repository.UpdateTree(ToHex(merged), restored));
  return result;
}

}  // namespace snodo
