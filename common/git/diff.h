// Compares trees. The cost follows the change, and nothing in a tree (such as .gitattributes) can
// alter what is shown.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/git/repository.h"

namespace snodo {

// A path whose entry differs. Either side may not exist.
struct Delta {
  std::string path;
  TreeEntry before;
  TreeEntry after;
};

using DeltaVisitor = std::function<absl::Status(const Delta&)>;

// Visits each file, link and submodule that differs, in order of name. Where a file and a folder
// trade places, the removal comes first. `visit_folder` gets each folder after its contents.
absl::Status DiffTrees(const Repository& repository, std::string_view before,
                       std::string_view after, const DeltaVisitor& visit,
                       const DeltaVisitor& visit_folder = nullptr);

// The files that differ between two commits. OUT_OF_RANGE past the limit on changed files.
absl::StatusOr<std::vector<Delta>> DiffCommits(const Repository& repository,
                                               std::string_view before, std::string_view after);

struct PatchLine {
  // '+', '-', ' ', or '@' for the header of a hunk.
  char origin = ' ';
  // In the new file.
  int number = 0;
  // With its newline, if it has one.
  std::string_view text;
};

// The lines by which one file differs.
class FilePatch {
 public:
  // OUT_OF_RANGE past the limit on a changed file's size.
  static absl::StatusOr<FilePatch> Create(const Repository& repository, const Delta& delta);

  // Byte for byte, even if the file is not text.
  const std::vector<PatchLine>& lines() const { return lines_; }
  size_t new_size() const { return after_->size(); }
  // Whether `Render` shows the new contents.
  bool readable() const;
  // A unified diff in UTF-8, with every control character spelled out. UTF-16 is decoded.
  absl::StatusOr<std::string> Render() const;

 private:
  FilePatch(Delta delta, std::string before, std::string after);
  absl::Status Compare();

  Delta delta_;
  // On the heap, because `lines_` points into them.
  std::unique_ptr<std::string> before_;
  std::unique_ptr<std::string> after_;
  GitHandle<git_patch> patch_;
  std::vector<PatchLine> lines_;
};

// A file's contents as text; nothing if it is not text.
std::optional<std::string> DecodeText(std::string_view bytes);

}  // namespace snodo
