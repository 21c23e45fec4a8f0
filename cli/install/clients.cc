#include "cli/install/clients.h"

#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/status.h"

namespace snodo {
namespace {

Path FolderIn(const std::string& variable, const Path& fallback) {
  return GetEnv(variable).empty() ? fallback : Path(GetEnv(variable));
}

absl::StatusOr<std::string> ReadSettings(const Path& file) {
  absl::StatusOr<std::string> text = ReadFile(file, limits::kMessageBytes);
  if (absl::IsNotFound(text.status())) return "";
  return text;
}

// For comparing: the order of keys does not count, and a table with no entry may come or go.
nlohmann::json Meaning(const Json& settings, const std::string& section) {
  nlohmann::json meaning(settings);
  if (Member(settings, section).empty()) meaning.erase(section);
  return meaning;
}

}  // namespace

std::vector<McpClient> FindMcpClients() {
  const Path home = GetEnv("HOME");
  std::vector<McpClient> clients;
  const auto add = [&](const Path& sign, McpClient client) {
    if (sign.is_absolute() && Exists(sign)) clients.push_back(std::move(client));
  };
  for (const Path& settings : {FolderIn("XDG_CONFIG_HOME", home / ".config"),
                               home / "Library/Application Support", Path(GetEnv("APPDATA"))}) {
    add(settings / "Claude",
        {"Claude Desktop", settings / "Claude/claude_desktop_config.json", "mcpServers"});
    add(settings / "Code/User",
        {"VS Code", settings / "Code/User/mcp.json", "servers", {{"type", "stdio"}}});
  }
  add(Exists(home / ".claude") ? home / ".claude" : home / ".claude.json",
      {"Claude Code", home / ".claude.json", "mcpServers"});
  add(home / ".cursor", {"Cursor", home / ".cursor/mcp.json", "mcpServers"});
  add(home / ".gemini", {"Gemini CLI", home / ".gemini/settings.json", "mcpServers"});
  const Path codex = FolderIn("CODEX_HOME", home / ".codex");
  add(codex, {"Codex",
              codex / "config.toml",
              "mcp_servers",
              {{"startup_timeout_sec", 120}, {"tool_timeout_sec", 1800}},
              &kTomlFormat});
  add(home / ".copilot", {"Copilot CLI",
                          home / ".copilot/mcp-config.json",
                          "mcpServers",
                          {{"type", "local"}, {"tools", Json::array({"*"})}}});
  return clients;
}

absl::StatusOr<ClientSettings> ClientSettings::Load(const McpClient& client) {
  ClientSettings settings;
  settings.client_ = client;
  ABSL_ASSIGN_OR_RETURN(settings.text_, ReadSettings(client.file));
  settings.loaded_ = settings.text_;
  ABSL_ASSIGN_OR_RETURN(settings.value_, client.format->read(settings.text_));
  const Json& servers = Member(settings.value_, client.section);
  if (!settings.value_.is_object() || !(servers.is_null() || servers.is_object()))
    return InvalidArgument("its `", client.section, "` is not a table of servers");
  return settings;
}

Json ClientSettings::OurEntries() const {
  Json ours = Json::object();
  for (const auto& [name, entry] : Member(value_, client_.section).items()) {
    if (name.starts_with("snodo-") && entry.is_object()) ours[name] = entry;
  }
  return ours;
}

absl::Status ClientSettings::Set(const std::string& name, const Json& entry) {
  const std::string& section = client_.section;
  if (nlohmann::json(Member(Member(value_, section), name)) == nlohmann::json(entry))
    return absl::OkStatus();
  Json wanted = value_;
  if (entry.is_null()) {
    wanted[section].erase(name);
  } else {
    wanted[section][name] = entry;
  }
  ABSL_ASSIGN_OR_RETURN(std::string edited, client_.format->edit(text_, section, name, entry));
  const absl::StatusOr<Json> reread = client_.format->read(edited);
  if (!reread.ok() || Meaning(*reread, section) != Meaning(wanted, section))
    return FailedPrecondition(
        "as it is laid out, `", name,
        "` cannot be changed without touching the rest; give each server a table of its own");
  text_ = std::move(edited);
  value_ = std::move(wanted);
  return absl::OkStatus();
}

absl::Status ClientSettings::Save() const {
  if (text_ == loaded_) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::string now, ReadSettings(client_.file));
  if (now != loaded_) return absl::AbortedError("its client changed it meanwhile; run this again");
  // Such files hold keys.
  std::error_code absent;
  const auto permissions = status(client_.file, absent).permissions();
  return ReplaceFile(client_.file, text_, absent ? 0600 : static_cast<mode_t>(permissions));
}

std::string EntryName(std::string_view project, std::string_view mode) {
  static const RE2 kSeparators(R"([\s.-]+)");
  static const RE2 kSymbols(R"(\W)");
  static const RE2 kOuter("^_+|_+$");
  std::string name = absl::AsciiStrToLower(project);
  RE2::GlobalReplace(&name, kSeparators, "_");
  RE2::GlobalReplace(&name, kSymbols, "");
  RE2::GlobalReplace(&name, kOuter, "");
  return absl::StrCat("snodo-", name.empty() ? "project" : name, "-", mode);
}

std::string EntryOption(const Json& entry, std::string_view option) {
  const Json& args = Member(entry, "args");
  for (size_t i = 0; args.is_array() && i + 1 < args.size(); ++i) {
    if (args[i] == option && args[i + 1].is_string()) return args[i + 1];
  }
  return "";
}

}  // namespace snodo
