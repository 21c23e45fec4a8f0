// Runs a controller.
#pragma once

#include <string>
#include <vector>

#include "controller/loops/sweeper.h"

namespace snodo {

struct ServerOptions {
  // A libpq connection string.
  std::string database;
  // One of these two: a laptop's socket, or a team server's `HOST:PORT`.
  Path socket;
  std::string listen;
  // For metrics and health, and for the console unless that has the second. Either may be empty.
  std::string http_listen;
  std::string console_listen;
  // On a laptop, where the console's URL is kept.
  Path console_file;
  Path key_folder;
  // For a certificate that has to be made.
  std::vector<std::string> hostnames;
  // Empty: those in the key folder.
  Path certificate_file;
  Path tls_key_file;
  std::string administrator;
  std::string token_secret;
  BackendOptions backend;
  Retention retention;
  // Stop after this long with no work and no call from a person.
  absl::Duration idle_time;
  // How long calls that are under way get to finish.
  absl::Duration drain_time;
};

// Makes a team server's keys, certificate and first tokens, where they are absent.
absl::Status MakeKeys(const ServerOptions& options);

// Returns when `stop` is cancelled, or when idle. Sets the process's umask.
absl::Status RunServer(const ServerOptions& options, const Cancellation& stop);

}  // namespace snodo
