// What `~/.sno/config.toml` and a repository's `.sno/config.toml` say. docs/code.md lists the keys.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"

namespace snodo::code {

// `~/.sno`.
Path SnoHome();
// Makes it for its owner alone, and `folder` under it.
absl::Status MakeSnoFolder(const Path& folder);

// Whether a variable is 1, true, yes or on.
bool IsOn(const std::string& variable);

enum class Mode { kPlan, kAsk, kAutoEdits, kAutonomous };
// In that order.
const std::vector<std::string>& ModeNames();
inline const std::string& NameOf(Mode mode) { return ModeNames()[static_cast<size_t>(mode)]; }
std::optional<Mode> ModeNamed(std::string_view name);

struct Provider {
  std::string env_key;
  std::string base_url;
  std::string api_kind;
  int context_tokens = 0;
};

struct Profile {
  std::string provider;
  std::string model;
  std::string weak_model;
  std::string think_model;
  std::string embed_model;
};

// Zero is no limit.
struct Limits {
  // For as long as the program runs.
  int tokens = 0;
  double cost = 0;
  // For one prompt.
  int seconds = 0;
  int turns = 25;
  int tool_calls = 0;
};

// A program, or else an address.
struct McpServer {
  std::vector<std::string> argv;
  std::map<std::string, std::string> env;
  std::vector<std::string> pass_env;
  // Where the program starts, from the project's root. Empty: `~/.sno`.
  std::string cwd;
  std::string url;
  std::string token_env;
};

struct TraceSettings {
  bool enabled = false;
  std::string exporter = "file";
  std::string path;
  std::string endpoint;
  bool include_body = false;
};

// A repository's file, of which only profiles count until the user has trusted that very text.
struct UntrustedFile {
  Path path;
  std::string text;
  // Those of its tables that were left out.
  std::vector<std::string> tables;
};

// What such a file may do. Where its choice of a provider would aim a key, it may do nothing.
enum class Untrusted { kChoosesModels, kIgnored };

struct Settings {
  // The user's file, under the repository's: the nearest from `folder` up to `root`.
  static absl::StatusOr<Settings> Load(const Path& root, const Path& folder,
                                       Untrusted untrusted = Untrusted::kChoosesModels);

  std::map<std::string, Provider> providers;
  std::map<std::string, Profile> profiles;
  std::string active;
  Limits limits;
  std::map<std::string, McpServer> mcp_servers;
  TraceSettings trace;
  std::vector<std::string> allowed_commands;

  std::vector<Path> files;
  std::vector<std::string> warnings;
  std::optional<UntrustedFile> untrusted;
};

absl::Status Trust(const UntrustedFile& file);

struct Assignment {
  std::vector<std::string> table;
  std::string key;
  std::string value;
};
Path UserSettingsPath();
// Makes all of the assignments in the user's file, or none.
absl::Status ChangeUserSettings(const std::vector<Assignment>& assignments);

}  // namespace snodo::code
