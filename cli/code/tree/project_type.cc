#include "cli/code/tree/project_type.h"

#include <absl/strings/str_split.h>

#include <array>

namespace snodo::code {
namespace {

struct Language {
  std::string_view type;
  std::string_view markers;
  std::string_view extensions;
  std::string_view hints;
};

constexpr auto kLanguages = std::to_array<Language>({
    {"synoema", "sno.toml", "sno",
     "Check a file with `sno --errors json check FILE`, verify its contracts with `sno verify "
     "FILE`, "
     "and format it with `sno fmt FILE`."},
    {"mixed", "", "",
     "Check, verify and format each `.sno` file with `sno --errors json check FILE`, `sno verify "
     "FILE` "
     "and `sno fmt FILE`. Use the other languages' own tools for the rest."},
    {"rust", "Cargo.toml", "rs",
     "Build with `cargo build`, test with `cargo test`, format with `cargo fmt`."},
    {"python", "pyproject.toml requirements.txt", "py",
     "Test with `python -m pytest`. Format with `ruff format` or `black`, whichever the project "
     "uses."},
    {"ts", "tsconfig.json", "ts tsx mts cts",
     "Check types with `npx tsc --noEmit`, test with `npm test`, format as `package.json` says."},
    {"js", "package.json", "js jsx mjs cjs",
     "Test with `npm test`. `package.json` has the scripts that build and format."},
    {"go", "go.mod", "go",
     "Build with `go build ./...`, test with `go test ./...`, format with `gofmt -w`."},
    {"java", "pom.xml build.gradle", "java",
     "Build and test with `mvn test` or `./gradlew test`. Format as the build file says."},
    {"kotlin", "build.gradle.kts", "kt",
     "Build with `./gradlew build`, test with `./gradlew test`, format with `ktlint -F`."},
    {"cpp", "CMakeLists.txt", "c cc cpp cxx h hh hpp",
     "Build with `cmake -B build && cmake --build build`, test with `ctest --test-dir build`, "
     "format "
     "with `clang-format -i`."},
    {"generic", "", "scala cs rb php swift ex hs lua zig dart",
     "Look in the README and the build files for how to build, test and format."},
});

auto Words(std::string_view words) { return absl::StrSplit(words, ' ', absl::SkipEmpty()); }

bool HasMarker(const Path& folder, const Language& language) {
  const std::vector<std::string_view> names = Words(language.markers);
  return std::ranges::any_of(names, [&](std::string_view name) { return Exists(folder / name); });
}

// Source files, by their language's type; the total is under the empty name.
using Census = std::map<std::string_view, size_t>;

Census CountSources(std::string_view names) {
  std::map<std::string_view, std::string_view> types;
  for (const Language& language : kLanguages) {
    for (const std::string_view extension : Words(language.extensions))
      types[extension] = language.type;
  }
  Census census;
  for (const std::string_view name : SplitAtNuls(names)) {
    const size_t dot = name.rfind('.');
    const auto found =
        dot == std::string_view::npos ? types.end() : types.find(name.substr(dot + 1));
    if (found == types.end()) continue;
    ++census[found->second];
    ++census[""];
  }
  return census;
}

}  // namespace

std::vector<std::string> ProjectTypes() {
  std::vector<std::string> types(kLanguages.size());
  std::ranges::transform(kLanguages, types.begin(), &Language::type);
  return types;
}

std::string DetectProjectType(const UserTree& tree) {
  Path folder = tree.place().folder();
  while (folder != tree.place().root &&
         std::ranges::none_of(
             kLanguages, [&](const Language& language) { return HasMarker(folder, language); }))
    folder = folder.parent_path();
  if (HasMarker(folder, kLanguages[0])) return "synoema";
  // What is tracked can be listed without a walk through the tree.
  Census census = CountSources(tree.Git({"ls-files", "-z", "--", folder}).value_or(""));
  if (census.empty())
    census = CountSources(
        tree.Git({"ls-files", "-z", "--others", "--exclude-standard", "--", folder}).value_or(""));
  if (census["synoema"] > 0) return census["synoema"] * 2 >= census[""] ? "synoema" : "mixed";
  for (const Language& language : kLanguages) {
    if (HasMarker(folder, language) && census[language.type] * 10 >= census[""] * 7)
      return std::string(language.type);
  }
  return "generic";
}

std::string_view HintsFor(std::string_view type) {
  return std::ranges::find(kLanguages, type, &Language::type)->hints;
}

}  // namespace snodo::code
