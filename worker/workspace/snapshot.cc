#include "worker/workspace/snapshot.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>

#include <map>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/protocol/paths.h"

namespace snodo {
namespace {

class Snapshotter {
 public:
  Snapshotter(Repository& repository, const Repository& rules, const SnapshotSource& source)
      : repository_(repository), rules_(rules), source_(source) {}

  // The tree for the folder `path` of the top layer, whose tree was `before`.
  absl::StatusOr<std::string> Fold(const std::string& path, const std::string& before,
                                   bool complete, size_t depth) {
    if (depth > limits::kNesting)
      return OverLimit("folders are nested more than ", limits::kNesting, " deep");
    ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(Real(path)));
    ABSL_RETURN_IF_ERROR(CopyRules(path, before));
    std::vector<TreeEntry> updates;
    for (const std::string& name : names) {
      if (IsReservedName(name)) continue;
      ABSL_ASSIGN_OR_RETURN(const TreeEntry old, repository_.Find(before, name));
      ABSL_ASSIGN_OR_RETURN(TreeEntry entry, Read(JoinPath(path, name), old, complete, depth));
      entry.name = name;
      if (!entry.SameAs(old)) updates.push_back(std::move(entry));
    }
    if (complete) {
      ABSL_ASSIGN_OR_RETURN(const std::vector<TreeEntry> olds, repository_.ReadTree(before));
      for (const TreeEntry& old : olds) {
        if (!std::ranges::binary_search(names, old.name)) updates.push_back({.name = old.name});
      }
    }
    return repository_.UpdateTree(before, updates);
  }

 private:
  Path Real(const std::string& path) const { return source_.layers.folders()[0] / path; }

  absl::StatusOr<TreeEntry> Read(const std::string& path, const TreeEntry& old, bool complete,
                                 size_t depth) {
    struct stat file{};
    if (lstat(Real(path).c_str(), &file) != 0) return FileError("read", path);
    const bool folder = S_ISDIR(file.st_mode);
    if (!folder && !S_ISREG(file.st_mode) && !S_ISLNK(file.st_mode)) return TreeEntry{};
    if (folder && old.is_submodule()) {
      if (ListFolder(Real(path)).value_or(std::vector<std::string>()).empty()) return old;
      return FailedPrecondition(
          "files were written inside the submodule ", PrintablePath(path),
          ", which a task cannot change; make that change in its own repository");
    }
    if (!old.exists() || old.is_tree() != folder) {
      ABSL_ASSIGN_OR_RETURN(const bool left_out, IsLeftOut(path, folder));
      if (left_out) return TreeEntry{};
    }
    if (folder) {
      ABSL_ASSIGN_OR_RETURN(std::string tree,
                            Fold(path, old.is_tree() ? old.id : std::string(kEmptyTree),
                                 complete || IsOpaque(Real(path)), depth + 1));
      return tree == kEmptyTree ? TreeEntry{} : TreeEntry{"", GIT_FILEMODE_TREE, std::move(tree)};
    }
    return ReadBlob(path, file, old);
  }

  absl::StatusOr<TreeEntry> ReadBlob(const std::string& path, const struct stat& file,
                                     const TreeEntry& old) {
    TreeEntry entry{.mode = S_ISLNK(file.st_mode)           ? GIT_FILEMODE_LINK
                            : (file.st_mode & S_IXUSR) != 0 ? GIT_FILEMODE_BLOB_EXECUTABLE
                                                            : GIT_FILEMODE_BLOB};
    const auto size = static_cast<size_t>(file.st_size);
    if (git_oid id; old.is_blob() && !entry.is_link() &&
                    git_odb_hashfile(&id, Real(path).c_str(), GIT_OBJECT_BLOB) == 0 &&
                    ToHex(id) == old.id) {
      entry.id = old.id;
      return entry;
    }
    bytes_ += size;
    if (++files_ > limits::kChangedFiles || size > limits::kChangedFileBytes ||
        bytes_ > limits::kChangeBytes) {
      return OverLimit("at ", PrintablePath(path), " the change is over the limit of ",
                       limits::kChangedFiles, " files, ", limits::kChangedFileBytes,
                       " bytes a file or ", limits::kChangeBytes,
                       " bytes in all; add generated files to .gitignore");
    }
    std::error_code ignored;
    ABSL_ASSIGN_OR_RETURN(std::string contents,
                          entry.is_link() ? absl::StatusOr<std::string>(
                                                std::filesystem::read_symlink(Real(path), ignored))
                                          : ReadFile(Real(path), limits::kChangedFileBytes));
    if (!old.exists() && !source_.prepared.empty() &&
        Layers({source_.prepared}).Read(path, size).value_or("-" + contents) == contents) {
      return TreeEntry{};
    }
    // What a local server takes for a key may well be in the repository already.
    const bool adds_secret =
        source_.secrets.FoundIn(contents) &&
        source_.secrets.FoundIn(contents,
                                old.is_blob() ? repository_.ReadBlob(old.id).value_or("") : "");
    if (adds_secret || source_.secrets.FoundIn(path)) {
      source_.withheld.push_back(source_.secrets.Mask(path));
      return old;
    }
    if (!entry.is_link()) ABSL_RETURN_IF_ERROR(ApplyAttributes(path, old, contents));
    ABSL_ASSIGN_OR_RETURN(entry.id, repository_.WriteBlob(contents));
    return entry;
  }

  // Normalises line ends as the base's .gitattributes asks. A filter is a program of the user's,
  // which we cannot run, and without it a file meant for LFS or encryption would be stored as it
  // is.
  absl::Status ApplyAttributes(const std::string& path, const TreeEntry& old,
                               std::string& contents) const {
    if (!has_attributes_) return absl::OkStatus();
    const char* filter = nullptr;
    ABSL_RETURN_IF_ERROR(GitStatus(
        git_attr_get(&filter, rules_.get(), GIT_ATTR_CHECK_NO_SYSTEM, path.c_str(), "filter")));
    if (git_attr_value(filter) == GIT_ATTR_VALUE_STRING &&
        !contents.starts_with("version https://git-lfs.")) {
      return FailedPrecondition(PrintablePath(path), " must go through the git filter `", filter,
                                "`, which a task cannot run; commit that file by hand");
    }
    // Like git, leave alone a file that was committed with CRLF.
    if (!absl::StrContains(contents, "\r\n") ||
        absl::StrContains(repository_.ReadBlob(old.id).value_or(""), "\r\n"))
      return absl::OkStatus();
    GitHandle<git_filter_list> filters;
    ABSL_RETURN_IF_ERROR(
        GitStatus(git_filter_list_load(Out(filters), rules_.get(), nullptr, path.c_str(),
                                       GIT_FILTER_TO_ODB, GIT_FILTER_NO_SYSTEM_ATTRIBUTES)));
    git_buf cleaned{};
    const absl::Cleanup dispose = [&] { git_buf_dispose(&cleaned); };
    ABSL_RETURN_IF_ERROR(GitStatus(git_filter_list_apply_to_buffer(
        &cleaned, filters.get(), contents.data(), contents.size())));
    contents = std::string(cleaned.ptr, cleaned.size);
    return absl::OkStatus();
  }

  absl::StatusOr<bool> IsLeftOut(const std::string& path, bool folder) const {
    if (IsGovernancePath(path)) return false;
    const Path name = Path(path).filename();
    if ((name == "node_modules" || name == ".venv") && !source_.prepared.empty() &&
        IsFolder(source_.prepared / path))
      return true;
    int ignored = 0;
    ABSL_RETURN_IF_ERROR(GitStatus(
        git_ignore_path_is_ignored(&ignored, rules_.get(), (folder ? path + "/" : path).c_str())));
    return ignored != 0;
  }

  // libgit2 reads these from a working folder, so it is given one that holds nothing else.
  absl::Status CopyRules(const std::string& folder, const std::string& before) {
    ABSL_ASSIGN_OR_RETURN(const TreeEntry attributes, repository_.Find(before, ".gitattributes"));
    has_attributes_ |= attributes.is_blob();
    const std::map<std::string, std::string> files = {
        {".gitattributes",
         attributes.is_blob() ? repository_.ReadBlob(attributes.id).value_or("") : ""},
        {".gitignore",
         source_.layers.Read(JoinPath(folder, ".gitignore"), limits::kMiB).value_or("")}};
    for (const auto& [name, rules] : files) {
      if (rules.empty()) continue;
      ABSL_RETURN_IF_ERROR(MakeFolders(source_.scratch / folder));
      ABSL_RETURN_IF_ERROR(WriteFile(source_.scratch / folder / name, rules));
    }
    return absl::OkStatus();
  }

  Repository& repository_;
  const Repository& rules_;
  const SnapshotSource& source_;
  bool has_attributes_ = false;
  size_t files_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

absl::StatusOr<std::string> SnapshotTree(Repository& repository, const SnapshotSource& source) {
  ABSL_ASSIGN_OR_RETURN(const Repository rules, Repository::Open(repository.path()));
  ABSL_RETURN_IF_ERROR(GitStatus(
      git_repository_set_workdir(rules.get(), source.scratch.c_str(), /*update_gitlink=*/0)));
  return Snapshotter(repository, rules, source).Fold("", source.base_tree, source.complete, 0);
}

}  // namespace snodo
