#include "cli/inspect/workstation.h"

#include <re2/re2.h>
#include <unistd.h>

#include "common/base/process.h"
#include "common/base/text.h"
#include "common/config/coders.h"
#include "common/config/run_settings.h"
#include "common/protocol/rules.h"

namespace snodo {
namespace {

// The first program that a shell `command` looks up on PATH; empty if that is not plain to see.
std::string ProgramOf(std::string_view command) {
  static const RE2 kProgram(
      R"(^\s*(?:(?:cd|set|export)\s[^;&\n]*(?:&&|;|\n)\s*)*(?:(?:\w+=[\w./:-]*|env|exec|time)\s+)*)"
      R"((\w[\w.+-]*)(?:\s|$))");
  static const RE2 kShellWord("if|for|while|case|until|source|exit|eval|command|cd|set|export");
  std::string program;
  RE2::PartialMatch(command, kProgram, &program);
  return RE2::FullMatch(program, kShellWord) ? "" : program;
}

bool IsOnPath(const std::string& program) {
  const std::vector<std::string> folders = absl::StrSplit(GetEnv("PATH"), ':', absl::SkipEmpty());
  return std::ranges::any_of(folders, [&](const Path& folder) {
    return access((folder / program).c_str(), X_OK) == 0 && !IsFolder(folder / program);
  });
}

// The program that the mode's coder starts; empty for the built-in one.
std::string CoderProgram(const Config& config, const v1::Mode& mode) {
  if (mode.coder() == "command") return ProgramOf(mode.coder_config().command());
  if (!std::ranges::contains(ExternalCoderNames(config), mode.coder())) return "";
  // It names the program even if it then finds no sign-in or key.
  v1::RunSettings settings;
  v1::Credentials unused;
  const auto no_model = [](const std::string& model) { return NotFound(model); };
  ChooseExternalCoder(config, {.name = mode.coder(), .resolve = no_model}, settings, unused)
      .IgnoreError();
  return ProgramOf(settings.external_coder().program());
}

class WorkstationChecker {
 public:
  void CheckMode(const Config& config, const v1::Rules& rules, const HasFile& has_file) {
    const std::string& mode = rules.mode().id();
    for (const v1::Validator& validator : rules.validators()) {
      if (KindOf(validator) != ValidatorKind::kQuality) continue;
      const std::string& own = validator.tooling().test_command();
      const std::string_view command =
          IsUnsetTestCommand(own) ? DetectTestMarker(has_file).value_or(TestMarker{}).command : own;
      Need("quality_runner_missing_on_path", ProgramOf(command), "runs the tests", mode);
    }
    Need("coder_binary_missing", CoderProgram(config, rules.mode()), "is the coder", mode);
    const v1::Execution& execution = rules.execution();
    if (const auto preparation = ChoosePreparation(execution.has_prepare_command()
                                                       ? std::optional(execution.prepare_command())
                                                       : std::nullopt,
                                                   has_file)) {
      Need("prepare_command_binary_missing", ProgramOf(preparation->command),
           "installs the dependencies", mode);
    }
    v1::Credentials unused;
    if (const absl::Status chosen = ChooseRunSettings(config, {.rules = rules}, unused).status();
        !chosen.ok()) {
      const bool misnamed = absl::IsInvalidArgument(chosen);
      Add({.id = misnamed ? "coder_or_model_unknown" : "credential_missing",
           .finding = std::string(chosen.message()),
           .remediation =
               misnamed ? "Mend the name, in the protocol or in config.yml."
                        : "Give the provider its key, or choose a model that you have one for.",
           .fix_cost = 3})
          .modes.insert(mode);
    }
  }

  void CheckKeys(const Config& config) {
    for (const std::string& provider : config.BlockNames("providers")) {
      if (!config.Has("providers." + provider + ".api_key")) continue;
      Add({.id = "plaintext_key_configured:" + provider,
           .finding = "The key for " + provider + " is in config.yml as plain text.",
           .remediation = "Replace `api_key` with `api_key_ref` or `api_key_env`.",
           .fix_cost = 1});
    }
  }

  std::vector<ReadinessFinding> findings;

 private:
  ReadinessFinding& Add(ReadinessFinding finding) {
    finding.workstation = true;
    const auto same = std::ranges::find_if(findings, [&](const ReadinessFinding& other) {
      return other.id == finding.id && other.finding == finding.finding;
    });
    return same != findings.end() ? *same : findings.emplace_back(std::move(finding));
  }

  void Need(const char* id, const std::string& program, const char* use, const std::string& mode) {
    if (program.empty() || IsOnPath(program)) return;
    Add({.id = absl::StrCat(id, ":", program),
         .finding = absl::StrCat("`", program, "`, which ", use, ", is not on your PATH."),
         .remediation = "Install it, or start snodo from a shell that has it.",
         .fix_cost = 3})
        .modes.insert(mode);
  }
};

}  // namespace

std::vector<ReadinessFinding> CheckWorkstation(const Config& config,
                                               const std::vector<v1::Rules>& rules,
                                               const HasFile& has_file) {
  WorkstationChecker checker;
  for (const v1::Rules& one : rules) checker.CheckMode(config, one, has_file);
  checker.CheckKeys(config);
  return std::move(checker.findings);
}

}  // namespace snodo
