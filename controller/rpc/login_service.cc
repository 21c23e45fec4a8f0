#include "controller/auth/oidc.h"
#include "controller/rpc/service.h"
#include "snodo/v1/admin_service.grpc.pb.h"

namespace snodo {
namespace {

constexpr std::string_view kHandleOwner = "sign-in";

class LoginService final : public v1::LoginService::Service {
 public:
  explicit LoginService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(WhoAmI)
  SNODO_UNARY(StartLogin)
  SNODO_UNARY(FinishLogin)
  SNODO_UNARY(Logout)

 private:
  absl::StatusOr<OidcProvider> Provider() {
    ABSL_ASSIGN_OR_RETURN(const Config config, backend_.team.ReadSettings());
    return OidcProvider::Discover(config, backend_.cutting_off);
  }

  static absl::Status Handle(const Caller& caller, const v1::WhoAmIRequest&,
                             v1::WhoAmIResponse& response) {
    *response.mutable_principal() = caller.principal;
    if (caller.team) *response.mutable_token() = caller.token;
    for (const v1::Grant& grant : caller.grants) {
      if (!grant.principal().empty()) *response.add_grants() = grant;
    }
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller&, const v1::StartLoginRequest&,
                      v1::StartLoginResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const OidcProvider provider, Provider());
    ABSL_ASSIGN_OR_RETURN(const DeviceCode code, provider.Start());
    response.set_verification_url(code.url);
    response.set_user_code(code.user_code);
    response.set_interval_seconds(code.interval_seconds);
    // Sealed, so that any controller can finish what another began.
    response.set_handle(backend_.keys->Seal(code.device_code, kHandleOwner));
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller&, const v1::FinishLoginRequest& request,
                      v1::FinishLoginResponse& response) {
    const absl::StatusOr<std::string> device_code =
        backend_.keys->Unseal(request.handle(), kHandleOwner);
    if (!device_code.ok()) return InvalidArgument("that sign-in was not begun at this server");
    // The provider answers only once, and the reply to an earlier call may have been lost.
    if (const auto earlier = backend_.principals.Authenticate(request.secret_hash());
        earlier.ok()) {
      *response.mutable_token() = earlier->token;
      return absl::OkStatus();
    }
    ABSL_ASSIGN_OR_RETURN(const OidcProvider provider, Provider());
    ABSL_ASSIGN_OR_RETURN(const OidcSignIn sign_in, provider.Poll(*device_code));
    response.set_slow_down(sign_in.slow_down);
    if (sign_in.email.empty()) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const std::string name,
                          backend_.principals.Recognize(sign_in.email, sign_in.subject));
    ABSL_ASSIGN_OR_RETURN(
        *response.mutable_token(),
        backend_.principals.CreateToken(name, request.secret_hash(), kSignInLifetime, "(sign-in)"));
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::LogoutRequest&, v1::LogoutResponse&) {
    return caller.team ? backend_.principals.RevokeToken(caller.token.id(), caller.name())
                       : absl::OkStatus();
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeLoginService(Backend& backend) {
  return std::make_unique<LoginService>(backend);
}

}  // namespace snodo
