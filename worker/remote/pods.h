// The sandbox for Kubernetes, where bubblewrap cannot start: each workspace gets a pod of its own.
#pragma once

#include <memory>
#include <string>

#include "worker/sandbox/sandbox.h"

namespace snodo {

struct PodOptions {
  std::string worker;
  Path account_folder;
  std::string pod_namespace;
  std::string image;
  // As RunnerPod::ParseSettings takes them.
  std::string settings;
  // Pods kept ready.
  int warm = 0;
  bool tests_network_policy = true;
};

// An error if the options are wrong or the API does not answer. If it answers, and will not take
// our pods, that is the sandbox's `problem`.
absl::StatusOr<std::unique_ptr<Sandbox>> MakePodSandbox(const PodOptions& options);

}  // namespace snodo
