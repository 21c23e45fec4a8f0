// The manifest of a runner pod. It meets the `restricted` Pod Security level, and mounts nothing
// but empty folders.
#pragma once

#include <string>

#include "common/base/json.h"
#include "common/tls/certificate.h"

namespace snodo {

// Every runner pod has this label. Its value is the name of the worker that made the pod.
inline constexpr const char* kWorkerLabel = "snodo/worker";

struct RunnerPod {
  // `text` is a JSON object of the settings that an operator may choose, none of which weakens the
  // pod. Empty: none.
  static absl::StatusOr<Json> ParseSettings(const std::string& text);

  Json Manifest() const;

  std::string name;
  std::string worker;
  std::string image;
  Json settings;
  TlsIdentity identity;
  // The one client that it lets in.
  std::string client_certificate;
};

}  // namespace snodo
