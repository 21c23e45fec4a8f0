#include "cli/code/tree/git_drivers.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <re2/re2.h>

#include "cli/code/tree/user_tree.h"
#include "common/base/process.h"

namespace snodo::code {

GitDrivers GitDrivers::Parse(std::string_view configuration) {
  static const RE2 kFilter(R"(^filter\.(.*)\.(?:clean|smudge|process)\n)", RE2::Latin1);
  static const RE2 kMerger(R"(^merge\.(.*)\.driver\n)", RE2::Latin1);
  static const RE2 kStockLfs(
      R"(filter\.lfs\.\w+\ngit[- ]lfs (clean|smudge|filter-process)( --skip| --| %f)*)");
  static const RE2 kLfsProgram(R"(^lfs\.(extension|customtransfer)\.)");
  GitDrivers drivers;
  for (const std::string_view setting : SplitAtNuls(configuration)) {
    std::string name;
    if (RE2::PartialMatch(setting, kFilter, &name) && !RE2::FullMatch(setting, kStockLfs))
      drivers.filters.insert(name);
    if (RE2::PartialMatch(setting, kLfsProgram)) drivers.filters.insert("lfs");
    if (RE2::PartialMatch(setting, kMerger, &name)) drivers.mergers.insert(name);
  }
  return drivers;
}

// Unlike `-c`, variables take any name, and reach the git that `snodo submit` runs.
void GitDrivers::SwitchOff(std::vector<std::string>& environment) const {
  int count = 0;
  if (!absl::SimpleAtoi(GetEnv("GIT_CONFIG_COUNT"), &count)) count = 0;
  const auto assign = [&](const std::string& variable, std::string_view value) {
    std::erase_if(environment,
                  [&](const std::string& old) { return old.starts_with(variable + "="); });
    environment.push_back(absl::StrCat(variable, "=", value));
  };
  const auto set = [&](const std::string& key, std::string_view value) {
    assign(absl::StrCat("GIT_CONFIG_KEY_", count), key);
    assign(absl::StrCat("GIT_CONFIG_VALUE_", count), value);
    assign("GIT_CONFIG_COUNT", absl::StrCat(++count));
  };
  for (const std::string& name : filters) {
    for (const char* key : {".clean", ".smudge", ".process"})
      set(absl::StrCat("filter.", name, key), "");
    set(absl::StrCat("filter.", name, ".required"), "false");
  }
  for (const std::string& name : mergers) set(absl::StrCat("merge.", name, ".driver"), "exit 1");
}

}  // namespace snodo::code
