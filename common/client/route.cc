#include "common/client/route.h"

#include <absl/strings/strip.h>
#include <re2/re2.h>

#include "common/base/installation.h"
#include "common/base/limits.h"

namespace snodo {
namespace {

class BearerToken final : public grpc::MetadataCredentialsPlugin {
 public:
  explicit BearerToken(std::function<std::string()> token) : token_(std::move(token)) {}

  bool IsBlocking() const override { return false; }

  grpc::Status GetMetadata(grpc::string_ref, grpc::string_ref, const grpc::AuthContext&,
                           std::multimap<std::string, std::string>* metadata) override {
    const std::string token = token_ ? token_() : "";
    if (!std::ranges::all_of(token, absl::ascii_isgraph))
      return {grpc::UNAUTHENTICATED, "the token holds a space or an odd character; paste it again"};
    if (!token.empty()) metadata->emplace("authorization", "Bearer " + token);
    return grpc::Status::OK;
  }

 private:
  std::function<std::string()> token_;
};

}  // namespace

absl::StatusOr<Route> RouteTo(const ServerAddress& server) {
  if (server.url.starts_with("unix:")) return Route{server.url, grpc::InsecureChannelCredentials()};
  static const RE2 kUrl(R"((?i:https://)?([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?/?)");
  std::string host;
  std::string port;
  if (!RE2::FullMatch(server.url, kUrl, &host, &port)) {
    return InvalidArgument("cannot use the server `", server.url,
                           "`; write https://HOST:PORT, or unix:PATH");
  }
  grpc::SslCredentialsOptions tls{.pem_root_certs = server.authorities};
  if (tls.pem_root_certs.empty()) {
    ABSL_ASSIGN_OR_RETURN(tls.pem_root_certs, ReadFile(SystemCertificates(), 16 * limits::kMiB));
  }
  return Route{absl::StrCat("dns:///", host, port.empty() ? ":443" : port),
               grpc::CompositeChannelCredentials(grpc::SslCredentials(tls),
                                                 grpc::MetadataCredentialsFromPlugin(
                                                     std::make_unique<BearerToken>(server.token)))};
}

}  // namespace snodo
