// A real Kubernetes control plane: etcd, the API server, and the controllers that make pods. It has
// no node. Its ports are fixed, so call EnterOwnNetwork first.
#pragma once

#include <list>

#include "tests/support/machine.h"

namespace snodo::test {

class Cluster {
 public:
  static constexpr const char* kRunnerNamespace = "team-snodo-runners";

  // Makes the namespace `team`, in which `restricted` is enforced.
  explicit Cluster(Machine& machine);

  // As the cluster's administrator, in `team`.
  Ran Kubectl(Words arguments, const std::string& input = "") const;
  // Of the release `snodo`. `values` is YAML.
  Ran Helm(const Words& command, const std::string& values) const;
  Json RunnerPods() const;

  // Runs runner pods from now on; see kubelet.py.
  const Running& StartKubelet();
  // Runs a worker as the installed pool `default` would, with its flags and its service account,
  // except that it serves the machine's local stack.
  Running StartWorker(const std::string& name, const Words& flags = {}) const;

 private:
  Machine& machine_;
  const Path folder_;
  std::list<Running> running_;
};

}  // namespace snodo::test
