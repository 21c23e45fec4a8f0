#include "cli/inspect/manifests.h"

#include <absl/strings/match.h>
#include <re2/re2.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/yaml/reader.h"

namespace snodo {
namespace {

constexpr auto kManifests = std::to_array<std::string_view>(
    {"package.json", "pyproject.toml", "Cargo.toml", "go.mod", "pom.xml", "build.gradle",
     "build.gradle.kts", "CMakeLists.txt"});
constexpr auto kWorkspaceFiles = std::to_array<std::string_view>(
    {"package.json", "pnpm-workspace.yaml", "pyproject.toml", "Cargo.toml", "go.work"});

// The strings of an array in a TOML table.
std::vector<std::string> TomlStrings(std::string_view text, std::string_view table,
                                     std::string_view key) {
  static const RE2 kHeader(R"(\s*\[+\s*([^\]]*?)\s*\]+\s*(?:#.*)?)");
  static const RE2 kArray(R"(\s*([\w.-]+)\s*=\s*\[)");
  static const RE2 kString(R"re((?:[\s,]|#[^\n]*\n)*(?:"([^"]*)"|'([^']*)'))re");
  std::vector<std::string> strings;
  std::string current;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    std::string name;
    if (RE2::FullMatch(line, kHeader, &current) || !RE2::Consume(&line, kArray, &name) ||
        (current.empty() ? name : absl::StrCat(current, ".", name)) !=
            absl::StrCat(table, ".", key))
      continue;
    std::string_view rest = text.substr(line.data() - text.data());
    for (std::string basic, literal; RE2::Consume(&rest, kString, &basic, &literal);)
      strings.push_back(basic + literal);
  }
  return strings;
}

MemberList TomlWorkspace(std::string_view manifest, std::string_view text, std::string_view table) {
  return {manifest, TomlStrings(text, table, "members"), TomlStrings(text, table, "exclude")};
}

MemberList NodeWorkspace(const std::vector<std::string>& globs) {
  MemberList workspace{.manifest = "package.json"};
  for (const std::string& glob : globs) {
    const bool negated = glob.starts_with('!');
    (negated ? workspace.excluded : workspace.members).push_back(glob.substr(negated ? 1 : 0));
  }
  return workspace;
}

absl::StatusOr<MemberList> NpmWorkspace(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(const Json json, ParseJson(text));
  const Json& declared = Member(json, "workspaces");
  std::vector<std::string> globs;
  for (const Json& glob : declared.is_object() ? Member(declared, "packages") : declared) {
    if (glob.is_string()) globs.push_back(glob.get<std::string>());
  }
  return NodeWorkspace(globs);
}

absl::StatusOr<MemberList> PnpmWorkspace(std::string_view text) {
  Findings findings;
  const std::vector<std::string> globs =
      MapReader(ParseYaml(text, findings), "it", findings).TextList("packages");
  if (findings.has_errors()) return InvalidArgument(findings.Sorted().front().message);
  return NodeWorkspace(globs);
}

MemberList GoWorkspace(std::string text) {
  static const RE2 kComment("//.*");
  static const RE2 kUse(R"((?m)^\s*use\b\s*(\([^)]*\)|\S+))");
  static const RE2 kFolder(R"re(([^\s()"`]+))re");
  RE2::GlobalReplace(&text, kComment, "");
  MemberList workspace{.manifest = "go.mod"};
  std::string_view rest = text;
  for (std::string_view list; RE2::FindAndConsume(&rest, kUse, &list);) {
    for (std::string folder; RE2::FindAndConsume(&list, kFolder, &folder);)
      workspace.members.push_back(folder);
  }
  return workspace;
}

}  // namespace

bool IsManifest(std::string_view name) { return std::ranges::contains(kManifests, name); }

bool StartsProject(std::string_view name, std::string_view text) {
  static const RE2 kProject(R"((?im)^\s*project\s*\()");
  return name != "CMakeLists.txt" || RE2::PartialMatch(text, kProject);
}

bool ConfirmsTests(std::string_view name, std::string_view text) {
  static const RE2 kPytest(R"((?m)^[^#\n]*\bpytest\b)");
  static const RE2 kTestTarget(R"((?m)^([^\s:#=]+ +)*test( +[^\s:#=]+)* *::?($|[^:=]))");
  static const RE2 kCTest(R"((?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest\s*\)))");
  if (name == "package.json") {
    const std::string script =
        TextMember(Member(ParseJson(text).value_or(Json()), "scripts"), "test");
    // `npm init` writes a script that only says so.
    return !script.empty() && !absl::StrContains(script, "no test specified");
  }
  if (name == "pyproject.toml" || name.starts_with("setup."))
    return RE2::PartialMatch(text, kPytest);
  if (name == "Makefile") return RE2::PartialMatch(text, kTestTarget);
  if (name == "CMakeLists.txt") return RE2::PartialMatch(text, kCTest);
  // Cargo, Go, Maven and Gradle run tests with no setting.
  return true;
}

std::string_view RunnerOf(std::string_view command) {
  static const std::array<std::pair<std::string_view, RE2>, 8> kRunners = {{
      {"npm", R"(\b(npm|pnpm|yarn|bun)\b[^;&|]*\stest($|[\s;)]))"},
      {"pytest", R"(\bpytest($|[\s;)]))"},
      {"cargo", R"(\bcargo\s[^;&|]*\b(test|nextest)\b)"},
      {"ctest", R"(\bctest($|[\s;)]))"},
      {"make", R"(\bmake\b[^;&|]*\stest($|[\s;)]))"},
      {"go", R"(\bgo\s+(-C\s+\S+\s+)?test\b)"},
      {"mvn", R"(\bmvnw?\s)"},
      {"gradle", R"(\bgradlew?\s)"},
  }};
  for (const auto& [runner, pattern] : kRunners) {
    if (RE2::PartialMatch(command, pattern)) return runner;
  }
  return "";
}

bool MayDeclareWorkspace(std::string_view name) {
  return std::ranges::contains(kWorkspaceFiles, name);
}

absl::StatusOr<MemberList> ReadWorkspace(std::string_view name, std::string_view text) {
  if (name == "package.json") return NpmWorkspace(text);
  if (name == "pnpm-workspace.yaml") return PnpmWorkspace(text);
  if (name == "pyproject.toml") return TomlWorkspace("pyproject.toml", text, "tool.uv.workspace");
  if (name == "Cargo.toml") return TomlWorkspace("Cargo.toml", text, "workspace");
  return name == "go.work" ? GoWorkspace(std::string(text)) : MemberList{};
}

}  // namespace snodo
