#include "common/base/installation.h"
#include "common/base/text.h"
#include "common/protocol/load.h"
#include "common/protocol/rules.h"
#include "controller/core/backend.h"
#include "controller/store/audit_store.h"
#include "snodo/v1/project_service.grpc.pb.h"

namespace snodo {
namespace {

constexpr size_t kMaxIdBytes = 500;
constexpr int kMaxAuditPageSize = 2000;

class ProjectService final : public v1::ProjectService::Service {
 public:
  explicit ProjectService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(OpenProject, kPerson)
  SNODO_UNARY(ChangeMode, kPerson)
  SNODO_UNARY(ListSessions, kPerson)
  SNODO_UNARY(DeleteSessions, kPerson)
  SNODO_UNARY(ListAgents, kPerson)
  SNODO_UNARY(StartAgentThread, kPerson)
  SNODO_UNARY(ClearVerdictCache, kPerson)
  SNODO_UNARY(ListAuditEvents, kPerson)
  SNODO_UNARY(GetServerStatus, kPerson)

 private:
  absl::Status Handle(const v1::OpenProjectRequest& request, v1::OpenProjectResponse& response) {
    const std::string& id = request.project_id();
    if (id.empty() || id.size() > kMaxIdBytes || PrintablePath(id) != id) {
      return InvalidArgument("a project id is one line of at most ", kMaxIdBytes,
                             " bytes; check .snodo/project.json");
    }
    ABSL_ASSIGN_OR_RETURN(const Protocols::Shared protocol,
                          backend_.protocols.Load(request.protocol_source()));
    ABSL_ASSIGN_OR_RETURN(
        const ProjectRecord project,
        backend_.projects.Adopt({.project_id = id,
                                 .display_name = FirstLine(request.display_name(), kMaxIdBytes),
                                 .protocol_id = protocol->id(),
                                 .hash = ProtocolHash(*protocol),
                                 .source = request.protocol_source(),
                                 .person = backend_.owner}));
    response.set_protocol_hash(project.protocol_hash);
    response.set_mode(ModeInEffect(*protocol, project.mode));
    ABSL_ASSIGN_OR_RETURN(*response.mutable_active_session_id(),
                          backend_.sessions.Latest(id, response.mode()));
    return absl::OkStatus();
  }

  absl::Status Handle(const v1::ChangeModeRequest& request, v1::ChangeModeResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const Protocols::Current current,
                          backend_.protocols.FindCurrent(request.project_id()));
    if (!request.mode().empty())
      ABSL_RETURN_IF_ERROR(ResolveRules(*current.protocol, request.mode(), "").status());
    response.set_previous_mode(current.mode);
    return backend_.projects.SetMode(request.project_id(), request.mode(), current.mode,
                                     ModeInEffect(*current.protocol, request.mode()),
                                     backend_.owner);
  }

  absl::Status Handle(const v1::ListSessionsRequest& request, v1::ListSessionsResponse& response) {
    ABSL_RETURN_IF_ERROR(backend_.sessions.List(request, response));
    for (v1::Session& session : *response.mutable_sessions()) {
      if (!session.active()) continue;
      ABSL_ASSIGN_OR_RETURN(const Protocols::Current current,
                            backend_.protocols.FindCurrent(session.project_id()));
      session.set_active(session.mode() == current.mode);
    }
    return absl::OkStatus();
  }

  absl::Status Handle(const v1::DeleteSessionsRequest& request,
                      v1::DeleteSessionsResponse& response) {
    if (request.idle_days() < 0) return InvalidArgument("the number of days may not be negative");
    return backend_.sessions.Delete(request, response);
  }

  absl::Status Handle(const v1::ListAgentsRequest& request, v1::ListAgentsResponse& response) {
    return backend_.sessions.ListAgents(request, response);
  }

  absl::Status Handle(const v1::StartAgentThreadRequest& request,
                      v1::StartAgentThreadResponse& response) {
    ABSL_ASSIGN_OR_RETURN(*response.mutable_thread_id(), backend_.sessions.StartThread(request));
    return absl::OkStatus();
  }

  absl::Status Handle(const v1::ClearVerdictCacheRequest& request,
                      v1::ClearVerdictCacheResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const int64_t count, backend_.projects.ClearVerdictCache(
                                                   request.project_id(), backend_.owner));
    response.set_cleared_count(count);
    return absl::OkStatus();
  }

  absl::Status Handle(const v1::ListAuditEventsRequest& request,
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

  absl::Status Handle(const v1::GetServerStatusRequest&, v1::GetServerStatusResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<v1::WorkerStatus> workers,
                          backend_.steps.ListWorkers());
    response.set_version(Version());
    response.mutable_workers()->Assign(workers.begin(), workers.end());
    response.set_metrics(backend_.metrics.Render());
    return absl::OkStatus();
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeProjectService(Backend& backend) {
  return std::make_unique<ProjectService>(backend);
}

}  // namespace snodo
