#include "worker/agent/reading.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include <map>

#include "common/base/text.h"
#include "worker/agent/tool.h"
#include "worker/prompts/prompts.h"

namespace snodo {
namespace {

constexpr size_t kFilesListed = 400;
constexpr int kMatchesShown = 200;
constexpr size_t kSearchedFileBytes = 2 * limits::kMiB;

absl::StatusOr<TreeEntry> FindExisting(const Repository& repository, const std::string& tree,
                                       const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(TreeEntry entry, repository.Find(tree, path));
  if (!entry.exists())
    return NotFound(PrintablePath(path), " does not exist, or is ignored by git");
  return entry;
}

absl::StatusOr<std::string> ReadEntry(const Repository& repository, const std::string& path,
                                      const TreeEntry& entry, size_t most) {
  if (!entry.is_blob()) return FailedPrecondition(PrintablePath(path), " is not a file");
  ABSL_ASSIGN_OR_RETURN(const size_t size, repository.BlobSize(entry.id));
  if (size > most) return OverLimit(PrintablePath(path), " is over ", most, " bytes");
  ABSL_ASSIGN_OR_RETURN(std::string bytes, repository.ReadBlob(entry.id));
  if (entry.is_link())
    return FailedPrecondition(PrintablePath(path), " is a symbolic link to ",
                              PrintablePath(Head(bytes, 300)));
  return bytes;
}

}  // namespace

std::string ShowBounded(std::string_view kind, std::string_view text, std::string_view advice) {
  return absl::StrCat(
      DataBlock(kind, Head(text, kToolResultBytes)),
      text.size() > kToolResultBytes ? absl::StrCat("Cut short; ", advice, ".") : "");
}

absl::StatusOr<std::string> ReadFromTree(const Repository& repository, const std::string& tree,
                                         const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(const TreeEntry entry, FindExisting(repository, tree, path));
  return ReadEntry(repository, path, entry, kReadableFileBytes);
}

absl::StatusOr<std::string> ShowLines(const std::string& path, std::string_view bytes,
                                      int64_t first, int64_t last) {
  const std::optional<std::string> text = DecodeText(bytes);
  if (!text)
    return FailedPrecondition(PrintablePath(path), " is not text (", bytes.size(), " bytes)");
  if (text->empty()) return absl::StrCat(PrintablePath(path), " is empty");
  first = std::max<int64_t>(first, 1);
  std::string shown;
  int64_t total = 0;
  int64_t shown_to = 0;
  for (const std::string_view line : absl::StrSplit(absl::StripSuffix(*text, "\n"), '\n')) {
    ++total;
    if (total < first || (last > 0 && total > last) || shown.size() >= kToolResultBytes) continue;
    absl::StrAppend(&shown, Head(line, kToolResultBytes),
                    line.size() > kToolResultBytes ? " [line cut short]\n" : "\n");
    shown_to = total;
  }
  if (shown_to == 0)
    return OverLimit(PrintablePath(path), " has ", Count(total, "line"),
                     ", and none in that range");
  return absl::StrCat(PrintablePath(path), ", lines ", first, " to ", shown_to, " of ", total,
                      ":\n", DataBlock("file", shown));
}

absl::Status ForEachFile(
    const Repository& repository, const std::string& tree, const std::string& path,
    const std::function<bool(const std::string& path, const TreeEntry&)>& visit) {
  ABSL_ASSIGN_OR_RETURN(const TreeEntry start, FindExisting(repository, tree, path));
  if (!start.is_tree()) {
    visit(path, start);
    return absl::OkStatus();
  }
  const absl::Status walked = DiffTrees(repository, kEmptyTree, start.id, [&](const Delta& delta) {
    return visit(JoinPath(path, delta.path), delta.after) ? absl::OkStatus()
                                                          : absl::CancelledError();
  });
  return absl::IsCancelled(walked) ? absl::OkStatus() : walked;
}

FileWalk WalkTree(const Repository& repository, std::string tree, std::string path) {
  return [&repository, tree = std::move(tree), start = std::move(path)](const FileVisitor& visit) {
    return ForEachFile(
        repository, tree, start, [&](const std::string& file, const TreeEntry& entry) {
          return visit(file, [&](size_t most) { return ReadEntry(repository, file, entry, most); });
        });
  };
}

absl::StatusOr<std::string> ShowFolder(const FileWalk& walk, const std::string& folder) {
  std::vector<std::string> files;
  // The files under each of the folder's own entries; none under one that is a file.
  std::map<std::string, size_t> entries;
  ABSL_RETURN_IF_ERROR(walk([&](const std::string& path, ReadBytes) {
    if (files.size() <= kFilesListed) files.push_back(path);
    const size_t slash = path.find('/', folder.size() + 1);
    entries[path.substr(0, slash)] += slash == std::string::npos ? 0 : 1;
    return true;
  }));
  if (files.empty()) return "There are no such files.";
  if (files.size() <= kFilesListed) {
    entries.clear();
    for (const std::string& file : files) entries[file] = 0;
  }
  std::string list;
  for (const auto& [path, count] : entries)
    absl::StrAppend(&list, PrintablePath(path),
                    count > 0 ? "/ (" + Count(count, "file") + ")\n" : "\n");
  return ShowBounded("file list", list, "list a smaller folder");
}

absl::StatusOr<std::string> SearchableText(ReadBytes read) {
  const absl::StatusOr<std::string> bytes = read(kSearchedFileBytes);
  if (!bytes.ok() && !IsModelsMistake(bytes.status())) return bytes.status();
  std::string text = bytes.ok() ? DecodeText(*bytes).value_or("") : "";
  std::erase(text, '\r');
  return text;
}

absl::StatusOr<std::string> ShowMatches(const FileWalk& walk, const std::string& pattern) {
  const RE2 regex("(?m)" + pattern, RE2::Quiet);
  if (!regex.ok()) return InvalidArgument("the pattern is not RE2 syntax: ", regex.error());
  std::string matches;
  int count = 0;
  absl::Status read;
  ABSL_RETURN_IF_ERROR(walk([&](const std::string& file, ReadBytes read_bytes) {
    const absl::StatusOr<std::string> text = SearchableText(read_bytes);
    read = text.status();
    if (!read.ok() || text->empty() || !RE2::PartialMatch(*text, regex)) return read.ok();
    int number = 0;
    for (const std::string_view line : absl::StrSplit(*text, '\n')) {
      ++number;
      if (!RE2::PartialMatch(line, regex)) continue;
      if (++count > kMatchesShown) return false;
      absl::StrAppend(&matches, PrintablePath(file), ":", number, ": ", Head(line, 200), "\n");
    }
    return true;
  }));
  ABSL_RETURN_IF_ERROR(read);
  if (count == 0) return "No line matches.";
  return absl::StrCat(
      DataBlock("matches", matches),
      count > kMatchesShown ? "There are more; narrow the pattern or the path." : "");
}

}  // namespace snodo
