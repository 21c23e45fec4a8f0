#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/protocol/tool_grants.h"
#include "common/protocol/words.h"
#include "controller/core/launch.h"
#include "controller/core/team_run.h"
#include "controller/engine/agent_token.h"
#include "controller/engine/test_run.h"
#include "controller/landing/request_text.h"
#include "controller/rpc/service.h"
#include "controller/store/audit_store.h"
#include "controller/store/task_queries.h"
#include "snodo/v1/tool_service.grpc.pb.h"

namespace snodo {
namespace {

constexpr size_t kNameBytes = 200;

std::string Name(std::string_view text) { return FirstLine(Scrub(v1::Task(), text), kNameBytes); }

absl::StatusOr<ToolEffect> EffectOf(const v1::Mode& mode, std::string_view tool) {
  const ToolGrant* grant = FindGrant(mode, tool);
  if (grant == nullptr) return NotFound("Unknown tool: ", Name(tool));
  return grant->effect;
}

absl::Status Act(const CodeHost& host, const v1::ActOnRequestRequest& request, std::string& url) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, FromAgent(request.text()));
  switch (request.action()) {
    case v1::REQUEST_ACTION_OPEN: {
      ABSL_ASSIGN_OR_RETURN(url, host.OpenRequest({.branch = request.branch(),
                                                   .target = request.target(),
                                                   .title = Name(Printable(request.title())),
                                                   .body = text,
                                                   .keeps_description = true}));
      return absl::OkStatus();
    }
    case v1::REQUEST_ACTION_COMMENT:
      return host.Comment(request.number(), text);
    case v1::REQUEST_ACTION_APPROVE:
      return host.Approve(request.number());
    case v1::REQUEST_ACTION_REQUEST_CHANGES:
      return host.RequestChanges(request.number(), text);
    case v1::REQUEST_ACTION_CLOSE:
      ABSL_RETURN_IF_ERROR(host.Comment(request.number(), text));
      return host.Close(request.number());
    default:
      return InvalidArgument("the request names no action");
  }
}

class ToolService final : public v1::ToolService::Service {
 public:
  explicit ToolService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(AdmitToolCall)
  SNODO_UNARY(RunTests)
  SNODO_UNARY(ReadRequestText)
  SNODO_UNARY(ActOnRequest)

 private:
  // Returns the validation that the call names, which is empty if there is none.
  absl::StatusOr<v1::Task> Admit(const Caller& caller, const v1::AdmitToolCallRequest& call) {
    const std::string& project_id = call.project_id();
    const v1::ToolScope& scope = call.scope();
    ABSL_ASSIGN_OR_RETURN(const ProjectRecord project, backend_.projects.Read(project_id));
    TokenUse use{.protocol_hash = caller.team ? project.protocol_hash : scope.protocol_hash(),
                 .now = absl::Now()};
    if (call.has_spec()) use.spec = call.spec();
    ABSL_ASSIGN_OR_RETURN(const Protocols::Shared protocol,
                          backend_.protocols.Find(project_id, use.protocol_hash));
    ABSL_ASSIGN_OR_RETURN(const v1::Rules rules, ResolveRules(*protocol, scope.mode(), ""));
    ABSL_ASSIGN_OR_RETURN(const ToolEffect effect, EffectOf(rules.mode(), call.tool()));
    ABSL_RETURN_IF_ERROR(CheckMode(caller, project_id, *protocol, scope.mode()));
    ABSL_ASSIGN_OR_RETURN(
        v1::Task validation,
        FindTask(*backend_.database, scope.agent_task_id().empty()
                                         ? ""
                                         : ValidationId(project_id, caller.name(), scope.mode(),
                                                        scope.agent_task_id())));
    if (effect == ToolEffect::kNeedsToken)
      ABSL_RETURN_IF_ERROR(CheckAgentToken(*backend_.keys, validation, use));
    return validation;
  }

  absl::Status Handle(const Caller& caller, const v1::AdmitToolCallRequest& request,
                      v1::AdmitToolCallResponse& response) {
    absl::StatusOr<v1::Task> validation = Admit(caller, request);
    if (absl::IsUnavailable(validation.status())) return validation.status();
    ABSL_RETURN_IF_ERROR(backend_.chain.Append(
        request.project_id(),
        {ProjectEvent(
            "tool_call",
            {{"tool_name", Name(request.tool())},
             {"mode", Name(request.scope().mode())},
             {"args_hash", Name(request.arguments_hash())},
             {"by", caller.name()},
             {"caller_kind", Word(caller.principal.kind())},
             {"validation_ref", TextOrNull(validation.ok() ? validation->id() : "")},
             {"refusal", TextOrNull(Scrub(v1::Task(), validation.status().message()))}})}));
    ABSL_RETURN_IF_ERROR(validation.status());
    if (!validation->id().empty()) *response.mutable_validation() = *std::move(validation);
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::RunTestsRequest& request,
                      v1::RunTestsResponse& response) {
    ABSL_RETURN_IF_ERROR(CheckRequestId(request.request_id()));
    const std::string& project_id = request.project_id();
    v1::Launch launch = request.launch();
    ABSL_RETURN_IF_ERROR(backend_.projects.Read(project_id).status());
    ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(project_id));
    ABSL_ASSIGN_OR_RETURN(v1::Rules rules,
                          AdmitLaunch(backend_, caller, code, project_id,
                                      {.stays = true, .judges_only = true}, launch));
    ABSL_RETURN_IF_ERROR(EffectOf(rules.mode(), "run_tests").status());
    ABSL_ASSIGN_OR_RETURN(rules,
                          RulesForTestRun(std::move(rules), request.runner(), request.path()));

    input::Submit submit{.task_id = NewTaskId(project_id, caller, request.request_id()),
                         .project_id = project_id,
                         .spec = rules.validators(0).tooling().test_command()};
    submit.inquiry.emplace().set_phase(v1::PHASE_PRE_EXECUTE);
    ABSL_ASSIGN_OR_RETURN(submit.launch,
                          PrepareLaunch(backend_, code, project_id, launch, std::move(rules)));
    ABSL_ASSIGN_OR_RETURN(*response.mutable_task(),
                          backend_.tasks.Apply({.task_id = submit.task_id,
                                                .request_id = request.request_id(),
                                                .person = caller.name(),
                                                .member = caller.AsMember()},
                                               submit));
    return absl::OkStatus();
  }

  template <typename Request>
  absl::StatusOr<std::unique_ptr<CodeHost>> HostOf(const Request& request) {
    return ReachCodeHost(backend_, request.project_id(), request.host().remote(),
                         request.host().access());
  }

  absl::Status Handle(const Caller&, const v1::ReadRequestTextRequest& request,
                      v1::ReadRequestTextResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<CodeHost> host, HostOf(request));
    if (request.discussion()) {
      ABSL_ASSIGN_OR_RETURN(const auto opening, host->ReadRequest(request.number()));
      ABSL_ASSIGN_OR_RETURN(const std::vector<Passage> comments,
                            host->ReadComments(request.number()));
      response.set_text(DiscussionText(opening, comments));
    } else {
      ABSL_ASSIGN_OR_RETURN(const std::vector<Passage> diff, host->ReadDiff(request.number()));
      response.set_text(DiffText(diff));
    }
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::ActOnRequestRequest& request,
                      v1::ActOnRequestResponse& response) {
    // A team's token is used here, so the caller's word that the call was admitted is not enough.
    v1::AdmitToolCallRequest call;
    call.set_project_id(request.project_id());
    *call.mutable_scope() = request.scope();
    call.set_tool("post_review_comment");
    ABSL_RETURN_IF_ERROR(Admit(caller, call).status());
    ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<CodeHost> host, HostOf(request));
    ABSL_RETURN_IF_ERROR(Act(*host, request, *response.mutable_url()));
    return backend_.chain.Append(
        request.project_id(),
        {ProjectEvent("change_request_updated",
                      {{"action", Word(request.action())},
                       {"number", request.number() > 0 ? Json(request.number()) : Json()},
                       {"change_request_url", TextOrNull(response.url())},
                       {"by", caller.name()}})});
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeToolService(Backend& backend) {
  return std::make_unique<ToolService>(backend);
}

}  // namespace snodo
