#include "cli/inspect/survey.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "cli/inspect/decision_record.h"
#include "cli/inspect/manifests.h"
#include "cli/inspect/modules.h"
#include "common/base/text.h"

namespace snodo {
namespace {

// A `.h` file may be C or C++, so it counts as neither.
constexpr auto kLanguages = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"c", "c"},
    {"c++", "cc cpp cxx hh hpp hxx"},
    {"c#", "cs"},
    {"dart", "dart"},
    {"elixir", "ex exs"},
    {"go", "go"},
    {"haskell", "hs"},
    {"java", "java"},
    {"javascript", "js jsx mjs cjs"},
    {"kotlin", "kt"},
    {"lua", "lua"},
    {"php", "php"},
    {"protobuf", "proto"},
    {"python", "py"},
    {"ruby", "rb"},
    {"rust", "rs"},
    {"scala", "scala"},
    {"shell", "sh bash"},
    {"sql", "sql"},
    {"swift", "swift"},
    {"terraform", "tf"},
    {"typescript", "ts tsx mts cts"},
    {"zig", "zig"},
});

std::string_view LanguageOf(std::string_view path) {
  static const auto kByExtension = [] {
    std::map<std::string, std::string_view> languages;
    for (const auto& [language, extensions] : kLanguages) {
      for (const std::string_view extension : absl::StrSplit(extensions, ' '))
        languages[absl::StrCat(".", extension)] = language;
    }
    return languages;
  }();
  const size_t dot = std::min(path.rfind('.'), path.size());
  const auto found = kByExtension.find(absl::AsciiStrToLower(path.substr(dot)));
  return found == kByExtension.end() ? "" : found->second;
}

void Describe(const Survey& survey, FolderFacts& facts) {
  std::map<std::string_view, int> counts;
  for (const std::string_view path : survey.files.Under(facts.folder)) {
    const std::string_view language = LanguageOf(path);
    if (!language.empty() && !IsInSkippedFolder(path.substr(facts.folder.size())))
      ++counts[language];
  }
  for (const auto& [language, count] : counts) facts.languages.emplace_back(language);
  std::ranges::stable_sort(facts.languages, {},
                           [&](const std::string& one) { return -counts[one]; });
  if (const std::vector<TestMarker> tests = survey.ConfirmedTests(facts.folder); !tests.empty())
    facts.tests = tests.front();
  for (const std::string_view name : kDecisionFolders) {
    const std::string folder = absl::StrCat(facts.folder, name);
    if (survey.files.HasMarkdown(folder)) facts.decision_paths.push_back(FolderName(folder));
  }
}

std::vector<std::string> AllDecisionPaths(const Survey& survey) {
  std::vector<std::string> paths = survey.root.decision_paths;
  for (const FoundModule& module : survey.modules)
    paths.insert(paths.end(), module.decision_paths.begin(), module.decision_paths.end());
  return paths;
}

void NoteGaps(Survey& survey) {
  const std::string& prefix = survey.site.prefix;
  const std::optional<TestMarker> first = DetectTestMarker(
      [&](std::string_view name) { return survey.files.Has(absl::StrCat(prefix, name)); });
  if (first && first->file != survey.root.tests.value_or(TestMarker{}).file) {
    const std::string path = absl::StrCat(prefix, first->file);
    survey.findings.push_back(
        {absl::StrCat("With no `test_command`, tasks would run `", first->command, "`, but ", path,
                      " declares no tests for it"),
         {path}});
  } else if (!first) {
    survey.findings.push_back({"No test command was found for the project as a whole"});
  }
  Evidence untested;
  for (const FoundModule& module : survey.modules) {
    if (!module.tests && module.doubt.empty()) untested.push_back(FolderName(module.folder));
  }
  if (!untested.empty()) {
    survey.findings.push_back(
        {"No test command of its own was found for " + ListPaths(untested), untested});
  }
  if (AllDecisionPaths(survey).empty())
    survey.findings.push_back({"No decision records were found"});
}

Json TestsJson(const FolderFacts& facts) {
  return {{"test_command", facts.tests ? Json(facts.tests->command) : Json()},
          {"test_marker_file",
           facts.tests ? Json(absl::StrCat(facts.folder, facts.tests->file)) : Json()}};
}

Json ModuleJson(const FoundModule& module) {
  Json json = {{"module_id", module.id},
               {"paths", Json::array({FolderName(module.folder)})},
               {"languages", JsonArray(module.languages)}};
  json.update(TestsJson(module));
  json.update({{"decisions_path",
                module.decision_paths.empty() ? Json() : Json(module.decision_paths.front())},
               {"evidence", JsonArray(module.evidence)},
               {"origin", module.declared ? "workspace" : "manifest"}});
  return json;
}

}  // namespace

std::string FolderName(std::string_view folder) {
  return std::string(absl::StripSuffix(folder, "/"));
}

absl::StatusOr<Survey> Survey::Take(const SurveySite& site) {
  ABSL_RETURN_IF_ERROR(site.git);
  Survey survey{.site = site, .root = {.folder = site.prefix}};
  ABSL_ASSIGN_OR_RETURN(survey.files, FileList::Present(site.top));
  FindModules(survey);
  Describe(survey, survey.root);
  for (FoundModule& module : survey.modules) Describe(survey, module);
  NoteGaps(survey);
  return survey;
}

std::vector<TestMarker> Survey::ConfirmedTests(const std::string& folder) const {
  std::vector<TestMarker> markers;
  const auto confirms_another = [&](std::string_view name) {
    const std::string path = absl::StrCat(folder, name);
    return files.Has(path) && std::ranges::count(markers, name, &TestMarker::file) == 0 &&
           ConfirmsTests(name, site.ReadText(path).value_or(""));
  };
  while (const std::optional<TestMarker> marker = DetectTestMarker(confirms_another))
    markers.push_back(*marker);
  return markers;
}

Json Survey::ToJson() const {
  Json unmade = Json::array();
  for (const FoundModule& module : modules) {
    if (module.doubt.empty()) continue;
    unmade.push_back({{"subject", FolderName(module.folder)},
                      {"reason", module.doubt},
                      {"evidence", JsonArray(module.evidence)}});
  }
  const auto finding_json = [](const SurveyFinding& finding) {
    return Json{{"message", finding.message}, {"evidence", JsonArray(finding.evidence)}};
  };
  const auto judgement_json = [](const Judgement& judgement) {
    return Json{{"subject", FolderName(judgement.folder)},
                {"is_module", judgement.is_module},
                {"reason", judgement.reason},
                {"evidence", JsonArray(judgement.evidence)}};
  };
  Json tooling = TestsJson(root);
  tooling["workspace_files"] = JsonArray(workspace_files);
  Json json = {{"modules", JsonArray(modules, ModuleJson)},
               {"repository_tooling", tooling},
               {"decision_paths", JsonArray(AllDecisionPaths(*this))}};
  json.update(TestsJson(root));
  json.update({{"languages", JsonArray(root.languages)},
               {"findings", JsonArray(findings, finding_json)},
               {"judgements", JsonArray(judgements, judgement_json)},
               {"unmade_judgements", unmade},
               {"agent_consulted", !agent_model.empty()},
               {"agent_model", TextOrNull(agent_model)}});
  return json;
}

}  // namespace snodo
