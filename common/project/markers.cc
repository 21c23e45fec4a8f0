#include "common/project/markers.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <initializer_list>

namespace snodo {
namespace {

// In both tables the first match wins.
constexpr auto kTestMarkers = std::to_array<TestMarker>({
    {"package.json", "npm test", "test/", "{stem}.test.js"},
    {"pyproject.toml", "pytest", "tests/", "test_{stem}.py"},
    {"setup.py", "pytest", "tests/", "test_{stem}.py"},
    {"setup.cfg", "pytest", "tests/", "test_{stem}.py"},
    {"Cargo.toml", "cargo test", "", ""},
    {"Makefile", "make test", "", ""},
    {"go.mod", "go test ./...", "", "{dir}{stem}_test.go"},
    {"CMakeLists.txt",
     "cmake -S . -B build && cmake --build build && "
     "ctest --test-dir build --output-on-failure --no-tests=error",
     "", ""},
    {"mvnw", "./mvnw -B test", "", ""},
    {"pom.xml", "mvn -B test", "", ""},
    {"gradlew", "./gradlew test", "", ""},
    {"build.gradle.kts", "gradle test", "", ""},
    {"build.gradle", "gradle test", "", ""},
    {"settings.gradle.kts", "gradle test", "", ""},
    {"settings.gradle", "gradle test", "", ""},
});

struct PrepareMarker {
  std::string_view file;
  std::string_view command;
  // A project that holds this folder has its dependencies already.
  std::string_view installed;
};

constexpr auto kPrepareMarkers = std::to_array<PrepareMarker>({
    {"package-lock.json", "npm ci", "node_modules"},
    {"pnpm-lock.yaml", "pnpm install --frozen-lockfile", "node_modules"},
    {"yarn.lock", "yarn install --frozen-lockfile", "node_modules"},
    {"bun.lock", "bun install", "node_modules"},
    {"bun.lockb", "bun install", "node_modules"},
    {"package.json", "npm install", "node_modules"},
    {"uv.lock", "uv sync", ".venv"},
    {"pyproject.toml", "uv sync", ".venv"},
    {"requirements.txt", "pip install -r requirements.txt", ".venv"},
    {"Cargo.lock", "cargo fetch", "target"},
    {"Cargo.toml", "cargo fetch", "target"},
    {"go.sum", "go mod download", "vendor"},
    {"go.mod", "go mod download", "vendor"},
});

using Globs = std::initializer_list<const char*>;

bool MatchesAny(std::string_view name, Globs globs) {
  const std::string text(name);
  return std::ranges::any_of(globs,
                             [&](const char* glob) { return fnmatch(glob, text.c_str(), 0) == 0; });
}

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool InFolder(std::string_view path, Globs folders) {
  path.remove_suffix(BaseName(path).size());
  for (const std::string_view folder : absl::StrSplit(path, '/')) {
    if (MatchesAny(absl::AsciiStrToLower(folder), folders)) return true;
  }
  return false;
}

}  // namespace

bool IsUnsetTestCommand(std::string_view command) {
  command = absl::StripAsciiWhitespace(command);
  return command.empty() || command == "REPLACE_ME" || command == kPlaceholderTestCommand;
}

std::optional<TestMarker> DetectTestMarker(const HasFile& has_file) {
  const auto found = std::ranges::find_if(kTestMarkers, has_file, &TestMarker::file);
  return found == kTestMarkers.end() ? std::nullopt : std::optional(*found);
}

std::optional<Preparation> ChoosePreparation(const std::optional<std::string>& configured,
                                             const HasFile& has_file) {
  if (configured)
    return configured->empty() ? std::nullopt : std::optional(Preparation{*configured});
  const auto found = std::ranges::find_if(kPrepareMarkers, has_file, &PrepareMarker::file);
  if (found == kPrepareMarkers.end() || has_file(found->installed)) return std::nullopt;
  return Preparation{std::string(found->command),
                     std::string(found->command.substr(0, found->command.find(' ')))};
}

bool IsDependencyFile(std::string_view path) {
  const std::string_view name = BaseName(path);
  return std::ranges::find(kPrepareMarkers, name, &PrepareMarker::file) != kPrepareMarkers.end() ||
         MatchesAny(name,
                    {"npm-shrinkwrap.json", ".npmrc", ".yarnrc*", "pnpm-workspace.yaml",
                     "requirements*.txt", "constraints*.txt", "setup.py", "setup.cfg", "uv.toml",
                     "poetry.lock", "Pipfile*", ".python-version", "go.work*", "Gemfile*",
                     "composer.json", "composer.lock", "pom.xml", "*.gradle", "*.gradle.kts"});
}

bool IsTestFile(std::string_view path) {
  return InFolder(path, {"test", "tests", "__tests__", "__snapshots__", "__mocks__", "spec",
                         "testdata"}) ||
         MatchesAny(BaseName(path), {"test_*", "test-*", "test.*", "tests.*", "*_test.*",
                                     "*_tests.*", "*-test.*", "*_unittest.*", "*.test.*",
                                     "*.spec.*", "*_spec.*", "*Test.*", "*Tests.*", "*.bats"});
}

bool IsTestRunnerFile(std::string_view path) {
  // Installed dependencies count, since a committed file there replaces the runner itself.
  return InFolder(path, {"node_modules", ".venv", ".cargo", "pytest", "_pytest", "unittest"}) ||
         MatchesAny(BaseName(path), {"conftest.py",      "pytest.ini",     ".pytest.ini",
                                     "pytest.toml",      ".pytest.toml",   "tox.ini",
                                     "noxfile.py",       "pyproject.toml", "setup.cfg",
                                     "sitecustomize.py", "pytest.py",      "unittest.py",
                                     "package.json",     ".npmrc",         "jest.config.*",
                                     "jest.setup.*",     "vitest.*",       "vite.config.*",
                                     ".mocharc*",        "karma.conf.*",   "playwright.config.*",
                                     "Cargo.toml",       "Makefile",       "GNUmakefile",
                                     "makefile",         ".rspec",         "phpunit.xml*",
                                     "justfile",         "Justfile",       "Taskfile.y*ml",
                                     "Rakefile",         "CMakeLists.txt", "pom.xml",
                                     "*.gradle",         "*.gradle.kts",   "setup.py"});
}

std::vector<std::string> ScriptsRunBy(std::string_view command, std::string_view subdirectory) {
  std::vector<std::string> scripts;
  std::filesystem::path folder = subdirectory;
  for (const std::string_view simple : absl::StrSplit(command, absl::ByAnyChar(";&|()\n"))) {
    const std::vector<std::string_view> words =
        absl::StrSplit(simple, absl::ByAnyChar(" \t'\""), absl::SkipEmpty());
    if (words.size() == 2 && words[0] == "cd") folder /= words[1];
    const auto script = std::ranges::find_if(words, [](std::string_view word) {
      return !MatchesAny(
          word, {"*=*", "env", "exec", "time", ".", "source", "sh", "bash", "zsh", "python",
                 "python[23]*", "node", "ruby", "perl", "php", "-[eux]", "-e[ux]", "-eux"});
    });
    if (script != words.end()) scripts.push_back((folder / *script).lexically_normal());
  }
  return scripts;
}

bool IsSourceFile(std::string_view path) {
  return MatchesAny(BaseName(path), {"*.py", "*.[jt]s", "*.[jt]sx", "*.[cm][jt]s", "*.go", "*.rs",
                                     "*.java", "*.kt", "*.scala", "*.c", "*.cc", "*.cpp", "*.cxx",
                                     "*.cs", "*.rb", "*.php", "*.swift", "*.ex", "*.sno"});
}

}  // namespace snodo
