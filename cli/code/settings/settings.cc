#include "cli/code/settings/settings.h"

#include <absl/strings/match.h>

#include <climits>

#include "cli/code/settings/toml.h"
#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/yaml/reader.h"

namespace snodo::code {
namespace {

// Files written for `sno code` may hold keys that mean nothing here.
constexpr MapReader::Unknown kUnknown = MapReader::Unknown::kWarning;

void Take(MapReader& map, std::string_view key, std::string& value) {
  if (const std::optional<std::string> text = map.Text(key)) value = CleanText(*text);
}

void Take(MapReader& map, std::string_view key, int& value, int least = 0) {
  value = map.Int(key, least, INT_MAX).value_or(value);
}

void Read(MapReader& map, Provider& provider) {
  Take(map, "env_key", provider.env_key);
  Take(map, "base_url", provider.base_url);
  Take(map, "api_kind", provider.api_kind);
  Take(map, "context_tokens", provider.context_tokens);
}

void Read(MapReader& map, Profile& profile) {
  Take(map, "provider", profile.provider);
  Take(map, "model", profile.model);
  Take(map, "weak_model", profile.weak_model);
  Take(map, "think_model", profile.think_model);
  Take(map, "embed_model", profile.embed_model);
}

void Read(MapReader& map, McpServer& server) {
  server = {.argv = map.TextList("args"), .pass_env = map.TextList("pass_env")};
  const std::optional<std::string> command = map.Text("command");
  if (command) server.argv.insert(server.argv.begin(), *command);
  MapReader env = map.Map("env");
  for (const YamlEntry& entry : env.entries())
    server.env[entry.key] = env.Text(entry.key).value_or("");
  Take(map, "cwd", server.cwd);
  Take(map, "url", server.url);
  Take(map, "token_env", server.token_env);
  if (command.has_value() == !server.url.empty())
    map.findings().Error(map.Where("url"), "an MCP server needs either `command` or `url`");
}

void Read(MapReader& map, Limits& limits) {
  Take(map, "tokens", limits.tokens);
  limits.cost = map.Number("cost", 0, INT_MAX).value_or(limits.cost);
  Take(map, "seconds", limits.seconds);
  Take(map, "turns", limits.turns, 1);
  Take(map, "tool_calls", limits.tool_calls);
}

void Read(MapReader& map, TraceSettings& trace) {
  const std::vector<std::string> exporters = {"file", "stdout", "otlp"};
  trace.enabled = map.Bool("enabled").value_or(trace.enabled);
  if (const auto chosen = map.Choice("exporter", exporters)) trace.exporter = exporters[*chosen];
  Take(map, "path", trace.path);
  Take(map, "endpoint", trace.endpoint);
  trace.include_body = map.Bool("include_body").value_or(trace.include_body);
}

template <typename Value>
void ReadTable(MapReader map, Value& value) {
  Read(map, value);
  map.ReportUnknownKeys(kUnknown);
}

template <typename Value>
void ReadNamedTables(MapReader map, std::map<std::string, Value>& values) {
  for (const YamlEntry& entry : map.entries()) ReadTable(map.Map(entry.key), values[entry.key]);
}

// Returns the tables that were left out for want of trust.
std::vector<std::string> ReadRoot(MapReader& root, Settings& settings, bool trusted,
                                  Untrusted untrusted) {
  std::vector<std::string> left_out;
  Settings ignored;
  const auto read = [&](const char* name, bool counts) {
    if (!counts && root.Get(name)) left_out.emplace_back(name);
    return root.Map(name);
  };
  const bool chooses = trusted || untrusted == Untrusted::kChoosesModels;
  Settings& choices = chooses ? settings : ignored;
  ReadNamedTables(read("profiles", chooses), choices.profiles);
  MapReader agent = read("agent", chooses);
  Take(agent, "active", choices.active);
  agent.ReportUnknownKeys(kUnknown);

  Settings& powers = trusted ? settings : ignored;
  const auto table = [&](const char* name) { return read(name, trusted); };
  ReadNamedTables(table("providers"), powers.providers);
  ReadNamedTables(table("mcp_servers"), powers.mcp_servers);
  ReadTable(table("budget"), powers.limits);
  ReadTable(table("otel"), powers.trace);
  MapReader permissions = table("permissions");
  std::ranges::copy(permissions.TextList("allow"), std::back_inserter(powers.allowed_commands));
  permissions.ReportUnknownKeys(kUnknown);
  root.ReportUnknownKeys(kUnknown);
  return left_out;
}

absl::Status Apply(const Path& path, const std::string& text, bool trusted, Untrusted untrusted,
                   Settings& settings) {
  Findings findings;
  MapReader root(ParseToml(text, findings), "the configuration", findings);
  const std::vector<std::string> tables = ReadRoot(root, settings, trusted, untrusted);
  const std::string said = CleanText(findings.Format(path.native()));
  if (findings.has_errors()) return InvalidArgument(said);
  if (!said.empty()) settings.warnings.push_back(said);
  settings.files.push_back(path);
  if (!tables.empty()) settings.untrusted = {path, text, tables};
  return absl::OkStatus();
}

Path TrustMark(const Path& path, const std::string& text) {
  return SnoHome() / "trusted" / HashFields({path.native(), text});
}

}  // namespace

Path SnoHome() {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(Path(GetEnv("HOME")) / ".sno", ignored);
}

absl::Status MakeSnoFolder(const Path& folder) {
  if (!Path(GetEnv("HOME")).is_absolute()) return FailedPrecondition("HOME is not set to a folder");
  ABSL_RETURN_IF_ERROR(MakeFolders(SnoHome(), 0700));
  return MakeFolders(folder, 0700);
}

bool IsOn(const std::string& variable) {
  const std::string value = GetEnv(variable);
  return ParseYamlBool(value).value_or(value == "1");
}

const std::vector<std::string>& ModeNames() {
  static const auto* const kNames =
      new std::vector<std::string>{"plan", "ask", "auto-edits", "autonomous"};
  return *kNames;
}

std::optional<Mode> ModeNamed(std::string_view name) {
  for (size_t i = 0; i < ModeNames().size(); ++i) {
    if (absl::EqualsIgnoreCase(name, ModeNames()[i])) return static_cast<Mode>(i);
  }
  return std::nullopt;
}

Path UserSettingsPath() { return SnoHome() / "config.toml"; }

absl::StatusOr<Settings> Settings::Load(const Path& root, const Path& folder, Untrusted untrusted) {
  Settings settings;
  if (Exists(UserSettingsPath())) {
    ABSL_ASSIGN_OR_RETURN(const std::string text,
                          ReadFile(UserSettingsPath(), snodo::limits::kYamlBytes));
    ABSL_RETURN_IF_ERROR(Apply(UserSettingsPath(), text, /*trusted=*/true, untrusted, settings));
  }
  for (Path above = folder; IsWithin(above, root) && above.has_relative_path();
       above = above.parent_path()) {
    const Path path = above / ".sno/config.toml";
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored) ||
        std::filesystem::equivalent(path, UserSettingsPath(), ignored))
      continue;
    ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, snodo::limits::kYamlBytes));
    ABSL_RETURN_IF_ERROR(Apply(path, text, Exists(TrustMark(path, text)), untrusted, settings));
    break;
  }
  return settings;
}

absl::Status Trust(const UntrustedFile& file) {
  const Path mark = TrustMark(file.path, file.text);
  ABSL_RETURN_IF_ERROR(MakeSnoFolder(mark.parent_path()));
  return WriteFile(mark, file.path.native() + "\n");
}

absl::Status ChangeUserSettings(const std::vector<Assignment>& assignments) {
  const Path path = UserSettingsPath();
  ABSL_RETURN_IF_ERROR(MakeSnoFolder(SnoHome()));
  ABSL_ASSIGN_OR_RETURN(const Fd lock, LockFile(SnoHome(), /*wait=*/true));
  absl::StatusOr<std::string> text = Exists(path) ? ReadFile(path, snodo::limits::kYamlBytes) : "";
  for (const auto& [table, key, value] : assignments) {
    if (text.ok()) text = SetToml(*text, table, key, value);
  }
  return text.ok() ? ReplaceFile(path, *text, 0600) : Annotate(text.status(), path.native());
}

}  // namespace snodo::code
