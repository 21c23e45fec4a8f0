// Identifies a change by its edits, wherever in the files they fall. The controller computes it
// through libgit2, and `snodo verify` through git; stored blockers and attestations depend on it.
#pragma once

#include <absl/strings/str_cat.h>

#include "common/base/digest.h"

namespace snodo {

// Files come in the order of DiffTrees.
class PatchId {
 public:
  // A side that does not exist has the mode 0.
  void AddFile(int old_mode, int new_mode, std::string_view path) {
    hash_.AddField(absl::StrCat("=", old_mode, " ", new_mode, " ", path));
  }
  // `origin` is '+' or '-'. `text` has its newline, if it has one.
  void AddLine(char origin, std::string_view text) {
    hash_.AddField(absl::StrCat(std::string_view(&origin, 1), text));
  }
  std::string Finish() { return hash_.Finish(); }

 private:
  Sha256 hash_;
};

}  // namespace snodo
