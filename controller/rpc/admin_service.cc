#include <re2/re2.h>

#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "controller/core/launch.h"
#include "controller/rpc/service.h"
#include "snodo/v1/admin_service.grpc.pb.h"

namespace snodo {
namespace {

absl::Status CheckProject(const v1::TeamProject& project) {
  static const RE2 kRemote(R"(https://[^/@\s]+/\S+|ssh://\S+|\w[\w.-]*@\w[\w.-]*:\S+|/.+)");
  ABSL_RETURN_IF_ERROR(CheckProjectId(project.id()));
  if (!RE2::FullMatch(project.remote_url(), kRemote))
    return InvalidArgument(
        "the remote must be an https:// URL without a password, an SSH address or an absolute "
        "path; a token goes in `code_hosts.NAME.token`");
  const Path folder = project.subdirectory();
  if (folder.is_absolute() || folder.lexically_normal() != folder ||
      folder.native().starts_with("..") || folder.native().ends_with('/'))
    return InvalidArgument("the project's folder must be a plain path within the repository");
  return absl::OkStatus();
}

class AdminService final : public v1::AdminService::Service {
 public:
  explicit AdminService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(SavePrincipal)
  SNODO_UNARY(ListPrincipals)
  SNODO_UNARY(CreateToken)
  SNODO_UNARY(ListTokens)
  SNODO_UNARY(RevokeToken)
  SNODO_UNARY(SaveProject)
  SNODO_UNARY(ListProjects)
  SNODO_UNARY(SetGrant)
  SNODO_UNARY(ListGrants)
  SNODO_UNARY(ChangeSettings)
  SNODO_UNARY(ListSettings)

 private:
  absl::Status Handle(const Caller& caller, const v1::SavePrincipalRequest& request,
                      v1::SavePrincipalResponse&) {
    const v1::Principal& principal = request.principal();
    if (principal.name() == caller.name() && (principal.disabled() || !principal.administrator()))
      return FailedPrecondition("you cannot lock yourself out; ask another administrator");
    return backend_.principals.Save(principal, caller.name());
  }

  absl::Status Handle(const Caller&, const v1::ListPrincipalsRequest& request,
                      v1::ListPrincipalsResponse& response) {
    return backend_.principals.List(request, response);
  }

  absl::Status Handle(const Caller& caller, const v1::CreateTokenRequest& request,
                      v1::CreateTokenResponse& response) {
    ABSL_ASSIGN_OR_RETURN(
        *response.mutable_token(),
        backend_.principals.CreateToken(request.principal(), request.secret_hash(),
                                        absl::Seconds(request.lifetime_seconds()), caller.name()));
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller&, const v1::ListTokensRequest& request,
                      v1::ListTokensResponse& response) {
    return backend_.principals.ListTokens(request, response);
  }

  absl::Status Handle(const Caller& caller, const v1::RevokeTokenRequest& request,
                      v1::RevokeTokenResponse&) {
    return backend_.principals.RevokeToken(request.token_id(), caller.name());
  }

  absl::Status Handle(const Caller& caller, const v1::SaveProjectRequest& request,
                      v1::SaveProjectResponse&) {
    ABSL_RETURN_IF_ERROR(CheckProject(request.project()));
    return backend_.team.SaveProject(request.project(), caller.name());
  }

  absl::Status Handle(const Caller&, const v1::ListProjectsRequest& request,
                      v1::ListProjectsResponse& response) {
    return backend_.team.ListProjects(request, response);
  }

  absl::Status Handle(const Caller& caller, const v1::SetGrantRequest& request,
                      v1::SetGrantResponse&) {
    v1::Grant grant = request.grant();
    grant.set_project_id(request.project_id());
    for (const std::string& role : grant.roles()) {
      ABSL_ASSIGN_OR_RETURN(const Protocols::Current current,
                            backend_.protocols.FindCurrent(grant.project_id()));
      if (FindById(current.protocol->roles(), role) == nullptr)
        return NotFound("the project's protocol has no role `", FirstLine(role, 60),
                        "`; its roles are ", ListIds(current.protocol->roles()));
    }
    return backend_.team.SetGrant(grant, caller.name());
  }

  absl::Status Handle(const Caller&, const v1::ListGrantsRequest& request,
                      v1::ListGrantsResponse& response) {
    return backend_.team.ListGrants(request, response);
  }

  absl::Status Handle(const Caller& caller, const v1::ChangeSettingsRequest& request,
                      v1::ChangeSettingsResponse&) {
    return backend_.team.ChangeSettings(request, caller.name());
  }

  absl::Status Handle(const Caller&, const v1::ListSettingsRequest&,
                      v1::ListSettingsResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const Config config, backend_.team.ReadSettings());
    for (const std::string& key : config.Keys()) {
      if (!config.Has(key)) continue;
      ABSL_ASSIGN_OR_RETURN(const Json value, config.Show(key));
      v1::Setting& setting = *response.add_settings();
      setting.set_key(key);
      setting.set_value(DumpJson(value));
    }
    return absl::OkStatus();
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAdminService(Backend& backend) {
  return std::make_unique<AdminService>(backend);
}

}  // namespace snodo
