#include "common/git/repository.h"

#include <absl/base/call_once.h>
#include <absl/log/check.h>
#include <absl/strings/match.h>

#include <map>

#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

void InitializeLibgit2() {
  CHECK_GT(git_libgit2_init(), 0);
  for (const int level : {GIT_CONFIG_LEVEL_SYSTEM, GIT_CONFIG_LEVEL_XDG, GIT_CONFIG_LEVEL_GLOBAL}) {
    git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, level, "");
  }
  git_libgit2_opts(GIT_OPT_SET_CACHE_MAX_SIZE, static_cast<ssize_t>(16 * limits::kMiB));
  git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
  // Ids are computed when objects come in; both of these would do so again on every use.
  git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
  git_libgit2_opts(GIT_OPT_ENABLE_STRICT_OBJECT_CREATION, 0);
}

absl::Status Create(const Path& path) {
  ABSL_ASSIGN_OR_RETURN(const TempFolder fresh, TempFolder::Create(path.parent_path()));
  GitHandle<git_repository> repository;
  ABSL_RETURN_IF_ERROR(
      GitStatus(git_repository_init(Out(repository), fresh.path().c_str(), /*is_bare=*/1)));
  const bool there =
      rename(fresh.path().c_str(), path.c_str()) == 0 || errno == ENOTEMPTY || errno == EEXIST;
  return there ? absl::OkStatus() : FileError("create", path);
}

TreeEntry ToEntry(const git_tree_entry* entry) {
  return {git_tree_entry_name(entry), git_tree_entry_filemode(entry),
          ToHex(*git_tree_entry_id(entry))};
}

}  // namespace

absl::StatusOr<Repository> Repository::Open(const Path& path) {
  static absl::once_flag once;
  absl::call_once(once, InitializeLibgit2);
  if (!Exists(path)) ABSL_RETURN_IF_ERROR(Create(path));
  Repository opened;
  opened.path_ = path;
  ABSL_RETURN_IF_ERROR(GitStatus(git_repository_open_bare(Out(opened.repository_), path.c_str())));
  ABSL_RETURN_IF_ERROR(GitStatus(git_repository_odb(Out(opened.objects_), opened.get())));
  return opened;
}

bool Repository::Has(std::string_view id) const {
  const git_oid oid = ToOid(id);
  return id == kEmptyTree || git_odb_exists(objects(), &oid) == 1;
}

absl::StatusOr<CommitInfo> Repository::ReadCommit(std::string_view id) const {
  const git_oid oid = ToOid(id);
  GitHandle<git_commit> commit;
  ABSL_RETURN_IF_ERROR(GitStatus(git_commit_lookup(Out(commit), get(), &oid)));
  CommitInfo info{.id = ToHex(oid),
                  .tree = ToHex(*git_commit_tree_id(commit.get())),
                  .author = git_commit_author(commit.get())->name,
                  .summary = FirstLine(git_commit_message(commit.get()), 200),
                  .time = git_commit_time(commit.get())};
  for (unsigned i = 0; i < git_commit_parentcount(commit.get()); ++i) {
    info.parents.push_back(ToHex(*git_commit_parent_id(commit.get(), i)));
  }
  return info;
}

absl::StatusOr<std::vector<CommitInfo>> Repository::History(std::string_view commit,
                                                            size_t limit) const {
  std::vector<CommitInfo> history;
  for (std::string id(commit); history.size() < limit; id = history.back().parents[0]) {
    ABSL_ASSIGN_OR_RETURN(history.emplace_back(), ReadCommit(id));
    if (history.back().parents.empty() || !Has(history.back().parents[0])) break;
  }
  return history;
}

absl::StatusOr<GitHandle<git_tree>> Repository::OpenTree(std::string_view id) const {
  const git_oid oid = ToOid(id);
  GitHandle<git_tree> tree;
  ABSL_RETURN_IF_ERROR(GitStatus(git_tree_lookup(Out(tree), get(), &oid)));
  return tree;
}

absl::StatusOr<std::vector<TreeEntry>> Repository::ReadTree(std::string_view id) const {
  ABSL_ASSIGN_OR_RETURN(const GitHandle<git_tree> tree, OpenTree(id));
  std::vector<TreeEntry> entries(git_tree_entrycount(tree.get()));
  for (size_t i = 0; i < entries.size(); ++i)
    entries[i] = ToEntry(git_tree_entry_byindex(tree.get(), i));
  if (!std::ranges::is_sorted(entries, {}, &TreeEntry::name))
    std::ranges::sort(entries, {}, &TreeEntry::name);
  for (size_t i = 0; i < entries.size(); ++i) {
    const std::string& name = entries[i].name;
    if (IsReservedName(name) || absl::StrContains(name, '/') ||
        (i > 0 && name == entries[i - 1].name)) {
      return InvalidArgument("a folder in the commit has the forbidden entry ",
                             PrintablePath(name));
    }
  }
  return entries;
}

absl::StatusOr<TreeEntry> Repository::Find(std::string_view tree, std::string_view path) const {
  if (path.empty()) return TreeEntry{"", GIT_FILEMODE_TREE, std::string(tree)};
  ABSL_ASSIGN_OR_RETURN(const GitHandle<git_tree> root, OpenTree(tree));
  GitHandle<git_tree_entry> entry;
  const int code = git_tree_entry_bypath(Out(entry), root.get(), std::string(path).c_str());
  if (code == GIT_ENOTFOUND) return TreeEntry{};
  ABSL_RETURN_IF_ERROR(GitStatus(code));
  return ToEntry(entry.get());
}

HasFile Repository::FilesIn(std::string tree, std::string subdirectory) const {
  return [this, tree = std::move(tree), folder = std::move(subdirectory)](std::string_view name) {
    const absl::StatusOr<TreeEntry> entry = Find(tree, JoinPath(folder, name));
    return entry.ok() && entry->exists();
  };
}

absl::StatusOr<size_t> Repository::BlobSize(std::string_view id) const {
  const git_oid oid = ToOid(id);
  size_t size = 0;
  git_object_t type = GIT_OBJECT_INVALID;
  ABSL_RETURN_IF_ERROR(GitStatus(git_odb_read_header(&size, &type, objects(), &oid)));
  return size;
}

absl::StatusOr<std::string> Repository::ReadBlob(std::string_view id) const {
  const git_oid oid = ToOid(id);
  GitHandle<git_odb_object> blob;
  ABSL_RETURN_IF_ERROR(GitStatus(git_odb_read(Out(blob), objects(), &oid)));
  return std::string(static_cast<const char*>(git_odb_object_data(blob.get())),
                     git_odb_object_size(blob.get()));
}

absl::StatusOr<std::string> Repository::WriteBlob(std::string_view bytes) {
  git_oid id;
  ABSL_RETURN_IF_ERROR(
      GitStatus(git_odb_write(&id, objects(), bytes.data(), bytes.size(), GIT_OBJECT_BLOB)));
  return ToHex(id);
}

absl::StatusOr<std::string> Repository::UpdateTree(std::string_view tree,
                                                   const std::vector<TreeEntry>& updates) {
  if (updates.empty()) return std::string(tree);
  ABSL_ASSIGN_OR_RETURN(const GitHandle<git_tree> source, OpenTree(tree));
  GitHandle<git_treebuilder> builder;
  ABSL_RETURN_IF_ERROR(GitStatus(git_treebuilder_new(Out(builder), get(), source.get())));
  const auto put = [&](const TreeEntry& entry) -> absl::Status {
    if (!entry.exists() || entry.id == kEmptyTree) {
      // Fails only if the name is already absent.
      git_treebuilder_remove(builder.get(), entry.name.c_str());
      return absl::OkStatus();
    }
    const git_oid id = ToOid(entry.id);
    return GitStatus(
        git_treebuilder_insert(nullptr, builder.get(), entry.name.c_str(), &id, entry.mode));
  };

  std::map<std::string, std::vector<TreeEntry>> nested;
  for (const TreeEntry& update : updates) {
    if (const size_t slash = update.name.find('/'); slash != std::string::npos) {
      nested[update.name.substr(0, slash)].push_back(
          {update.name.substr(slash + 1), update.mode, update.id});
    } else {
      ABSL_RETURN_IF_ERROR(put(update));
    }
  }
  for (const auto& [name, inner] : nested) {
    const git_tree_entry* found = git_treebuilder_get(builder.get(), name.c_str());
    const TreeEntry old = found != nullptr ? ToEntry(found) : TreeEntry{};
    ABSL_ASSIGN_OR_RETURN(const std::string id,
                          UpdateTree(old.is_tree() ? old.id : kEmptyTree, inner));
    if (old.is_tree() || id != kEmptyTree) ABSL_RETURN_IF_ERROR(put({name, GIT_FILEMODE_TREE, id}));
  }
  git_oid id;
  ABSL_RETURN_IF_ERROR(GitStatus(git_treebuilder_write(&id, builder.get())));
  return ToHex(id);
}

absl::StatusOr<std::string> Repository::WriteCommit(std::string_view tree,
                                                    const v1::CommitTemplate& details,
                                                    std::string_view second_parent) {
  GitHandle<git_signature> author;
  ABSL_RETURN_IF_ERROR(
      GitStatus(git_signature_new(Out(author), details.author().name().c_str(),
                                  details.author().email().c_str(), details.time(), 0)));
  ABSL_ASSIGN_OR_RETURN(const GitHandle<git_tree> root, OpenTree(tree));
  std::array<GitHandle<git_commit>, 2> parents;
  size_t count = 0;
  for (const std::string_view parent : {std::string_view(details.parent()), second_parent}) {
    if (parent.empty()) continue;
    const git_oid parent_id = ToOid(parent);
    ABSL_RETURN_IF_ERROR(GitStatus(git_commit_lookup(Out(parents[count++]), get(), &parent_id)));
  }
  git_oid id;
  ABSL_RETURN_IF_ERROR(GitStatus(git_commit_create_v(
      &id, get(), nullptr, author.get(), author.get(), nullptr, details.message().c_str(),
      root.get(), count, parents[0].get(), parents[1].get())));
  return ToHex(id);
}

v1::CommitTemplate ScratchCommit(const std::string& parent) {
  v1::CommitTemplate commit;
  commit.set_parent(parent);
  commit.mutable_author()->set_name("snodo");
  commit.mutable_author()->set_email("snodo@localhost");
  commit.set_message("Work in progress\n");
  return commit;
}

std::string JoinPath(std::string_view folder, std::string_view name) {
  return absl::StrCat(folder, folder.empty() || name.empty() ? "" : "/", name);
}

bool IsReservedName(std::string_view name) {
  if (name == "." || name == "..") return true;
  name = name.substr(0, name.find_last_not_of(". ") + 1);
  return absl::EqualsIgnoreCase(name, ".git") || absl::EqualsIgnoreCase(name, "git~1");
}

absl::Status OpenCacheFolder(const Path& folder) {
  ABSL_ASSIGN_OR_RETURN(const std::string boot, ReadFile("/proc/sys/kernel/random/boot_id", 100));
  if (ReadFile(folder / "boot", 100).value_or("") == boot) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(RemoveTree(folder));
  ABSL_RETURN_IF_ERROR(MakeFolders(folder, 0700));
  return WriteFile(folder / "boot", boot);
}

Path ProjectCachePath(const Path& folder, std::string_view project_id) {
  return folder / (Sha256Hex(project_id).substr(0, 24) + ".git");
}

}  // namespace snodo
