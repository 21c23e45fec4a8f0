// What a project's files say about how it is tested and set up. Everything that needs to know
// reads these tables.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace snodo {

// Whether the project's folder holds a file or folder of this name.
using HasFile = std::function<bool(std::string_view name)>;

// What templates hold until `init` finds a real test command.
inline constexpr std::string_view kPlaceholderTestCommand =
    "echo 'snodo: no test_command configured; no tests executed'";

// Blank, `REPLACE_ME` or the placeholder.
bool IsUnsetTestCommand(std::string_view command);

struct TestMarker {
  std::string_view file;
  std::string_view command;
  // Where a source file's test usually is, as `tests_exist_for_modified` takes it. An empty name
  // pattern means that there is no such convention.
  std::string_view test_dir_pattern;
  std::string_view test_name_pattern;
};

std::optional<TestMarker> DetectTestMarker(const HasFile& has_file);

struct Preparation {
  std::string command;
  // For a detected command, the program that it needs.
  std::string program;
};

// `configured` is `execution.prepare_command`. Nothing if there is nothing to prepare.
std::optional<Preparation> ChoosePreparation(const std::optional<std::string>& configured,
                                             const HasFile& has_file);

// These take a path within the repository.

// A manifest, lock file or package manager's setting: something that preparation depends on.
bool IsDependencyFile(std::string_view path);
bool IsTestFile(std::string_view path);
// Decides which tests run, or how, without being one.
bool IsTestRunnerFile(std::string_view path);
bool IsSourceFile(std::string_view path);

// The paths of the scripts that a shell `command`, run in the folder `subdirectory`, starts
// directly or through an interpreter.
std::vector<std::string> ScriptsRunBy(std::string_view command, std::string_view subdirectory);

}  // namespace snodo
