// The certificate and key of a TLS server.
#pragma once

#include <string>
#include <vector>

#include "common/base/file.h"

namespace snodo {

// Both in PEM.
struct TlsIdentity {
  std::string certificate;
  std::string key;
};

// A new ECDSA P-256 key, and a certificate for `hosts` (names or IP addresses) that it has signed,
// good for ten years. A client that is given the certificate as its authority trusts this server
// alone: the key can vouch for no other certificate.
absl::StatusOr<TlsIdentity> MakeSelfSigned(const std::vector<std::string>& hosts);

// INVALID_ARGUMENT unless the files hold a certificate and its own key.
absl::StatusOr<TlsIdentity> ReadTlsIdentity(const Path& certificate_file, const Path& key_file);

}  // namespace snodo
