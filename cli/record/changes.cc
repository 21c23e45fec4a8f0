#include "cli/record/changes.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "cli/checkout/records.h"
#include "common/evidence/attestation.h"
#include "common/evidence/patch_id.h"

namespace snodo {
namespace {

std::vector<std::string> DiffTree(std::initializer_list<std::string> more) {
  std::vector<std::string> arguments = {"diff-tree", "-r", "--no-renames",
                                        "--ignore-submodules=none"};
  arguments.insert(arguments.end(), more);
  return arguments;
}

struct FileChange {
  std::string path;
  int old_mode = 0;
  int new_mode = 0;
  std::string old_id;
  std::string new_id;
  // Git prints a change of type as a removal and an addition.
  int patches = 1;
  // Each has its sign first.
  std::vector<std::string> lines;
};

// The order of DiffTrees: by name within each folder, and removals first where a file and a folder
// trade places.
bool ComesFirst(const FileChange& a, const FileChange& b) {
  if (a.path.starts_with(b.path + "/") || b.path.starts_with(a.path + "/")) return a.new_mode == 0;
  return std::ranges::lexicographical_compare(a.path, b.path, [](unsigned char x, unsigned char y) {
    return (x == '/' ? 0 : x) < (y == '/' ? 0 : y);
  });
}

absl::StatusOr<std::vector<FileChange>> ListFiles(const UserRepository& repository,
                                                  const std::string& base,
                                                  const std::string& commit) {
  ABSL_ASSIGN_OR_RETURN(const std::string raw,
                        repository.Run(DiffTree({"--raw", "-z", base, commit, "--"})));
  const std::vector<std::string> fields = absl::StrSplit(raw, '\0');
  std::vector<FileChange> files(fields.size() / 2);
  for (size_t i = 0; i < files.size(); ++i) {
    // `:100644 100755 OLD NEW M`.
    const std::string& summary = fields[2 * i];
    files[i] = {fields[2 * i + 1],
                std::stoi(summary.substr(1, 6), nullptr, 8),
                std::stoi(summary.substr(8, 6), nullptr, 8),
                summary.substr(15, 40),
                summary.substr(56, 40),
                summary.ends_with('T') ? 2 : 1};
  }
  return files;
}

// The id of what git makes of a file that both sides changed. Empty if they conflict.
absl::StatusOr<std::string> MergeBlobs(const UserRepository& repository, const std::string& base,
                                       const std::string& ours, const std::string& theirs) {
  const std::string temporary = GetEnv("TMPDIR");
  ABSL_ASSIGN_OR_RETURN(
      const TempFolder folder,
      TempFolder::Create(temporary.empty() ? "/tmp" : std::filesystem::absolute(temporary)));
  std::vector<std::string> merge = {"merge-file", "--quiet"};
  for (const std::string& blob : {ours, base, theirs}) {
    merge.push_back(folder.path() / absl::StrCat(merge.size()));
    ABSL_ASSIGN_OR_RETURN(const Fd file, OpenFile(merge.back(), O_WRONLY | O_CREAT));
    ABSL_RETURN_IF_ERROR(
        repository
            .Run({"cat-file", "blob", blob}, -1,
                 [&](std::string_view bytes) { return WriteAll(file.get(), bytes); })
            .status());
  }
  ABSL_ASSIGN_OR_RETURN(const ProcessOutput merged, repository.Try(merge));
  if (merged.exit_code != 0) return "";
  // The result has replaced the first file.
  return repository.Run({"hash-object", "--no-filters", "--", merge[2]});
}

}  // namespace

absl::StatusOr<std::map<std::string, std::string>> HashChangedPaths(
    const UserRepository& repository, const std::map<std::string, std::string>& bases) {
  std::string pairs;
  for (const auto& [commit, base] : bases) absl::StrAppend(&pairs, commit, " ", base, "\n");
  ABSL_ASSIGN_OR_RETURN(const Fd input, MemoryFile(pairs));
  std::map<std::string, std::string> hashes;
  std::string commit;
  std::vector<std::string> paths;
  const auto end_commit = [&] {
    if (!paths.empty()) hashes[commit] = HashPaths(std::exchange(paths, {}));
  };
  // A commit's id is followed by a summary and a path for each of its files.
  bool path_is_next = false;
  const auto take = [&](std::string_view field) {
    if (std::exchange(path_is_next, false)) {
      paths.emplace_back(field);
    } else if (field.starts_with(':')) {
      path_is_next = true;
    } else {
      end_commit();
      commit = field;
    }
  };
  ABSL_RETURN_IF_ERROR(
      repository.Run(DiffTree({"--raw", "-z", "--stdin"}), input.get(), SplitInto('\0', take))
          .status());
  end_commit();
  return hashes;
}

absl::StatusOr<std::string> ReadPatchId(const UserRepository& repository, const std::string& base,
                                        const std::string& commit) {
  ABSL_ASSIGN_OR_RETURN(std::vector<FileChange> files, ListFiles(repository, base, commit));
  size_t begun = 0;
  bool in_hunk = false;
  bool last_was_edit = false;
  const auto take = [&](std::string_view line) {
    if (line.starts_with("diff --git ")) {
      if (begun == 0 || --files[begun - 1].patches <= 0) begun = std::min(begun + 1, files.size());
      in_hunk = false;
    }
    if (begun == 0) return;
    std::vector<std::string>& lines = files[begun - 1].lines;
    // `\ No newline at end of file`.
    if (last_was_edit && line.starts_with('\\')) lines.back().pop_back();
    last_was_edit = in_hunk && (line.starts_with('+') || line.starts_with('-'));
    if (last_was_edit) lines.push_back(absl::StrCat(line, "\n"));
    if (line.starts_with("@@")) in_hunk = true;
  };
  const ByteSink split = SplitInto('\n', take);
  size_t size = 0;
  ABSL_RETURN_IF_ERROR(repository
                           .Run(DiffTree({"--patch", "--text", "--no-ext-diff", "--no-textconv",
                                          "--diff-algorithm=myers", "--no-indent-heuristic",
                                          "--submodule=short", base, commit, "--"}),
                                -1,
                                [&](std::string_view bytes) {
                                  size += bytes.size();
                                  return size <= limits::kChangeBytes
                                             ? split(bytes)
                                             : OverLimit("the change is too large to compare");
                                })
                           .status());
  std::ranges::sort(files, ComesFirst);
  PatchId id;
  for (const FileChange& file : files) {
    id.AddFile(file.old_mode, file.new_mode, file.path);
    for (const std::string_view line : file.lines) id.AddLine(line[0], line.substr(1));
  }
  return id.Finish();
}

absl::StatusOr<bool> IsMergeOf(const UserRepository& repository, const std::string& base,
                               const std::string& ours, const std::string& theirs,
                               const std::string& commit) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<FileChange> side, ListFiles(repository, base, theirs));
  ABSL_ASSIGN_OR_RETURN(const std::vector<FileChange> made, ListFiles(repository, ours, commit));
  if (!std::ranges::equal(side, made, [](const FileChange& a, const FileChange& b) {
        return a.path == b.path && a.old_mode == b.old_mode && a.new_mode == b.new_mode;
      }))
    return false;
  for (size_t i = 0; i < side.size(); ++i) {
    std::string expected = side[i].new_id;
    if (made[i].old_id != side[i].old_id) {
      if (!S_ISREG(side[i].old_mode) || !S_ISREG(side[i].new_mode)) return false;
      ABSL_ASSIGN_OR_RETURN(expected,
                            MergeBlobs(repository, side[i].old_id, made[i].old_id, side[i].new_id));
    }
    if (made[i].new_id != expected) return false;
  }
  return true;
}

}  // namespace snodo
