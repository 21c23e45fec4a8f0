// Finds out which of a tree's files a command reads, so that what it made from them is reused only
// while they stay the same.
#pragma once

#include <map>
#include <set>
#include <string>

#include "common/git/repository.h"

namespace snodo {

// Paths in a tree. One that is empty stands for the whole tree.
using Inputs = std::set<std::string>;

class ReadWatch {
 public:
  // `folder` holds `tree` as plain files, not under an overlay.
  ReadWatch(const Repository& repository, const std::string& tree, const Path& folder);

  // The files opened since, among the tree's folders. The whole tree if the kernel lost count.
  Inputs Finish();

 private:
  Fd events_;
  std::map<int, std::string> folders_;
  bool complete_ = true;
};

// Differs if one of `inputs` does, or if a file has come or gone beside a source file among them.
absl::StatusOr<std::string> Fingerprint(const Repository& repository, const std::string& tree,
                                        const Inputs& inputs);

}  // namespace snodo
