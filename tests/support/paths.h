// Where tests find the project, its programs and the outside corpus.
#pragma once

#include "common/base/file.h"

namespace snodo::test {

Path SourceFolder();
Path BuildFolder();
// What SNODO_CORPUS names; empty if it is not set.
Path CorpusFolder();

}  // namespace snodo::test

#define SKIP_WITHOUT_CORPUS() \
  if (::snodo::test::CorpusFolder().empty()) GTEST_SKIP() << "SNODO_CORPUS is not set"
