// What a team server keeps beside its keys: its certificate, and the tokens of its first callers.
#pragma once

#include <string>
#include <vector>

#include "common/tls/certificate.h"

namespace snodo {

struct ServerFiles {
  // Makes whichever are absent. `hosts` are for a new certificate.
  static absl::StatusOr<ServerFiles> Load(const Path& folder, const std::vector<std::string>& hosts,
                                          const Path& certificate_file, const Path& key_file);

  TlsIdentity tls;
  std::string admin_token;
  std::string worker_token;
};

}  // namespace snodo
