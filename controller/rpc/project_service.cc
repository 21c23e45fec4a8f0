#include "common/base/installation.h"
#include "common/base/text.h"
#include "common/protocol/load.h"
#include "common/protocol/rules.h"
#include "controller/core/launch.h"
#include "controller/core/provider_check.h"
#include "controller/core/team_run.h"
#include "controller/rpc/service.h"
#include "controller/store/audit_store.h"
#include "snodo/v1/project_service.grpc.pb.h"

namespace snodo {
namespace {

constexpr int kMaxAuditPageSize = 2000;

class ProjectService final : public v1::ProjectService::Service {
 public:
  explicit ProjectService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(OpenProject)
  SNODO_UNARY(ApplyProtocol)
  SNODO_UNARY(GetProtocol)
  SNODO_UNARY(ListProtocols)
  SNODO_UNARY(ChangeMode)
  SNODO_UNARY(ListSessions)
  SNODO_UNARY(DeleteSessions)
  SNODO_UNARY(ListAgents)
  SNODO_UNARY(StartAgentThread)
  SNODO_UNARY(ClearVerdictCache)
  SNODO_UNARY(ListAuditEvents)
  SNODO_UNARY(GetServerStatus)
  SNODO_UNARY(CheckProviders)

  grpc::Status WatchProject(grpc::ServerContext* context, const v1::WatchProjectRequest* request,
                            grpc::ServerWriter<v1::WatchProjectResponse>* writer) override {
    return Serve(backend_, *context, "WatchProject", request,
                 [&](Gate::Pass& pass) { return Watch(pass, *request, *writer); });
  }

 private:
  // Writers announce tasks, not projects, so this looks after any change, but not too often.
  absl::Status Watch(Gate::Pass& pass, const v1::WatchProjectRequest& request,
                     grpc::ServerWriter<v1::WatchProjectResponse>& writer) {
    Notifier::Subscription changes(backend_.notifier, kAnyTopic);
    for (int64_t told = -1;; changes.Wait()) {
      ABSL_RETURN_IF_ERROR(StreamStatus(backend_, pass));
      ABSL_ASSIGN_OR_RETURN(const ChainHead head,
                            ReadChainHead(*backend_.database, request.project_id()));
      v1::WatchProjectResponse news;
      news.set_event_count(head.event_count);
      if (std::exchange(told, head.event_count) != head.event_count && !writer.Write(news))
        return absl::CancelledError();
      backend_.stopping.Sleep(absl::Milliseconds(100));
    }
  }
  absl::StatusOr<Protocols::Current> FindCurrent(const Caller& caller,
                                                 const std::string& project_id) {
    return backend_.protocols.FindCurrent(project_id, caller.team ? caller.name() : "");
  }

  // Empty for a project that is new.
  absl::StatusOr<ProjectRecord> Find(const std::string& project_id) {
    absl::StatusOr<ProjectRecord> project = backend_.projects.Read(project_id);
    return absl::IsNotFound(project.status()) ? ProjectRecord() : project;
  }

  // On a laptop, where the file that the caller has is the protocol.
  absl::StatusOr<Protocols::Current> AdoptFile(const Caller& caller,
                                               const v1::OpenProjectRequest& request) {
    ABSL_RETURN_IF_ERROR(CheckProjectId(request.project_id()));
    ABSL_ASSIGN_OR_RETURN(const Protocols::Shared protocol,
                          backend_.protocols.Load(request.protocol_source()));
    const std::string hash = ProtocolHash(*protocol);
    while (true) {
      ABSL_ASSIGN_OR_RETURN(ProjectRecord project, Find(request.project_id()));
      const std::string earlier = std::exchange(project.protocol_hash, hash);
      absl::Status adopted =
          earlier == hash ? absl::OkStatus()
                          : backend_.protocols
                                .Adopt({.project_id = request.project_id(),
                                        .display_name = FirstLine(request.display_name(), 500),
                                        .source = request.protocol_source(),
                                        .person = caller.name(),
                                        .replaces = earlier})
                                .status();
      if (adopted.ok())
        return Protocols::Current{protocol, ModeInEffect(*protocol, project.mode), project};
      if (!absl::IsAborted(adopted)) return adopted;
    }
  }

  absl::Status Handle(const Caller& caller, const v1::OpenProjectRequest& request,
                      v1::OpenProjectResponse& response) {
    const std::string& id = request.project_id();
    // Without a file, a laptop's caller too only asks what is held.
    const bool only_asks = caller.team || request.protocol_source().empty();
    ABSL_ASSIGN_OR_RETURN(const Protocols::Current current,
                          only_asks ? FindCurrent(caller, id) : AdoptFile(caller, request));
    response.set_protocol_hash(current.project.protocol_hash);
    response.set_mode(current.mode);
    if (only_asks) {
      ABSL_ASSIGN_OR_RETURN(*response.mutable_protocol_source(),
                            backend_.projects.ReadProtocolSource(id, response.protocol_hash()));
    }
    ABSL_ASSIGN_OR_RETURN(*response.mutable_active_session_id(),
                          backend_.sessions.Latest(id, response.mode()));
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::ApplyProtocolRequest& request,
                      v1::ApplyProtocolResponse& response) {
    ABSL_RETURN_IF_ERROR(CheckProjectId(request.project_id()));
    ABSL_ASSIGN_OR_RETURN(*response.mutable_protocol_hash(),
                          backend_.protocols.Adopt({.project_id = request.project_id(),
                                                    .source = request.source(),
                                                    .person = caller.name(),
                                                    .replaces = request.replaces()}));
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller&, const v1::GetProtocolRequest& request,
                      v1::GetProtocolResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const ProjectRecord project, Find(request.project_id()));
    response.set_protocol_hash(project.protocol_hash);
    if (!request.protocol_hash().empty()) {
      ABSL_ASSIGN_OR_RETURN(
          *response.mutable_protocol_hash(),
          backend_.projects.FindProtocol(request.project_id(), request.protocol_hash()));
    }
    if (response.protocol_hash().empty()) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(
        *response.mutable_source(),
        backend_.projects.ReadProtocolSource(request.project_id(), response.protocol_hash()));
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller&, const v1::ListProtocolsRequest& request,
                      v1::ListProtocolsResponse& response) {
    return backend_.projects.ListProtocols(request, response);
  }

  absl::Status Handle(const Caller& caller, const v1::ChangeModeRequest& request,
                      v1::ChangeModeResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const Protocols::Current current,
                          FindCurrent(caller, request.project_id()));
    if (!request.mode().empty()) {
      ABSL_RETURN_IF_ERROR(ResolveRules(*current.protocol, request.mode(), "").status());
      ABSL_RETURN_IF_ERROR(
          CheckMode(caller, request.project_id(), *current.protocol, request.mode()));
    }
    response.set_previous_mode(current.mode);
    return backend_.projects.SetMode(request.project_id(), request.mode(), current.mode,
                                     ModeInEffect(*current.protocol, request.mode()), caller.name(),
                                     caller.team);
  }

  absl::Status Handle(const Caller& caller, const v1::ListSessionsRequest& request,
                      v1::ListSessionsResponse& response) {
    ABSL_RETURN_IF_ERROR(
        backend_.sessions.List(request, caller.Projects(v1::ACCESS_VIEWER), response));
    for (v1::Session& session : *response.mutable_sessions()) {
      if (!session.active()) continue;
      ABSL_ASSIGN_OR_RETURN(const Protocols::Current current,
                            FindCurrent(caller, session.project_id()));
      session.set_active(session.mode() == current.mode);
    }
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::CheckProvidersRequest& request,
                      v1::CheckProvidersResponse& response) {
    v1::CheckProvidersRequest asked = request;
    if (caller.team) {
      ABSL_ASSIGN_OR_RETURN(const Protocols::Current current,
                            FindCurrent(caller, request.project_id()));
      ABSL_ASSIGN_OR_RETURN(const v1::Rules rules,
                            ResolveRules(*current.protocol, current.mode, ""));
      ABSL_ASSIGN_OR_RETURN(const Config config, backend_.team.ReadSettings());
      asked.Clear();
      ABSL_ASSIGN_OR_RETURN(*asked.mutable_settings(),
                            TeamSettings(config, {.rules = rules}, *asked.mutable_credentials()));
    }
    response = snodo::CheckProviders(asked.settings(), asked.credentials(), backend_.cutting_off);
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::DeleteSessionsRequest& request,
                      v1::DeleteSessionsResponse& response) {
    if (request.idle_days() < 0) return InvalidArgument("the number of days may not be negative");
    return backend_.sessions.Delete(request, caller.Projects(v1::ACCESS_ADMIN), response);
  }

  absl::Status Handle(const Caller& caller, const v1::ListAgentsRequest& request,
                      v1::ListAgentsResponse& response) {
    return backend_.sessions.ListAgents(request, caller.Projects(v1::ACCESS_VIEWER), response);
  }

  absl::Status Handle(const Caller&, const v1::StartAgentThreadRequest& request,
                      v1::StartAgentThreadResponse& response) {
    ABSL_ASSIGN_OR_RETURN(*response.mutable_thread_id(), backend_.sessions.StartThread(request));
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::ClearVerdictCacheRequest& request,
                      v1::ClearVerdictCacheResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const int64_t count,
                          backend_.projects.ClearVerdictCache(request.project_id(), caller.name()));
    response.set_cleared_count(count);
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller&, const v1::ListAuditEventsRequest& request,
                      v1::ListAuditEventsResponse& response) {
    ABSL_ASSIGN_OR_RETURN(
        const Page page, Page::Parse(request.page_size(), request.page_token(), kMaxAuditPageSize));
    ABSL_ASSIGN_OR_RETURN(AuditPage events,
                          ReadAuditPage(*backend_.database, request.project_id(), page));
    for (std::string& line : events.lines) response.add_lines(std::move(line));
    response.set_next_page_token(events.next_page_token);
    response.set_event_count(events.head.event_count);
    response.set_head_hash(events.head.hash);
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::GetServerStatusRequest&,
                      v1::GetServerStatusResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<v1::WorkerStatus> workers,
                          backend_.steps.ListWorkers());
    response.set_version(Version());
    response.mutable_workers()->Assign(workers.begin(), workers.end());
    if (caller.principal.administrator()) {
      response.set_metrics(backend_.metrics.Render(*backend_.database));
    } else {
      for (v1::WorkerStatus& worker : *response.mutable_workers()) worker.clear_task_ids();
    }
    return absl::OkStatus();
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeProjectService(Backend& backend) {
  return std::make_unique<ProjectService>(backend);
}

}  // namespace snodo
