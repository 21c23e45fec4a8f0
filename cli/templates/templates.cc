#include "cli/templates/templates.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <set>

#include "common/base/embedded.h"
#include "common/base/text.h"
#include "common/project/markers.h"
#include "common/yaml/edit.h"

namespace snodo {

// Whole templates, and under names that begin with `_` the validators that they share.
const EmbeddedFiles& TemplateFiles();

namespace {

constexpr size_t kMaxScopeEntries = 200;

using TestLayout = std::pair<std::string, std::string>;

// The folder and name pattern that most of the project's tests follow.
TestLayout InferTestLayout(const ProjectFacts& facts, const TestMarker& marker) {
  static const RE2 kTestName(
      R"((.*/)?(?:(test_)[^/]+(\.\w+)|[^/]+?((?:_test|\.test|\.spec|_spec)\.\w+)))");
  static const RE2 kTestFolder("((?:tests?|__tests__|spec)/).*");
  std::map<TestLayout, int> votes;
  for (const std::string& path : facts.files) {
    std::string folder;
    std::string before;
    std::string extension;
    std::string after;
    if (!IsSourceFile(path) ||
        !RE2::FullMatch(path, kTestName, &folder, &before, &extension, &after))
      continue;
    const std::string name = absl::StrCat(before, "{stem}", extension, after);
    ++votes[RE2::FullMatch(folder, kTestFolder) ? TestLayout{folder, name}
                                                : TestLayout{"", "{dir}" + name}];
  }
  if (votes.empty())
    return {std::string(marker.test_dir_pattern), std::string(marker.test_name_pattern)};
  return std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
}

// What the project's folder holds now, less hidden files such as CI settings.
std::string ScopePaths(const ProjectFacts& facts) {
  std::set<std::string> entries = {"docs/**", "src/**", "tests/**"};
  for (const std::string& path : facts.files) {
    const size_t slash = path.find('/');
    if (!path.starts_with('.'))
      entries.insert(slash == std::string::npos ? path : path.substr(0, slash) + "/**");
  }
  if (entries.size() > kMaxScopeEntries) entries = {"[!.]*"};
  const auto quote = [&](std::string* out, const std::string& entry) {
    out->append(YamlString(facts.prefix + entry));
  };
  return absl::StrCat("[", absl::StrJoin(entries, ", ", quote), "]");
}

}  // namespace

std::vector<std::pair<std::string, std::string>> ListTemplates() {
  std::vector<std::pair<std::string, std::string>> templates;
  for (const auto& [name, source] : TemplateFiles()) {
    if (!name.starts_with('_')) templates.emplace_back(name, FirstLine(source.substr(2), 100));
  }
  return templates;
}

FittedTemplate FitTemplate(std::string_view name, const ProjectFacts& facts) {
  const TestMarker marker = DetectTestMarker([&](std::string_view file) {
                              return std::ranges::contains(facts.files, file);
                            }).value_or(TestMarker{});
  FittedTemplate fitted{.source = std::string(TemplateFiles().at(name)),
                        .test_command = IsUnsetTestCommand(facts.test_command)
                                            ? std::string(marker.command)
                                            : facts.test_command};
  for (const auto& [part, text] : TemplateFiles()) {
    if (part.starts_with('_'))
      absl::StrReplaceAll({{absl::StrCat("{{", part.substr(1), "}}\n"), text}}, &fitted.source);
  }
  const auto [folder, pattern] = InferTestLayout(facts, marker);
  absl::StrReplaceAll(
      {{"{{test_command}}",
        YamlString(fitted.test_command.empty() ? kPlaceholderTestCommand : fitted.test_command)},
       {"{{scope_paths}}", ScopePaths(facts)},
       {"{{test_dir_pattern}}", YamlString(pattern.empty()  ? "tests/"
                                           : folder.empty() ? ""
                                                            : facts.prefix + folder)},
       {"{{test_name_pattern}}", YamlString(pattern.empty() ? "test_{stem}.py" : pattern)},
       // A pattern that is only a guess must not block every task.
       {"{{tests_severity}}", pattern.empty() ? "warn" : "blocker"}},
      &fitted.source);
  return fitted;
}

}  // namespace snodo
