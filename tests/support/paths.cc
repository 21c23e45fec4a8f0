#include "tests/support/paths.h"

#include "common/base/process.h"

namespace snodo::test {

Path SourceFolder() { return SOURCE_FOLDER; }
Path BuildFolder() { return BUILD_FOLDER; }
Path CorpusFolder() { return GetEnv("SNODO_CORPUS"); }

}  // namespace snodo::test
