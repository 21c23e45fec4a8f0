// Finds out which of a tree's files a command reads, so that what it made from them is reused only
// while they stay the same.
#pragma once

#include <map>
#include <set>
#include <string>

#include "common/base/file.h"

namespace snodo {

// Paths in a tree. One that is empty stands for the whole tree.
using Inputs = std::set<std::string>;

class ReadWatch {
 public:
  // `folder` holds the tree as plain files, not under an overlay. Its `.git` is left out.
  explicit ReadWatch(const Path& folder);

  // The files opened since, among the tree's folders. The whole tree if the kernel lost count.
  Inputs Finish();

 private:
  Fd events_;
  std::map<int, Path> folders_;
  bool complete_ = true;
};

}  // namespace snodo
