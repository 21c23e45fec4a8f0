#include "controller/auth/server_files.h"

#include "common/base/text.h"
#include "common/client/tokens.h"

namespace snodo {
namespace {

constexpr size_t kLeastTokenBytes = 32;

absl::StatusOr<std::string> LoadToken(const Path& path) {
  ABSL_ASSIGN_OR_RETURN(const std::string text,
                        ReadOrCreateFile(path, [] { return NewTokenSecret() + "\n"; }));
  if (CleanText(text).size() >= kLeastTokenBytes) return CleanText(text);
  return InvalidArgument(path.native(), " is too short to be safe; delete it to get a new token");
}

absl::Status MakeCertificate(const Path& folder, const std::vector<std::string>& hosts) {
  if (Exists(folder / "tls.crt")) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const Fd lock, LockFile(folder, /*wait=*/true));
  if (Exists(folder / "tls.crt")) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const TlsIdentity made, MakeSelfSigned(hosts));
  ABSL_RETURN_IF_ERROR(ReplaceFile(folder / "tls.key", made.key, 0600));
  return ReplaceFile(folder / "tls.crt", made.certificate);
}

}  // namespace

absl::StatusOr<ServerFiles> ServerFiles::Load(const Path& folder,
                                              const std::vector<std::string>& hosts,
                                              const Path& certificate_file, const Path& key_file) {
  ServerFiles files;
  if (certificate_file.empty()) ABSL_RETURN_IF_ERROR(MakeCertificate(folder, hosts));
  ABSL_ASSIGN_OR_RETURN(files.tls, certificate_file.empty()
                                       ? ReadTlsIdentity(folder / "tls.crt", folder / "tls.key")
                                       : ReadTlsIdentity(certificate_file, key_file));
  ABSL_ASSIGN_OR_RETURN(files.admin_token, LoadToken(folder / "admin.token"));
  ABSL_ASSIGN_OR_RETURN(files.worker_token, LoadToken(folder / "worker.token"));
  return files;
}

}  // namespace snodo
