#include "common/protocol/compare.h"
#include "common/protocol/rules.h"
#include "controller/core/launch.h"
#include "controller/rpc/service.h"
#include "controller/store/audit_store.h"
#include "controller/store/audit_tree.h"
#include "controller/store/console_store.h"
#include "controller/store/digest.h"
#include "controller/store/event_search.h"
#include "controller/store/task_queries.h"
#include "controller/web/console.h"
#include "snodo/v1/console_service.grpc.pb.h"

namespace snodo {
namespace {

constexpr absl::Duration kAttendantCheck = absl::Milliseconds(250);

absl::Status RequireLaptop(const Caller& caller) {
  return caller.team ? FailedPrecondition("a team server holds its own keys; call DecideTask")
                     : absl::OkStatus();
}

class ConsoleService final : public v1::ConsoleService::Service {
 public:
  ConsoleService(Backend& backend, Console& console)
      : backend_(backend), database_(*backend.database), console_(console) {}

  SNODO_UNARY(CreateConsoleLink)
  SNODO_UNARY(ListConsoleProjects)
  SNODO_UNARY(RelayApproval)
  SNODO_UNARY(AnswerRelay)
  SNODO_UNARY(SearchEvents)
  SNODO_UNARY(DescribeProtocol)
  SNODO_UNARY(ListRecentPlans)
  SNODO_UNARY(GetTrends)

  grpc::Status AttendConsole(grpc::ServerContext* context, const v1::AttendConsoleRequest* request,
                             grpc::ServerWriter<v1::AttendConsoleResponse>* writer) override {
    return Serve(backend_, *context, "AttendConsole", request,
                 [&](Gate::Pass& pass) { return Attend(pass, *request, *writer); });
  }

  grpc::Status VerifyAuditLog(grpc::ServerContext* context,
                              const v1::VerifyAuditLogRequest* request,
                              grpc::ServerWriter<v1::VerifyAuditLogResponse>* writer) override {
    return Serve(backend_, *context, "VerifyAuditLog", request,
                 [&](Gate::Pass& pass) { return Verify(pass, request->project_id(), *writer); });
  }

 private:
  absl::Status Attend(Gate::Pass& pass, const v1::AttendConsoleRequest& request,
                      grpc::ServerWriter<v1::AttendConsoleResponse>& writer) {
    ABSL_RETURN_IF_ERROR(RequireLaptop(pass.caller()));
    Relay::Attendant attendant(console_.relay(), request.project_id());
    for (v1::AttendConsoleResponse news; writer.Write(news);) {
      std::optional<v1::DecideTaskRequest> approval;
      while (!(approval = attendant.Next(kAttendantCheck))) {
        ABSL_RETURN_IF_ERROR(StreamStatus(backend_, pass));
        // Someone is using the console, so the stack is not idle.
        backend_.last_call_seconds = absl::ToUnixSeconds(absl::Now());
      }
      *news.mutable_approval() = *std::move(approval);
    }
    return absl::CancelledError();
  }

  absl::Status Verify(Gate::Pass& pass, const std::string& project_id,
                      grpc::ServerWriter<v1::VerifyAuditLogResponse>& writer) {
    ABSL_ASSIGN_OR_RETURN(const ChainHead head, ReadChainHead(database_, project_id));
    ChainVerifier chain;
    v1::VerifyAuditLogResponse progress;
    progress.set_event_count(head.event_count);
    for (LineQuery query{.end = head.event_count};
         query.start < query.end && !chain.first_break();) {
      ABSL_RETURN_IF_ERROR(StreamStatus(backend_, pass));
      ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
        ReadLines(sql, project_id, query, [&](std::string_view line) { chain.AddLine(line); });
        return absl::OkStatus();
      }));
      progress.set_verified_count(chain.head().event_count);
      if (!writer.Write(progress)) return absl::CancelledError();
    }
    chain.ExpectEnd(head);
    if (const std::optional<ChainBreak>& broken = chain.first_break()) {
      return absl::DataLossError(absl::StrCat("the audit chain breaks at event ", broken->sequence,
                                              " (", broken->reason, "): ", broken->detail));
    }
    // A chain that was hashed anew is sound in itself, but is not the one that was signed for.
    return database_.Query([&](Sql& sql) { return CatchUpTree(sql, project_id).status(); });
  }

  absl::Status Handle(const Caller& caller, const v1::CreateConsoleLinkRequest&,
                      v1::CreateConsoleLinkResponse& response) {
    // A session is its person's, and would not remember that an agent had asked for it.
    if (caller.principal.kind() != v1::PRINCIPAL_KIND_PERSON)
      return absl::PermissionDeniedError(
          "the console is only for people, and this call is an agent's");
    ABSL_ASSIGN_OR_RETURN(const Console::Address address, console_.Open());
    response.set_console_url(address.url);
    response.set_port(address.port);
    response.set_lifetime_seconds(static_cast<int>(absl::ToInt64Seconds(kLinkLifetime)));
    ABSL_ASSIGN_OR_RETURN(*response.mutable_code(), console_.sessions().CreateLink(caller));
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::ListConsoleProjectsRequest&,
                      v1::ListConsoleProjectsResponse& response) {
    ABSL_RETURN_IF_ERROR(
        snodo::ListConsoleProjects(database_, caller.Projects(v1::ACCESS_VIEWER), response));
    for (v1::ConsoleProject& project : *response.mutable_projects()) {
      project.set_attended(console_.relay().IsAttended(project.id()));
      project.set_may_decide(
          Authorize(caller, *AudienceOf("DecideTask"), project.id(), false).ok());
    }
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::RelayApprovalRequest& request,
                      v1::RelayApprovalResponse&) {
    ABSL_RETURN_IF_ERROR(RequireLaptop(caller));
    ABSL_RETURN_IF_ERROR(CheckRequestId(request.request_id()));
    ABSL_ASSIGN_OR_RETURN(const v1::Task task, ReadTask(database_, request.task_id()));
    v1::DecideTaskRequest approval;
    approval.set_request_id(request.request_id());
    approval.set_task_id(task.id());
    approval.set_decision_etag(request.decision_etag());
    approval.set_ruling(v1::RULING_PROCEED);
    approval.set_justification(request.justification());
    return console_.relay().Ask(task.project_id(), approval);
  }

  absl::Status Handle(const Caller& caller, const v1::AnswerRelayRequest& request,
                      v1::AnswerRelayResponse&) {
    ABSL_RETURN_IF_ERROR(RequireLaptop(caller));
    console_.relay().Answer(request.request_id(),
                            {static_cast<absl::StatusCode>(request.code()), request.message()});
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller&, const v1::SearchEventsRequest& request,
                      v1::SearchEventsResponse& response) {
    return snodo::SearchEvents(database_, request, response);
  }

  absl::Status Handle(const Caller&, const v1::DescribeProtocolRequest& request,
                      v1::DescribeProtocolResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const Protocols::Shared protocol,
                          backend_.protocols.Find(request.project_id(), request.protocol_hash()));
    *response.mutable_protocol() = *protocol;
    for (const v1::Mode& mode : protocol->modes()) {
      v1::Rules& rules = *response.add_rules();
      ABSL_ASSIGN_OR_RETURN(rules, ResolveRules(*protocol, mode.id(), ""));
      rules.clear_other_modes();
    }
    if (request.earlier_hash().empty()) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const Protocols::Shared earlier,
                          backend_.protocols.Find(request.project_id(), request.earlier_hash()));
    for (const ProtocolChange& change : CompareProtocols(*earlier, *protocol)) {
      auto& difference = *response.add_differences();
      difference.set_text(change.text);
      difference.set_loosens(change.loosens);
    }
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller&, const v1::ListRecentPlansRequest& request,
                      v1::ListRecentPlansResponse& response) {
    return snodo::ListRecentPlans(database_, request, response);
  }

  absl::Status Handle(const Caller&, const v1::GetTrendsRequest& request,
                      v1::GetTrendsResponse& response) {
    return ReadTrends(database_, request, response);
  }

  Backend& backend_;
  Database& database_;
  Console& console_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeConsoleService(Backend& backend, Console& console) {
  return std::make_unique<ConsoleService>(backend, console);
}

}  // namespace snodo
