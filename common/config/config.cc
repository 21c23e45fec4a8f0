#include "common/config/config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <array>
#include <climits>
#include <set>

#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/config/headers.h"
#include "common/config/notifications.h"
#include "common/yaml/edit.h"
#include "common/yaml/reader.h"

namespace snodo {
namespace {

enum Type {
  kText,
  kSecret,
  kSecretLines,
  kInt,
  kNumber,
  kBool,
  kList,
  kHeaders,
  kRoutes,
  kTargets
};

struct Setting {
  // `*` stands for the name of a block.
  std::string_view key;
  Type type = kText;
  std::string_view fallback = "";
  int min = 1;
  int max = INT_MAX;
};

constexpr auto kSettings = std::to_array<Setting>({
    {"model", kText, "claude-sonnet-5-6"},
    {"default_model"},
    {"engine.max_subtask_depth", kInt, "3", 1, 10},
    {"engine.max_session_age_days", kInt, "30", 1, 365},
    {"engine.token_ttl_seconds", kInt, "600", 60, 86'400},
    {"llm.num_retries", kInt, "3", 0, 10},
    {"llm.coder.model"},
    {"llm.coder.reasoning_effort"},
    {"llm.coder.temperature", kNumber, "", 0, 2},
    {"llm.coder.max_tokens", kInt, "16000"},
    {"llm.coder.max_tool_turns", kInt, "50", 1, 200},
    {"llm.coder.timeout_seconds", kInt, "1800"},
    {"llm.coder.silence_timeout_seconds", kInt, "600"},
    {"llm.coder.concurrency", kInt},
    {"llm.coder.sandboxed", kBool},
    {"llm.validator.model"},
    {"llm.validator.reasoning_effort"},
    {"llm.validator.max_tokens", kInt, "8000"},
    {"llm.validator.max_tool_turns", kInt, "6", 1, 200},
    {"llm.validator.fallback", kList},
    {"llm.validator_llm.model"},
    {"llm.classifier.model"},
    {"llm.classifier.reasoning_effort"},
    {"llm.classifier.max_tokens", kInt, "2000"},
    {"llm.classifier.temperature", kNumber, "", 0, 2},
    {"llm.recon.num_agents", kInt, "1"},
    {"llm.recon.models", kList},
    {"llm.recon.reasoning_effort"},
    {"llm.recon.max_tokens", kInt, "16000"},
    {"llm.recon.max_tool_turns", kInt, "40", 1, 200},
    {"llm.recon.deadline_seconds", kInt, "300"},
    {"llm.council.reasoning_effort"},
    {"llm.council.max_tokens", kInt, "16000"},
    {"llm.council.max_tool_turns", kInt, "20", 1, 200},
    {"llm.council.timeout_seconds", kInt, "600"},
    {"llm.wave.max_age_days", kInt, "14"},
    {"llm.wave.max_idle_days", kInt, "5"},
    {"llm.wave.max_tokens", kInt},
    {"llm.wave.temperature", kNumber, "", 0, 2},
    {"providers.*.api_key", kSecret},
    {"providers.*.api_key_env"},
    {"providers.*.base_url"},
    {"providers.*.litellm_provider"},
    {"providers.*.account_id"},
    {"providers.*.account_id_env"},
    {"providers.*.models_endpoint"},
    {"providers.*.api_key_ref"},
    {"providers.*.auth"},
    {"providers.*.catalog_provider"},
    {"providers.*.context_tokens", kInt},
    {"providers.*.extra_headers", kHeaders},
    {"providers.*.model_routes", kRoutes},
    {"providers.*.probe_model"},
    {"model_info.*.context_tokens", kInt},
    {"model_info.*.input_cost", kNumber, "", 0},
    {"model_info.*.output_cost", kNumber, "", 0},
    {"model_info.*.cache_read_cost", kNumber, "", 0},
    {"model_info.*.cache_write_cost", kNumber, "", 0},
    {"code_hosts.*.host"},
    {"code_hosts.*.type"},
    {"code_hosts.*.api_url"},
    {"code_hosts.*.token", kSecret},
    {"code_hosts.*.token_env"},
    {"code_hosts.*.ssh_key", kSecretLines},
    {"code_hosts.*.known_hosts"},
    {"coders.*.program"},
    {"coders.*.install_hint"},
    {"coders.*.model"},
    {"coders.*.model_prefix"},
    {"coders.*.auth"},
    {"coders.*.server_ready"},
    {"coders.*.key_model"},
    {"coders.*.usage_event"},
    {"coders.*.failure_pattern"},
    {"coders.*.prints_progress", kBool},
    {"coders.*.arguments", kList},
    {"coders.*.model_arguments", kList},
    {"coders.*.version_arguments", kList},
    {"coders.*.server_arguments", kList},
    {"coders.*.closing_arguments", kList},
    {"coders.*.environment", kList},
    {"coders.*.files", kList},
    {"coders.*.hosts", kList},
    {"coders.*.credential_paths", kList},
    {"coders.*.credential_variables", kList},
    {"coders.*.folder_variables", kList},
    {"coders.*.key_formats", kList},
    {"coders.*.key_arguments", kList},
    {"coders.*.key_environment", kList},
    {"coders.*.key_files", kList},
    {"coders.*.input_tokens", kList},
    {"coders.*.output_tokens", kList},
    {"council.*.model"},
    {"council.*.coder"},
    {"council.*.url"},
    {"council.*.api_key", kSecret},
    {"council.*.perspective"},
    {"council.*.timeout_seconds", kInt},
    {"notifications.targets", kTargets},
    {"notifications.events", kList},
    {"notifications.silence_threshold_seconds", kInt, "900"},
    {"server.allowed_models", kList},
    {"console.url"},
    {"oidc.issuer"},
    {"oidc.client_id"},
    {"oidc.client_secret", kSecret},
    {"sandbox.image", kText, "snodo-worker:latest"},
    {"sandbox.mounts", kList},
    {"sandbox.pass_env", kList},
    {"sandbox.allowed_hosts", kList},
    {"sandbox.memory_mb", kInt, "8192", 64},
    {"sandbox.max_processes", kInt, "1024", 8},
    {"cloud.api_key", kSecret},
    {"cloud.api_url"},
    {"cloud.sync_enabled", kBool, "false"},
});

// Sections whose blocks are named by the user.
constexpr auto kNamedSections =
    std::to_array<std::string_view>({"providers", "code_hosts", "model_info", "coders", "council"});

// A block's name may hold dots.
std::vector<std::string> SplitKey(std::string_view key) {
  const size_t first = key.find('.');
  const size_t last = key.rfind('.');
  if (first == last || !std::ranges::contains(kNamedSections, key.substr(0, first)))
    return absl::StrSplit(key, '.');
  return {std::string(key.substr(0, first)), std::string(key.substr(first + 1, last - first - 1)),
          std::string(key.substr(last + 1))};
}

absl::StatusOr<Setting> FindSetting(std::string_view key) {
  std::vector<std::string> parts = SplitKey(key);
  if (parts.size() == 3 && std::ranges::contains(kNamedSections, parts[0]) && !parts[1].empty())
    parts[1] = "*";
  const std::string pattern = absl::StrJoin(parts, ".");
  std::vector<std::string> keys;
  for (const Setting& setting : kSettings) {
    if (setting.key == pattern) return setting;
    keys.emplace_back(setting.key);
  }
  const std::string likely = NearMiss(pattern, keys);
  return NotFound(
      "there is no setting `", key, "`; ",
      likely.empty() ? "`snodo config show` lists them" : "did you mean `" + likely + "`?");
}

void CheckValue(MapReader& map, std::string_view name, const Setting& setting) {
  switch (setting.type) {
    case kText:
    case kSecretLines:
      map.Text(name);
      break;
    case kSecret:
      if (const auto key = map.Text(name);
          key && !std::ranges::all_of(absl::StripAsciiWhitespace(*key), absl::ascii_isgraph)) {
        map.findings().Error(map.Where(name),
                             "the key holds a space or a character outside ASCII; paste it again");
      }
      break;
    case kInt:
      map.Int(name, setting.min, setting.max);
      break;
    case kNumber:
      map.Number(name, setting.min, setting.max);
      break;
    case kBool:
      map.Bool(name);
      break;
    case kList:
      map.TextList(name);
      break;
    case kHeaders:
      CheckHeaders(map.Map(name));
      break;
    case kRoutes:
      for (const YamlPtr& item : map.List(name)) {
        MapReader route(item, "a route", map.findings());
        route.RequiredText("match");
        route.RequiredText("litellm_provider");
      }
      break;
    case kTargets:
      break;
  }
}

// Checks the mapping whose keys begin with `prefix`.
void CheckSection(MapReader map, const std::string& prefix) {
  std::set<std::string_view> sections;
  for (const Setting& setting : kSettings) {
    std::string_view rest = setting.key;
    if (!absl::ConsumePrefix(&rest, prefix)) continue;
    if (const size_t dot = rest.find('.'); dot != std::string_view::npos) {
      sections.insert(rest.substr(0, dot));
    } else {
      CheckValue(map, rest, setting);
    }
  }
  // Examine checks this one.
  sections.erase("notifications");
  for (const std::string_view section : sections) {
    const std::string inner = absl::StrCat(prefix, section, ".");
    if (section != "*") {
      CheckSection(map.Map(section), inner);
      continue;
    }
    for (const YamlEntry& entry : map.entries()) CheckSection(map.Map(entry.key), inner);
  }
  if (prefix.starts_with("llm.") || prefix == "sandbox." || prefix == "code_hosts.*." ||
      prefix == "coders.*." || prefix == "model_info.*." || prefix == "council.*.")
    map.ReportUnknownKeys(MapReader::Unknown::kError);
}

// What the user typed, as a YAML value of the setting's type.
std::string ToYaml(const Setting& setting, std::string_view typed) {
  typed = absl::StripAsciiWhitespace(typed);
  if (setting.type >= kHeaders) return std::string(typed);
  if (setting.type != kList) {
    const auto plain = [](char c) { return absl::ascii_isalnum(c) || c == '.'; };
    const bool bare =
        setting.type > kSecretLines && !typed.empty() && std::ranges::all_of(typed, plain);
    return bare ? std::string(typed) : YamlString(typed);
  }
  if (typed.starts_with('[')) return std::string(typed);
  std::vector<std::string> items;
  for (const std::string_view item : absl::StrSplit(typed, ',', absl::SkipWhitespace())) {
    items.push_back(YamlString(absl::StripAsciiWhitespace(item)));
  }
  return absl::StrCat("[", absl::StrJoin(items, ", "), "]");
}

absl::StatusOr<std::string> ReadSource(const Path& path) {
  absl::StatusOr<std::string> source = ReadFile(path, limits::kYamlBytes);
  return absl::IsNotFound(source.status()) ? "" : source;
}

}  // namespace

Path SnodoHome() {
  const std::string home = GetEnv("SNODO_HOME");
  std::error_code ignored;
  const Path path = std::filesystem::absolute(
      home.empty() ? Path(GetEnv("HOME")) / ".snodo" : Path(home), ignored);
  return std::filesystem::weakly_canonical(path / "x", ignored).parent_path();
}

absl::StatusOr<Config> Config::Load(const Path& path) {
  ABSL_ASSIGN_OR_RETURN(const std::string source, ReadSource(path));
  return Parse(source, path);
}

Config Config::Examine(std::string_view source, Findings& findings) {
  Config config;
  config.root_ = ParseYaml(source, findings);
  if (config.root_) {
    MapReader root(config.root_, "the configuration", findings);
    CheckSection(root, "");
    if (root.Get("api_keys") && !root.Get("providers")) {
      findings.Error(root.Where("api_keys"),
                     "`api_keys` is not read; move each key to `providers.<name>.api_key`");
    }
    // A notification that cannot be sent is no reason to stop a task.
    Findings faults;
    ReadNotifications(config, faults);
    for (const Finding& fault : faults.Sorted()) findings.Warn(fault.position, fault.message);
    for (const std::string name : {"max_tokens", "temperature"}) {
      if (!config.Has("llm.wave." + name)) continue;
      findings.Warn(
          config.Find("llm.wave." + name)->position,
          absl::StrCat("this sets the classifier's ", name, "; move it to `llm.classifier`"));
    }
  }
  return config;
}

absl::StatusOr<Config> Config::Parse(std::string_view source, const Path& path) {
  Findings findings;
  Config config = Examine(source, findings);
  if (findings.has_errors()) return InvalidArgument(findings.Format(path.native()));
  config.warnings_ = findings.Format(path.native());
  return config;
}

absl::StatusOr<std::string> Config::Edit(std::string_view source, std::string_view key,
                                         const std::optional<std::string>& value) {
  ABSL_ASSIGN_OR_RETURN(const Setting setting, FindSetting(key));
  std::optional<std::string> yaml;
  if (value) {
    yaml = ToYaml(setting, *value);
    ABSL_ASSIGN_OR_RETURN(const std::string alone, EditYaml("", SplitKey(key), yaml));
    Findings findings;
    const Config config = Examine(alone, findings);
    // What is only a warning in a file is refused here.
    Findings faults;
    if (!findings.has_errors()) ReadNotifications(config, faults);
    for (const Finding& finding : (faults.has_errors() ? faults : findings).Sorted()) {
      if (finding.is_error) return InvalidArgument(finding.message);
    }
  }
  return EditYaml(source, SplitKey(key), yaml);
}

absl::Status Config::Change(const Path& path, std::string_view key,
                            const std::optional<std::string>& value) {
  ABSL_RETURN_IF_ERROR(Edit("", key, value).status());
  ABSL_RETURN_IF_ERROR(MakeFolders(path.parent_path(), 0700));
  ABSL_ASSIGN_OR_RETURN(const Fd lock, LockFile(path.parent_path(), /*wait=*/true));
  ABSL_ASSIGN_OR_RETURN(const std::string source, ReadSource(path));
  const absl::StatusOr<std::string> edited = Edit(source, key, value);
  return edited.ok() ? ReplaceFile(path, *edited, 0600) : Annotate(edited.status(), path.native());
}

YamlPtr Config::Find(std::string_view key) const {
  YamlPtr node = root_;
  for (const std::string& part : SplitKey(key)) {
    const YamlEntry* entry = node->Find(part);
    if (entry == nullptr || entry->value->kind == YamlNode::Kind::kNull) return nullptr;
    node = entry->value;
  }
  return node;
}

bool Config::Has(std::string_view key) const { return Find(key) != nullptr; }

std::string Config::Text(std::string_view key) const {
  const YamlPtr node = Find(key);
  const std::string_view text = node ? absl::StripAsciiWhitespace(node->text) : "";
  return std::string(text.empty() ? FindSetting(key).value().fallback : text);
}

std::optional<double> Config::Number(std::string_view key) const {
  double number = 0;
  return absl::SimpleAtod(Text(key), &number) ? std::optional(number) : std::nullopt;
}

int Config::Int(std::string_view key) const { return static_cast<int>(Number(key).value_or(0)); }

std::vector<std::string> Config::List(std::string_view key) const {
  std::vector<std::string> items;
  if (const YamlPtr node = Find(key)) {
    for (const YamlPtr& item : node->items) items.push_back(item->text);
  }
  return items;
}

std::vector<std::string> Config::BlockNames(std::string_view section) const {
  std::vector<std::string> names;
  if (const YamlPtr blocks = Find(section)) {
    for (const YamlEntry& entry : blocks->entries) names.push_back(entry.key);
  }
  return names;
}

std::vector<std::string> Config::Keys() const {
  std::vector<std::string> keys;
  for (const Setting& setting : kSettings) {
    if (Has(setting.key) || !setting.fallback.empty()) keys.emplace_back(setting.key);
  }
  for (const std::string_view section : kNamedSections) {
    for (const std::string& block : BlockNames(section)) {
      for (const Setting& setting : kSettings) {
        std::string_view name = setting.key;
        if (!absl::ConsumePrefix(&name, absl::StrCat(section, ".*."))) continue;
        if (std::string key = absl::StrCat(section, ".", block, ".", name); Has(key))
          keys.push_back(std::move(key));
      }
    }
  }
  return keys;
}

absl::StatusOr<Json> Config::Show(std::string_view key) const {
  ABSL_ASSIGN_OR_RETURN(const Setting setting, FindSetting(key));
  if (setting.type == kList) return JsonArray(List(key));
  if (setting.type == kRoutes && Has(key)) return Json(Count(Find(key)->items.size(), "route"));
  if (setting.type == kTargets) {
    return JsonArray(ChooseNotifications(*this, "").targets(),
                     [](const v1::NotificationTarget& target) {
                       return absl::StrCat(target.name(), " (", target.type(), "): ****");
                     });
  }
  if (setting.type == kHeaders && Has(key))
    return JsonArray(Find(key)->entries,
                     [](const YamlEntry& header) { return header.key + ": ****"; });
  const std::string text = Text(key);
  if (text.empty()) return Json();
  if (setting.type == kInt) return Json(Int(key));
  if (setting.type == kNumber) return Json(Number(key).value_or(0));
  if (setting.type == kBool) return Json(ParseYamlBool(text).value_or(false));
  return Json(setting.type == kText
                  ? text
                  : absl::StrCat(
                        "****", setting.type == kSecret && text.size() >= 20 ? Tail(text, 4) : ""));
}

}  // namespace snodo
