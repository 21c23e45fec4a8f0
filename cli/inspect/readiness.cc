#include "cli/inspect/readiness.h"

#include <re2/re2.h>

#include <cmath>

#include "cli/inspect/cited_paths.h"
#include "cli/inspect/decision_record.h"
#include "cli/inspect/file_list.h"
#include "cli/inspect/workstation.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

enum class Presence { kMissing, kUncommitted, kCommitted };

// Something that has to be committed.
struct Need {
  std::string check;
  std::string subject;
  Presence presence = Presence::kMissing;
  v1::Severity severity = v1::SEVERITY_WARN;
  ModeIds modes;
  // What is on disk, or should be.
  std::string path;
  std::string if_missing;
  std::string remedy;
};

constexpr std::array<std::pair<std::string_view, const char*>, 4> kCoderFiles = {
    {{"agy", ".agy"},
     {"agy", ".gemini"},
     {"opencode-cli", "opencode.json"},
     {"opencode-cli", "opencode.toml"}}};

bool NeedsDecisions(const v1::Validator& validator) {
  static const RE2 kMention(R"((?i)\b(decisions?|ADRs?)\b)");
  return validator.type() == "architecture" ||
         std::ranges::any_of(validator.criteria(), [](const std::string& criterion) {
           return RE2::PartialMatch(criterion, kMention);
         });
}

class RepositoryChecker {
 public:
  RepositoryChecker(const SurveySite& site, Readiness& result) : site_(site), result_(result) {
    committed_ = site.git.ok() ? FileList::Committed(site.top) : site.git;
    if (committed_.ok()) return;
    ++result_.total_checks;
    result_.findings.push_back({.id = "git_check_unavailable",
                                .severity = v1::SEVERITY_BLOCKER,
                                .finding = std::string(committed_.status().message()),
                                .remediation = "Mend git; until then no file can be checked.",
                                .fix_cost = 2});
  }

  void CheckProtocol(const Path& file) {
    const std::string path = file.lexically_proximate(site_.top);
    const Presence presence = Exists(file) ? Find(path) : Presence::kMissing;
    Record({.check = "protocol",
            .presence = presence,
            .severity = presence == Presence::kMissing ? v1::SEVERITY_BLOCKER : v1::SEVERITY_WARN,
            .path = path,
            .if_missing = "There is no protocol at " + path + ".",
            .remedy = "Run `snodo init`, and commit the protocol."});
  }

  // `rules` has an entry for each mode.
  void CheckRules(const v1::Protocol& protocol, const v1::Module* module,
                  const std::vector<v1::Rules>& rules) {
    for (const v1::Validator& declared : protocol.validators()) {
      const v1::Validator* validator = &declared;
      ModeIds modes;
      for (const v1::Rules& one : rules) {
        if (const v1::Validator* applied = FindById(one.validators(), declared.id())) {
          validator = applied;
          modes.insert(one.mode().id());
        }
      }
      if (module != nullptr && modes.empty()) continue;
      if (NeedsDecisions(*validator)) CheckDecisions(protocol, module, declared.id(), modes);
      if (KindOf(*validator) == ValidatorKind::kQuality) CheckTests(*validator, modes);
      for (const std::string& criterion : validator->criteria()) Cite(criterion, modes);
    }
    for (const v1::Rules& one : rules) {
      for (const v1::Constraint& constraint : one.constraints())
        Cite(constraint.description(), {one.mode().id()});
    }
    CheckCitations();
    CheckCoderFiles(protocol);
    if (module != nullptr) CheckModulePaths(*module);
  }

  // In the project's folder, committed or not.
  HasFile OnDisk() const {
    return [this](std::string_view name) { return Exists(site_.root / name); };
  }

 private:
  Presence Find(const std::string& entry) const {
    if (committed_.ok() && committed_->Matches(entry)) return Presence::kCommitted;
    const std::string folder = FixedFolderOf(entry);
    const bool whole_folder = entry == folder + "**" || entry == folder + "*";
    return Exists(site_.top / (whole_folder ? folder : entry)) ? Presence::kUncommitted
                                                               : Presence::kMissing;
  }

  void Record(const Need& need) {
    const bool missing = need.presence == Presence::kMissing;
    if (need.presence == Presence::kUncommitted && !committed_.ok()) return;
    ++result_.total_checks;
    if (need.presence == Presence::kCommitted) {
      ++result_.passed_checks;
      return;
    }
    const std::string id = missing && need.check == "quality_marker"
                               ? "quality_test_command_unresolvable"
                               : need.check + (missing ? "_missing" : "_uncommitted");
    result_.findings.push_back(
        {.id = need.subject.empty() ? id : id + ":" + need.subject,
         .severity = need.severity,
         .modes = need.modes,
         .finding = missing ? need.if_missing
                            : need.path + " is not committed, and tasks see only commits.",
         .remediation = missing ? need.remedy : "Commit " + need.path + ".",
         .fix_cost = missing ? 2 : 1});
  }

  // A validator reads the records of the modules that it judges, and the project's.
  void CheckDecisions(const v1::Protocol& protocol, const v1::Module* module, const std::string& id,
                      const ModeIds& modes) {
    std::vector<std::string> folders;
    const auto add = [&](const v1::Module* owner) {
      std::ranges::copy(DecisionFoldersOf(site_, owner), std::back_inserter(folders));
    };
    for (const v1::Module& one : protocol.modules()) {
      if (&one == module || (modes.empty() && std::ranges::contains(one.validators(), id)))
        add(&one);
    }
    add(nullptr);
    Need need{.check = "architecture_decisions",
              .subject = id,
              .severity = v1::SEVERITY_BLOCKER,
              .modes = modes,
              .if_missing = "The validator `" + id + "` has no decision record to judge by.",
              .remedy = "Write one as a .md file in " + folders.front() + ", and commit it."};
    for (const std::string& folder : folders) {
      if (committed_.ok() && committed_->HasMarkdown(folder)) need.presence = Presence::kCommitted;
      if (need.presence != Presence::kMissing) continue;
      const auto names = ListFolder(site_.top / folder);
      if (!names.ok() || std::ranges::none_of(*names, IsMarkdown)) continue;
      need.presence = Presence::kUncommitted;
      need.path = folder;
    }
    Record(need);
  }

  void CheckTests(const v1::Validator& validator, const ModeIds& modes) {
    const auto is_committed = [&](std::string_view name) {
      return committed_.ok() && committed_->Has(absl::StrCat(site_.prefix, name));
    };
    const std::optional<TestMarker> on_disk = DetectTestMarker(OnDisk());
    const bool resolved = !IsUnsetTestCommand(validator.tooling().test_command()) ||
                          DetectTestMarker(is_committed).has_value();
    Record({.check = "quality_marker",
            .subject = validator.id(),
            .presence = resolved  ? Presence::kCommitted
                        : on_disk ? Presence::kUncommitted
                                  : Presence::kMissing,
            .severity = v1::SEVERITY_BLOCKER,
            .modes = modes,
            .path = absl::StrCat(site_.prefix, on_disk.value_or(TestMarker{}).file),
            .if_missing = "The validator `" + validator.id() +
                          "` has no test command, so changes would land untested.",
            .remedy = "Set its `tooling.test_command`."});
  }

  void Cite(const std::string& prose, const ModeIds& modes) {
    const auto is_folder = [&](const std::string& name) {
      return IsFolder(site_.top / name) || IsFolder(site_.root / name);
    };
    for (const std::string& path : CitedPaths(prose, is_folder))
      cited_[path].insert(modes.begin(), modes.end());
  }

  void CheckCitations() {
    for (const auto& [path, modes] : cited_) {
      Presence presence = std::max(Find(path), Find(site_.prefix + path));
      // A bare name, such as package.json, may mean a file in any folder.
      if (presence == Presence::kMissing && FolderOf(path).empty()) presence = Find("*/" + path);
      Record({.check = "cited_path",
              .subject = path,
              .presence = presence,
              .modes = modes,
              .path = path,
              .if_missing = "The protocol cites " + path + ", which does not exist.",
              .remedy = "Write and commit it, or mend the rule that cites it."});
    }
  }

  void CheckCoderFiles(const v1::Protocol& protocol) {
    for (const auto& [coder, name] : kCoderFiles) {
      ModeIds modes;
      for (const v1::Mode& mode : protocol.modes()) {
        if (mode.coder() == coder) modes.insert(mode.id());
      }
      const std::string path = site_.prefix + name;
      if (modes.empty() || !Exists(site_.top / path)) continue;
      Record({.check = "coder_config",
              .subject = name,
              .presence = Find(path),
              .modes = modes,
              .path = path});
    }
  }

  void CheckModulePaths(const v1::Module& module) {
    for (const std::string& entry : module.paths()) {
      Record({.check = "module_path",
              .subject = entry,
              .presence = Find(entry),
              .path = entry,
              .if_missing = "No committed file matches " + entry + ".",
              .remedy = "Mend the module's `paths`."});
    }
  }

  const SurveySite& site_;
  Readiness& result_;
  absl::StatusOr<FileList> committed_;
  std::map<std::string, ModeIds> cited_;
};

absl::Status CheckUnder(const v1::Protocol& protocol, const ReadinessRequest& request,
                        RepositoryChecker& checker, Readiness& result) {
  result.protocol_id = protocol.id();
  if (!request.mode.empty())
    ABSL_RETURN_IF_ERROR(ResolveRules(protocol, request.mode, "").status());
  std::vector<v1::Rules> rules;
  for (const v1::Mode& mode : protocol.modes()) {
    ABSL_ASSIGN_OR_RETURN(rules.emplace_back(), ResolveRules(protocol, mode.id(), request.module));
  }
  checker.CheckRules(protocol, FindById(protocol.modules(), request.module), rules);
  if (request.config != nullptr) {
    std::ranges::move(CheckWorkstation(*request.config, rules, checker.OnDisk()),
                      std::back_inserter(result.findings));
  }
  for (ReadinessFinding& finding : result.findings) {
    if (!finding.modes.empty()) continue;
    for (const v1::Mode& mode : protocol.modes()) finding.modes.insert(mode.id());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Readiness> Readiness::Check(const SurveySite& site,
                                           const ReadinessRequest& request) {
  Readiness result{.mode = request.mode, .module = request.module};
  std::error_code ignored;
  const Path path =
      request.protocol_path.empty()
          ? site.protocol_path()
          : std::filesystem::absolute(request.protocol_path, ignored).lexically_normal();
  RepositoryChecker checker(site, result);
  checker.CheckProtocol(path);
  if (Exists(path)) {
    ABSL_ASSIGN_OR_RETURN(const ProtocolFile file, ProtocolFile::Load(path));
    result.warnings = absl::StrSplit(file.warnings, '\n', absl::SkipEmpty());
    ABSL_RETURN_IF_ERROR(CheckUnder(file.protocol, request, checker, result));
  }
  std::ranges::sort(result.findings, {}, [](const ReadinessFinding& finding) {
    return std::tuple(-finding.severity, finding.fix_cost, std::string_view(finding.id));
  });
  return result;
}

int Readiness::score() const {
  return static_cast<int>(std::lround(100.0 * passed_checks / std::max(total_checks, 1)));
}

std::vector<ReadinessFinding> Readiness::Shown() const {
  std::vector<ReadinessFinding> shown = findings;
  std::erase_if(shown, [&](const ReadinessFinding& finding) {
    return !mode.empty() && !finding.modes.empty() && !finding.modes.contains(mode);
  });
  return shown;
}

Json Readiness::ToJson(const SurveySite& site) const {
  const std::vector<ReadinessFinding> shown = Shown();
  const auto of_workstation = std::ranges::count_if(shown, &ReadinessFinding::workstation);
  const auto finding_json = [](const ReadinessFinding& finding) {
    return Json{{"id", finding.id},
                {"kind", finding.workstation ? "workstation" : "repository"},
                {"severity", Word(finding.severity)},
                {"modes", JsonArray(finding.modes)},
                {"finding", finding.finding},
                {"remediation", finding.remediation},
                {"fix_cost", finding.fix_cost}};
  };
  Json json = site.Identity();
  json.update({{"mode_filter", TextOrNull(mode)},
               {"module", TextOrNull(module)},
               {"protocol_id", TextOrNull(protocol_id)},
               {"score", score()},
               {"total_checks", total_checks},
               {"passed_checks", passed_checks},
               {"repository_findings_count", std::ssize(shown) - of_workstation},
               {"workstation_findings_count", of_workstation},
               {"warnings", JsonArray(warnings)},
               {"extensions", Json::object()},
               {"findings", JsonArray(shown, finding_json)}});
  return json;
}

}  // namespace snodo
