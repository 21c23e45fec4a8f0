#include "tests/support/testing.h"

#include <absl/strings/numbers.h>
#include <absl/time/clock.h>

#include "common/base/limits.h"
#include "common/base/process.h"

namespace snodo::test {
namespace {

uint64_t Seed() {
  uint64_t seed = 0;
  return absl::SimpleAtoi(GetEnv("SNODO_SEED"), &seed) ? seed : 1;
}

}  // namespace

TempFolder NewFolder() {
  return Must(
      TempFolder::Create(std::filesystem::canonical(std::filesystem::temp_directory_path())));
}

void WriteFiles(const Path& folder, const Files& files) {
  for (const auto& [path, contents] : files) {
    Must(MakeFolders((folder / path).parent_path()));
    Must(WriteFile(folder / path, contents));
  }
}

std::string Contents(const Path& path) { return Must(ReadFile(path, 64 * limits::kMiB)); }

void WaitUntil(const std::string& what, const std::function<bool()>& condition,
               absl::Duration patience) {
  for (const absl::Time start = absl::Now(); !condition(); absl::SleepFor(absl::Milliseconds(10))) {
    if (absl::Now() - start > patience) throw std::runtime_error("gave up waiting until " + what);
  }
}

Dice::Dice(uint64_t stream)
    : description_(absl::StrCat("SNODO_SEED=", Seed(), ", stream ", stream)),
      trace_(__FILE__, __LINE__, description_),
      engine_(Seed() * 1'000'003 + stream) {}

}  // namespace snodo::test
