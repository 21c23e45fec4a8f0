// Runs a worker: dials a controller, and carries out the steps that it is leased.
#pragma once

#include <string>
#include <vector>

#include "common/base/cancellation.h"
#include "worker/remote/pods.h"

namespace snodo {

// The flags of `snodo-worker`.
struct WorkerOptions {
  std::string server;
  Path ca_file;
  // Without one, the token is SNODO_API_TOKEN.
  Path token_file;
  // Its name, caches and workspaces. One worker to a folder.
  Path data_folder;
  std::vector<std::string> labels;
  int slots = 0;
  int check_slots = 0;
  absl::Duration drain_time;
  // Shown to commands, besides the toolchains on our PATH, when a step leaves the choice to us.
  std::vector<std::string> mounts;
  // `bubblewrap`, `container` or `pod`.
  std::string sandbox;
  // Their image serves `container` too.
  PodOptions runners;
  // Empty: no metrics or probes are served.
  std::string http_listen;
  Path tls_certificate_file;
  Path tls_key_file;
};

// Keeps redialling. Once `stop` is cancelled it drains and returns, leaving any steps that are
// still unfinished to be leased again.
absl::Status RunWorker(const WorkerOptions& options, const Cancellation& stop);

}  // namespace snodo
