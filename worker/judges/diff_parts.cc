#include "worker/judges/diff_parts.h"

#include <map>

#include "common/base/text.h"
#include "common/git/diff.h"

namespace snodo {
namespace {

constexpr size_t kFilesListed = 500;

// Returns whether all of `text` found room.
bool Place(const std::string& path, std::string_view text, size_t part_bytes,
           std::vector<std::string>& parts) {
  while (parts.back().size() + text.size() > part_bytes) {
    if (parts.size() == kMaxDiffParts) return false;
    // A file that a part of its own can hold is not split.
    if (text.size() <= part_bytes && !parts.back().empty()) {
      parts.emplace_back();
      continue;
    }
    std::string_view piece = Head(text, part_bytes - std::min(part_bytes, parts.back().size()));
    if (const size_t line_end = piece.rfind('\n'); line_end != std::string_view::npos)
      piece = piece.substr(0, line_end + 1);
    parts.back().append(piece);
    text.remove_prefix(piece.size());
    parts.push_back(absl::StrCat("(continued: ", PrintablePath(path), ")\n"));
    if (text.size() <= part_bytes) break;
  }
  parts.back().append(text);
  return true;
}

}  // namespace

absl::StatusOr<DiffParts> SplitDiff(const Repository& repository, const std::string& base,
                                    const std::string& commit, size_t part_bytes) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Delta> deltas, DiffCommits(repository, base, commit));
  DiffParts diff{.parts = {""}};
  // By size in quarters of a part, so that ordinary files stay in order of name.
  std::multimap<size_t, const Delta*> queue;
  for (const Delta& delta : deltas) {
    if (queue.size() < kFilesListed) {
      absl::StrAppend(&diff.file_list,
                      !delta.before.exists() ? "added "
                      : delta.after.exists() ? "modified "
                                             : "deleted ",
                      PrintablePath(delta.path), "\n");
    }
    const TreeEntry& larger = delta.after.exists() ? delta.after : delta.before;
    queue.emplace(repository.BlobSize(larger.id).value_or(0) / (part_bytes / 4), &delta);
  }
  if (deltas.size() > kFilesListed)
    absl::StrAppend(&diff.file_list, "and ", deltas.size() - kFilesListed, " more\n");

  for (const auto& [size, delta] : queue) {
    ABSL_ASSIGN_OR_RETURN(const FilePatch patch, FilePatch::Create(repository, *delta));
    ABSL_ASSIGN_OR_RETURN(const std::string text, patch.Render());
    if (!Place(delta->path, text, part_bytes, diff.parts) || !patch.readable())
      diff.unread.push_back(delta->path);
  }
  return diff;
}

}  // namespace snodo
