#include "common/base/installation.h"

#include <array>

#include "common/base/process.h"

namespace snodo {
namespace {

const Path& Prefix() {
  static const Path kPrefix =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  return kPrefix;
}

}  // namespace

std::string_view Version() { return SNODO_VERSION; }

Path SiblingProgram(std::string_view name) { return Prefix() / "bin" / name; }

Path BundledProgram(std::string_view name) { return Prefix() / "lib/snodo/bin" / name; }

Path SystemCertificates() {
  for (const Path& path :
       std::array<Path, 4>{GetEnv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt",
                           "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (Exists(path)) return path;
  }
  return "/etc/ssl/cert.pem";
}

}  // namespace snodo
