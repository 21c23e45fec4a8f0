#include "cli/inspect/drift.h"

#include <re2/re2.h>

#include "cli/inspect/manifests.h"
#include "common/base/text.h"
#include "common/protocol/paths.h"
#include "common/protocol/rules.h"

namespace snodo {
namespace {

class Comparer {
 public:
  Comparer(const v1::Protocol& protocol, const Survey& survey, Drift& drift)
      : protocol_(protocol), survey_(survey), drift_(drift) {}

  void Run() {
    for (const char* check : {"protocol-module-paths", "module-coverage", "decision-records"}) {
      if (!drift_.uses_modules) drift_.not_compared.emplace_back(check, "it declares no modules");
    }
    for (const v1::Module& module : protocol_.modules()) {
      ComparePaths(module);
      CompareDecisions(module);
      CompareTooling("the module `" + module.id() + "`", module.id(), module.tooling());
    }
    for (const FoundModule& found : survey_.modules) {
      if (drift_.uses_modules) CompareCoverage(found);
    }
    for (const v1::Validator& validator : protocol_.validators())
      CompareTooling("the validator `" + validator.id() + "`", validator.id(), validator.tooling());
  }

 private:
  void Add(bool agrees, Drift::Comparison comparison) {
    (agrees ? drift_.agreements : drift_.divergences).push_back(std::move(comparison));
  }

  void ComparePaths(const v1::Module& module) {
    for (const std::string& entry : module.paths()) {
      const bool there = survey_.files.Matches(entry);
      Add(there, {"protocol-module-paths",
                  module.id(),
                  absl::StrCat("the module `", module.id(), "` holds ", entry),
                  there ? "files match it" : "no file matches it",
                  {entry}});
      by_folder_.emplace(FixedFolderOf(entry), std::pair(&module, &entry));
    }
  }

  void CompareDecisions(const v1::Module& module) {
    const std::string& path = module.decisions_path();
    if (path.empty()) return;
    const bool there = survey_.files.HasMarkdown(AsFolder(path));
    Add(there, {"decision-records",
                module.id(),
                absl::StrCat("the module `", module.id(), "` keeps its decisions in ", path),
                there                                         ? "it holds records"
                : IsFolder(survey_.site.top / AsFolder(path)) ? "it holds no record"
                                                              : "there is no such folder",
                {path}});
  }

  // A declared module that holds the found one, or a part of it such as its `src`.
  const v1::Module* Owner(const FoundModule& found) const {
    if (const auto inside = by_folder_.lower_bound(found.folder);
        inside != by_folder_.end() && inside->first.starts_with(found.folder) &&
        survey_.files.Matches(*inside->second.second))
      return inside->second.first;
    for (std::string folder = found.folder; !folder.empty();) {
      folder = std::string(ParentOf(folder));
      for (auto [next, end] = by_folder_.equal_range(folder); next != end; ++next) {
        const auto covered = [&](const std::string& path) {
          return PathEntryCovers(*next->second.second, path);
        };
        if (std::ranges::any_of(survey_.files.Under(found.folder), covered))
          return next->second.first;
      }
    }
    return nullptr;
  }

  void CompareCoverage(const FoundModule& found) {
    const std::string name = FolderName(found.folder);
    const v1::Module* owner = Owner(found);
    if (owner == nullptr && !found.doubt.empty()) {
      drift_.not_compared.emplace_back("module-coverage", name + " may not be a module");
      return;
    }
    Add(owner != nullptr,
        {"module-coverage", name,
         owner != nullptr ? absl::StrCat("the module `", owner->id(), "` covers ", name)
                          : "no declared module covers " + name,
         "it is a module of the repository", found.evidence});
  }

  // Where `command`, which starts at the project's root, may look for its runner's files.
  std::set<std::string> FoldersOf(const std::string& command) const {
    static const RE2 kAcrossWorkspace(R"(\s(-w|-ws|-r|-F|--workspaces?|--filter|workspaces?)\b)");
    const std::string& prefix = survey_.site.prefix;
    std::set<std::string> folders = {prefix};
    for (const std::string_view word :
         absl::StrSplit(command, absl::ByAnyChar(" \t\n;&|()'\"="), absl::SkipEmpty())) {
      for (std::string folder = AsFolder(Path(prefix) / word); folder.size() > prefix.size();
           folder = std::string(ParentOf(folder)))
        folders.insert(folder);
    }
    if (RE2::PartialMatch(command, kAcrossWorkspace)) {
      for (const FoundModule& module : survey_.modules) folders.insert(module.folder);
    }
    return folders;
  }

  // The file that shows `runner` to have tests to run; empty if there is none.
  std::string Confirmation(const std::string& command, std::string_view runner) const {
    for (const std::string& folder : FoldersOf(command)) {
      for (const TestMarker& marker : survey_.ConfirmedTests(folder)) {
        if (RunnerOf(marker.command) == runner) return absl::StrCat(folder, marker.file);
      }
      for (const char* own : {"pytest.ini", "conftest.py", "tests/conftest.py"}) {
        if (runner == "pytest" && survey_.files.Has(folder + own)) return folder + own;
      }
    }
    return "";
  }

  void CompareTooling(const std::string& owner, const std::string& id, const v1::Tooling& tooling) {
    if (tooling.has_command())
      drift_.not_compared.emplace_back("validator-tooling", owner + " runs a command of its own");
    const std::string& command = tooling.test_command();
    if (IsUnsetTestCommand(command)) return;
    const std::string claim = absl::StrCat(owner, " tests with `", FirstLine(command, 200), "`");
    const std::string_view runner = RunnerOf(command);
    if (runner.empty()) {
      drift_.not_compared.emplace_back("test-commands", claim + ", which names no known runner");
      return;
    }
    const std::string file = Confirmation(command, runner);
    Add(!file.empty(),
        {"test-commands", id, claim,
         file.empty()
             ? absl::StrCat("nothing declares tests for ", runner,
                            " at the project's root, where it runs, or in a folder it names")
             : file + " confirms it",
         file.empty() ? Evidence() : Evidence{file}});
  }

  const v1::Protocol& protocol_;
  const Survey& survey_;
  Drift& drift_;
  // Each entry of each declared module's `paths`.
  std::multimap<std::string, std::pair<const v1::Module*, const std::string*>> by_folder_;
};

}  // namespace

Drift Drift::Between(const v1::Protocol& protocol, const Survey& survey) {
  Drift drift{.protocol_id = protocol.id(), .uses_modules = !protocol.modules().empty()};
  Comparer(protocol, survey, drift).Run();
  return drift;
}

std::string Drift::Summary() const {
  return absl::StrCat(Count(divergences.size(), "divergence"), ", ",
                      Count(agreements.size(), "agreement"), ", ", not_compared.size(),
                      " not compared");
}

Json Drift::ToJson() const {
  std::set<std::string> made;
  const auto agreement_json = [&](const Comparison& one) {
    made.insert(one.check);
    return Json{{"check", one.check},
                {"statement", one.claim + "; " + one.observation},
                {"subject", one.subject},
                {"evidence", JsonArray(one.evidence)}};
  };
  const auto divergence_json = [&](const Comparison& one) {
    made.insert(one.check);
    return Json{{"check", one.check},
                {"subject", one.subject},
                {"claim", one.claim},
                {"observation", one.observation},
                {"evidence", JsonArray(one.evidence)}};
  };
  const Json agreed = JsonArray(agreements, agreement_json);
  const Json diverged = JsonArray(divergences, divergence_json);
  return {{"protocol_id", protocol_id},
          {"uses_modules", uses_modules},
          {"shape", uses_modules ? "modules" : "whole_repository"},
          {"summary", Summary()},
          {"checks_made", JsonArray(made)},
          {"has_divergences", !divergences.empty()},
          {"agreements", agreed},
          {"divergences", diverged},
          {"not_compared", JsonArray(not_compared, [](const auto& skipped) {
             return Json{{"check", skipped.first}, {"reason", skipped.second}};
           })}};
}

}  // namespace snodo
