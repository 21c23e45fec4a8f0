#include "cli/inspect/file_list.h"

#include <absl/strings/match.h>

#include "cli/checkout/repository.h"
#include "common/protocol/paths.h"

namespace snodo {
namespace {

constexpr std::string_view kWildcards = "*?[";

}  // namespace

FileList::FileList(std::vector<std::string> paths) : paths_(std::move(paths)) {
  std::ranges::sort(paths_);
  paths_.erase(std::ranges::unique(paths_).begin(), paths_.end());
}

absl::StatusOr<FileList> FileList::Present(const Path& top) {
  ABSL_ASSIGN_OR_RETURN(const std::string listed,
                        UserRepository(top).Run({"ls-files", "-z", "-t", "--cached", "--deleted",
                                                 "--others", "--exclude-standard"}));
  std::vector<std::string> paths;
  std::set<std::string_view> deleted;
  for (const std::string_view entry : absl::StrSplit(listed, '\0', absl::SkipEmpty())) {
    if (entry.starts_with('R')) deleted.insert(entry.substr(2));
    paths.emplace_back(entry.substr(2));
  }
  std::erase_if(paths, [&](const std::string& path) { return deleted.contains(path); });
  return FileList(std::move(paths));
}

absl::StatusOr<FileList> FileList::Committed(const Path& top) {
  const UserRepository repository(top);
  const absl::StatusOr<std::string> listed =
      repository.Run({"ls-tree", "-r", "-z", "--name-only", "HEAD"});
  if (listed.ok()) return FileList(absl::StrSplit(*listed, '\0', absl::SkipEmpty()));
  ABSL_ASSIGN_OR_RETURN(const ProcessOutput head,
                        repository.Try({"rev-parse", "--quiet", "--verify", "HEAD"}));
  if (head.exit_code == 1) return FileList();
  return listed.status();
}

bool FileList::Has(std::string_view file) const { return std::ranges::binary_search(paths_, file); }

std::span<const std::string> FileList::Under(std::string_view folder) const {
  return std::ranges::equal_range(
      paths_, folder, {}, [&](std::string_view path) { return path.substr(0, folder.size()); });
}

bool FileList::Matches(std::string_view entry) const {
  return Has(entry) || !Under(AsFolder(entry)).empty() ||
         std::ranges::any_of(Under(FixedFolderOf(entry)),
                             [&](const std::string& path) { return PathEntryCovers(entry, path); });
}

bool FileList::HasMarkdown(std::string_view folder) const {
  return std::ranges::any_of(Under(folder), IsMarkdown);
}

std::string_view FolderOf(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

std::string_view ParentOf(std::string_view folder) {
  return FolderOf(folder.substr(0, folder.size() - 1));
}

std::string AsFolder(const Path& path) {
  std::string folder = path;
  std::ranges::replace(folder, '\\', '/');
  folder = (Path(folder).relative_path() / "").lexically_normal();
  return folder == "." ? "" : folder;
}

std::string FixedFolderOf(std::string_view entry) {
  const size_t wildcard = entry.find_first_of(kWildcards);
  return AsFolder(wildcard == std::string_view::npos ? entry : FolderOf(entry.substr(0, wildcard)));
}

bool IsMarkdown(std::string_view path) { return absl::EndsWithIgnoreCase(path, ".md"); }

}  // namespace snodo
