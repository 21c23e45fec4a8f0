// The team servers that the user has signed in to, in `$SNODO_HOME/contexts.json`.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "common/client/client.h"

namespace snodo {

// Stands for the private stack on this machine.
inline constexpr const char* kLocalContext = "local";

struct ServerContext {
  ServerAddress Address() const;

  std::string url;
  std::string token;
  // In PEM. Empty: the system's.
  std::string authorities;
};

struct Contexts {
  static absl::StatusOr<Contexts> Load();
  // Saves, for the user alone, what `change` leaves if it succeeds.
  static absl::Status Change(const std::function<absl::Status(Contexts&)>& change);

  // NOT_FOUND lists those that exist.
  absl::StatusOr<ServerContext> Find(const std::string& name) const;
  // SNODO_CONTEXT, or else `current`.
  std::string InUse() const;

  std::string current = kLocalContext;
  std::map<std::string, ServerContext> by_name;
};

// `https://host:port`, however that was typed. Other addresses stay as they are.
std::string NormalizeServer(std::string_view url);

// The server that the environment or the current context names; nothing for the local stack. A
// stored token goes only to the server that it was stored for.
absl::StatusOr<std::optional<ServerContext>> ChooseServer();

absl::StatusOr<std::string> ReadAuthorities(const Path& file);

}  // namespace snodo
