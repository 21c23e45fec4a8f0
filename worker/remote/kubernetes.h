// The calls that a worker makes to the Kubernetes API, as the service account of its own pod.
#pragma once

#include <string>

#include "common/base/cancellation.h"
#include "common/base/json.h"

namespace snodo {

// The pods of one namespace. Thread-safe. UNAVAILABLE means that another try may succeed, and
// RESOURCE_EXHAUSTED that a quota is used up.
class PodApi {
 public:
  // `account_folder` holds `token`, which is read for each call, and `ca.crt`.
  static absl::StatusOr<PodApi> InCluster(Path account_folder, std::string pod_namespace);

  const std::string& host() const { return host_; }
  const std::string& port() const { return port_; }

  // With `dry_run` the pod passes through authorisation and admission, and is not stored.
  absl::Status Create(const Json& pod, bool dry_run, const Cancellation& cancellation) const;
  absl::StatusOr<Json> Get(const std::string& name, const Cancellation& cancellation) const;
  // An array.
  absl::StatusOr<Json> List(const std::string& labels, const Cancellation& cancellation) const;
  // Absent is fine.
  absl::Status Delete(const std::string& name) const;

 private:
  absl::StatusOr<Json> Call(const std::string& method, const std::string& suffix,
                            const std::string& body, const Cancellation& cancellation) const;

  std::string host_;
  std::string port_;
  Path account_folder_;
  std::string namespace_;
};

}  // namespace snodo
