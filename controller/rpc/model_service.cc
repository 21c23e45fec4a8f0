#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/config/model_choices.h"
#include "common/config/provider_block.h"
#include "common/protocol/rules.h"
#include "controller/core/launch.h"
#include "controller/core/model_listing.h"
#include "controller/core/team_run.h"
#include "controller/rpc/service.h"
#include "controller/store/call_ledger.h"
#include "snodo/v1/model_service.grpc.pb.h"

namespace snodo {
namespace {

constexpr int kProbeSeconds = 90;

absl::Status CheckPaths(ProjectCode& code, const v1::StartReconRequest& request) {
  ABSL_RETURN_IF_ERROR(code.Fetch(request.commit()));
  ABSL_ASSIGN_OR_RETURN(const CommitInfo commit, code.repository().ReadCommit(request.commit()));
  for (const std::string& path : request.paths()) {
    if (!code.repository().Find(commit.tree, path).value_or(TreeEntry()).exists())
      return NotFound("nothing is committed at ", PrintablePath(path),
                      "; a recon reads the last commit");
  }
  return absl::OkStatus();
}

class ModelService final : public v1::ModelService::Service {
 public:
  explicit ModelService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(ListProviders)
  SNODO_UNARY(ListModels)
  SNODO_UNARY(SumUsage)
  SNODO_UNARY(StartRecon)
  SNODO_UNARY(StartProbe)

  grpc::Status WatchRecon(grpc::ServerContext* context, const v1::WatchReconRequest* request,
                          grpc::ServerWriter<v1::WatchReconResponse>* writer) override {
    return Serve(backend_, *context, "WatchRecon", request,
                 [&](Gate::Pass& pass) { return Watch(pass, *request, *writer); });
  }

 private:
  absl::Status Watch(Gate::Pass& pass, const v1::WatchReconRequest& request,
                     grpc::ServerWriter<v1::WatchReconResponse>& writer) {
    Notifier::Subscription changes(backend_.notifier, request.recon_id());
    for (int64_t revision = 0;; changes.Wait()) {
      ABSL_RETURN_IF_ERROR(StreamStatus(backend_, pass));
      v1::WatchReconResponse news;
      v1::Recon& recon = *news.mutable_recon();
      ABSL_ASSIGN_OR_RETURN(recon, backend_.recons.Read(request.project_id(), request.recon_id()));
      if (std::exchange(revision, recon.revision()) == recon.revision()) continue;
      if (recon.has_end_time()) ABSL_RETURN_IF_ERROR(AddRecordedUsage(*backend_.database, recon));
      if (!writer.Write(news)) return absl::CancelledError();
      if (recon.has_end_time() || request.snapshot()) return absl::OkStatus();
    }
  }

  absl::Status Handle(const Caller& caller, const v1::ListProvidersRequest&,
                      v1::ListProvidersResponse& response) {
    if (!caller.team) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const Config config, backend_.team.ReadSettings());
    for (const std::string& name : UsableProviders(config)) response.add_providers(name);
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::ListModelsRequest& request,
                      v1::ListModelsResponse& response) {
    if (!caller.team) {
      ABSL_ASSIGN_OR_RETURN(response, FetchModels(request, backend_.cutting_off));
      return absl::OkStatus();
    }
    const std::string& provider = request.endpoint().provider();
    ABSL_ASSIGN_OR_RETURN(const Config config, backend_.team.ReadSettings());
    if (!std::ranges::contains(UsableProviders(config), provider))
      return NotFound("this server has no provider `", FirstLine(provider, 60),
                      "`; `snodo models` lists its own");
    ABSL_ASSIGN_OR_RETURN(const v1::ListModelsRequest own, DescribeListing(config, provider));
    ABSL_ASSIGN_OR_RETURN(response, FetchModels(own, backend_.cutting_off));
    return AddKnownFacts(config, provider, response);
  }

  absl::Status Handle(const Caller& caller, const v1::SumUsageRequest& request,
                      v1::SumUsageResponse& response) {
    std::optional<std::vector<std::string>> projects = caller.Projects(v1::ACCESS_VIEWER);
    if (!request.project_ids().empty())
      projects.emplace(request.project_ids().begin(), request.project_ids().end());
    for (const std::string& id : request.project_ids())
      ABSL_RETURN_IF_ERROR(Authorize(caller, Audience::kViewer, id, false));
    ABSL_ASSIGN_OR_RETURN(response, snodo::SumUsage(*backend_.database, projects, request));
    return absl::OkStatus();
  }

  // Under the project's budget and worker labels, if it has a protocol.
  absl::StatusOr<v1::Recon> Start(const Caller& caller, const std::string& request_id,
                                  const std::string& project_id, input::StartRecon start,
                                  const v1::Credentials& credentials) {
    ABSL_RETURN_IF_ERROR(CheckRequestId(request_id));
    if (!project_id.empty()) {
      ABSL_ASSIGN_OR_RETURN(const ProjectRecord project, backend_.projects.Read(project_id));
      if (!project.protocol_hash.empty()) {
        ABSL_ASSIGN_OR_RETURN(const auto protocol,
                              backend_.protocols.Find(project_id, project.protocol_hash));
        start.execution = protocol->execution();
      }
    }
    start.recon.set_project_id(project_id);
    start.recon.set_submitter(caller.name());
    return backend_.recons.Start(HashFields({project_id, caller.name(), request_id}),
                                 std::move(start), credentials);
  }

  absl::Status Handle(const Caller& caller, const v1::StartReconRequest& request,
                      v1::StartReconResponse& response) {
    input::StartRecon start{.settings = request.settings()};
    start.recon.set_query(CleanText(ToUtf8(request.query())));
    if (start.recon.query().empty() || request.project_id().empty())
      return InvalidArgument("a recon needs a question, and a project");
    *start.recon.mutable_paths() = request.paths();
    start.recon.set_commit(request.commit());
    v1::Credentials credentials = request.credentials();
    if (caller.team) {
      ABSL_ASSIGN_OR_RETURN(const Config config, backend_.team.ReadSettings());
      for (const std::string& model : request.options().models())
        ABSL_RETURN_IF_ERROR(CheckModel(config, model));
      credentials.Clear();
      ABSL_ASSIGN_OR_RETURN(start.settings,
                            ChooseReconSettings(config, request.options(), credentials));
    }
    ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(request.project_id()));
    ABSL_RETURN_IF_ERROR(CheckPaths(code, request));
    ABSL_ASSIGN_OR_RETURN(
        *response.mutable_recon(),
        Start(caller, request.request_id(), request.project_id(), std::move(start), credentials));
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::StartProbeRequest& request,
                      v1::StartProbeResponse& response) {
    input::StartRecon start;
    start.settings.set_deadline_seconds(kProbeSeconds);
    v1::Credentials credentials;
    if (caller.team) {
      ABSL_ASSIGN_OR_RETURN(const Protocols::Current current,
                            backend_.protocols.FindCurrent(request.project_id(), caller.name()));
      ABSL_ASSIGN_OR_RETURN(const v1::Rules rules,
                            ResolveRules(*current.protocol, current.mode, ""));
      ABSL_ASSIGN_OR_RETURN(const Config config, backend_.team.ReadSettings());
      ABSL_ASSIGN_OR_RETURN(const v1::RunSettings run,
                            TeamSettings(config, {.rules = rules}, credentials));
      ABSL_ASSIGN_OR_RETURN(const std::vector<ModelInUse> models,
                            ModelsInUse(config, run, credentials));
      for (const ModelInUse& model : models) {
        *start.settings.add_agents() = model.settings;
        response.add_roles(model.roles);
      }
    } else {
      *start.settings.mutable_agents() = request.models();
      credentials = request.credentials();
    }
    if (start.settings.agents().empty()) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(
        *response.mutable_recon(),
        Start(caller, request.request_id(), request.project_id(), std::move(start), credentials));
    return absl::OkStatus();
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeModelService(Backend& backend) {
  return std::make_unique<ModelService>(backend);
}

}  // namespace snodo
