#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "cli/commands/commands.h"
#include "cli/flow/open_project.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/config/coders.h"
#include "common/config/participants.h"
#include "common/config/providers.h"

namespace snodo {
namespace {

// The dotted key of the last entry that begins on or before `line`.
std::string KeyAt(const YamlNode& node, int line) {
  const YamlEntry* last = nullptr;
  for (const YamlEntry& entry : node.entries) {
    if (entry.position.line <= line) last = &entry;
  }
  if (last == nullptr) return "";
  const std::string inner = KeyAt(*last->value, line);
  return inner.empty() ? last->key : absl::StrCat(last->key, ".", inner);
}

class ConfigReport {
 public:
  // Messages have the form "cause; remedy".
  void Add(const std::string& key, const std::string& place, std::string_view message) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(message, absl::MaxSplits("; ", 1));
    findings_.push_back({{"path", key},
                         {"section", key.substr(0, key.find('.'))},
                         {"message", parts.first},
                         {"hint", TextOrNull(parts.second)}});
    lines_.push_back(absl::StrCat(place, key, key.empty() ? "" : ": ", message));
  }
  void Check(const std::string& key, const absl::Status& status) {
    if (!status.ok()) Add(key, "", status.message());
  }

  int Show(const Args& args) const {
    Json fields = {{"findings", findings_}};
    if (lines_.empty()) return args.Show(fields, UserConfigPath().native() + " is in order.");
    fields["error"] = Count(lines_.size(), "finding");
    return args.Show(fields, absl::StrJoin(lines_, "\n"), 1);
  }

 private:
  Json findings_ = Json::array();
  std::vector<std::string> lines_;
};

// What would stop a run, though the file loads.
void CheckMeaning(const Config& config, ConfigReport& report) {
  v1::Credentials credentials;
  std::vector<std::string> providers = config.BlockNames("providers");
  for (const std::string& name : providers)
    report.Check("providers." + name, ResolveModel(config, name + "/any", credentials).status());
  for (const auto& [key, model] : ConfiguredModels(config)) {
    const absl::StatusOr<std::string> provider = ProviderOf(config, model);
    if (!config.Has(key) || (provider.ok() && std::ranges::contains(providers, *provider)))
      continue;
    report.Check(key, ResolveModel(config, model, credentials).status());
  }
  for (const std::string& name : config.BlockNames("coders"))
    report.Check("coders." + name, CheckExternalCoder(config, name));
  for (const std::string& name : config.BlockNames("council"))
    report.Check("council." + name,
                 ChooseParticipant(config, name, /*on_server=*/false, credentials).status());
  for (const std::string& model : config.BlockNames("model_info")) {
    const std::string key = "model_info." + model;
    const absl::StatusOr<v1::ModelEndpoint> endpoint = ResolveModel(config, model, credentials);
    report.Check(key, ProviderOf(config, model).status());
    if (endpoint.ok() && endpoint->facts().prices().empty() &&
        (config.Has(key + ".input_cost") || config.Has(key + ".output_cost")))
      report.Add(key, "", "half a price is none; set both `input_cost` and `output_cost`");
  }
}

Outcome ValidateConfig(const Args& args) {
  const absl::StatusOr<std::string> source = ReadFile(UserConfigPath(), limits::kYamlBytes);
  if (!absl::IsNotFound(source.status())) ABSL_RETURN_IF_ERROR(source.status());
  Findings findings;
  const Config config = Config::Examine(source.value_or(""), findings);
  ConfigReport report;
  for (const Finding& finding : findings.Sorted()) {
    report.Add(config.root() ? KeyAt(*config.root(), finding.position.line) : "",
               absl::StrCat(UserConfigPath().native(), ":", finding.position.line, ": "),
               finding.message);
  }
  if (!findings.has_errors()) CheckMeaning(config, report);
  return report.Show(args);
}

}  // namespace

Command ConfigValidateCommand() {
  return {"validate",
          "Check the file, and that each model has a provider and a key. Calls nobody",
          {},
          ValidateConfig};
}

}  // namespace snodo
