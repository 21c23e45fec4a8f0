// The MCP clients on this machine, and snodo's entries in their settings.
#pragma once

#include "cli/install/config_format.h"
#include "common/base/file.h"

namespace snodo {

struct McpClient {
  std::string name;
  Path file;
  // The table of servers.
  std::string section;
  // What its entries have beside `command` and `args`.
  Json extras = Json::object();
  const ConfigFormat* format = &kJsonFormat;
};

// Those that have a folder of their own.
std::vector<McpClient> FindMcpClients();

// One client's file. Nothing is written until Save.
class ClientSettings {
 public:
  // An absent file is an empty one.
  static absl::StatusOr<ClientSettings> Load(const McpClient& client);

  // The entries whose names begin with `snodo-`, by name.
  Json OurEntries() const;
  // With null, removes it. The result is read back, to see that nothing else has changed.
  absl::Status Set(const std::string& name, const Json& entry);
  // Does nothing if nothing has changed.
  absl::Status Save() const;

 private:
  ClientSettings() = default;

  McpClient client_;
  std::string loaded_;
  std::string text_;
  Json value_;
};

// `snodo-<project>-<mode>`.
std::string EntryName(std::string_view project, std::string_view mode);
// The value after `option` in an entry's `args`; empty if there is none.
std::string EntryOption(const Json& entry, std::string_view option);

}  // namespace snodo
