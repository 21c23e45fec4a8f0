// Owning types for libgit2's handles, and its errors as Status.
//
//   GitHandle<git_tree> tree;
//   ABSL_RETURN_IF_ERROR(GitStatus(git_tree_lookup(Out(tree), repository, &id)));
#pragma once

#include <git2.h>

#include <memory>
#include <string>
#include <string_view>

#include "common/base/status.h"

namespace snodo {

struct GitFree {
  void operator()(git_commit* handle) const { git_commit_free(handle); }
  void operator()(git_filter_list* handle) const { git_filter_list_free(handle); }
  void operator()(git_index* handle) const { git_index_free(handle); }
  void operator()(git_index_conflict_iterator* handle) const {
    git_index_conflict_iterator_free(handle);
  }
  void operator()(git_indexer* handle) const { git_indexer_free(handle); }
  void operator()(git_odb* handle) const { git_odb_free(handle); }
  void operator()(git_odb_object* handle) const { git_odb_object_free(handle); }
  void operator()(git_packbuilder* handle) const { git_packbuilder_free(handle); }
  void operator()(git_patch* handle) const { git_patch_free(handle); }
  void operator()(git_repository* handle) const { git_repository_free(handle); }
  void operator()(git_signature* handle) const { git_signature_free(handle); }
  void operator()(git_tree* handle) const { git_tree_free(handle); }
  void operator()(git_tree_entry* handle) const { git_tree_entry_free(handle); }
  void operator()(git_treebuilder* handle) const { git_treebuilder_free(handle); }
};

template <typename T>
using GitHandle = std::unique_ptr<T, GitFree>;

// Stands for a `T**` argument, and gives the handle its result when the statement ends.
template <typename T>
class Out {
 public:
  explicit Out(GitHandle<T>& handle) : handle_(handle) {}
  ~Out() { handle_.reset(result_); }
  operator T**() { return &result_; }  // NOLINT(google-explicit-constructor)

 private:
  GitHandle<T>& handle_;
  T* result_ = nullptr;
};

inline absl::Status GitStatus(int code) {
  if (code >= 0) return absl::OkStatus();
  return {code == GIT_ENOTFOUND ? absl::StatusCode::kNotFound : absl::StatusCode::kInternal,
          absl::StrCat("git: ", git_error_last()->message)};
}

// The zero id, which no object has, unless `hex` is 40 hex digits.
inline git_oid ToOid(std::string_view hex) {
  git_oid id{};
  if (hex.size() != GIT_OID_SHA1_HEXSIZE || git_oid_fromstrn(&id, hex.data(), hex.size()) < 0)
    return {};
  return id;
}

inline std::string ToHex(const git_oid& id) { return git_oid_tostr_s(&id); }

}  // namespace snodo
