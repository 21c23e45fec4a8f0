#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/config/participants.h"
#include "common/task/deliberation.h"
#include "common/task/task.h"
#include "controller/code/inspect.h"
#include "controller/core/launch.h"
#include "controller/core/team_run.h"
#include "controller/engine/advice.h"
#include "controller/rpc/service.h"
#include "controller/store/task_queries.h"
#include "snodo/v1/council_service.grpc.pb.h"

namespace snodo {
namespace {

constexpr int kDiffLinesShown = 5000;

class CouncilService final : public v1::CouncilService::Service {
 public:
  explicit CouncilService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(StartDeliberation)
  SNODO_UNARY(GetDeliberation)
  SNODO_UNARY(ListDeliberations)
  SNODO_UNARY(ResumeDeliberation)
  SNODO_UNARY(CancelDeliberation)
  SNODO_UNARY(ImplementDecision)

  grpc::Status WatchDeliberation(
      grpc::ServerContext* context, const v1::WatchDeliberationRequest* request,
      grpc::ServerWriter<v1::WatchDeliberationResponse>* writer) override {
    return Serve(backend_, *context, "WatchDeliberation", request,
                 [&](Gate::Pass& pass) { return Watch(pass, *request, *writer); });
  }

  grpc::Status ReadTranscript(grpc::ServerContext* context,
                              const v1::ReadTranscriptRequest* request,
                              grpc::ServerWriter<v1::ReadTranscriptResponse>* writer) override {
    return Serve(backend_, *context, "ReadTranscript", request, [&](Gate::Pass&) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(const v1::Deliberation deliberation, Read(*request));
      for (int index = std::max(request->skip(), 0); index < deliberation.statements_size();
           ++index) {
        v1::ReadTranscriptResponse response;
        ABSL_ASSIGN_OR_RETURN(*response.mutable_statement(),
                              backend_.councils.ReadStatement(deliberation.id(), index));
        if (!writer->Write(response)) return absl::CancelledError();
      }
      return absl::OkStatus();
    });
  }

 private:
  template <typename Request>
  absl::StatusOr<v1::Deliberation> Read(const Request& request) {
    return backend_.councils.Read(request.project_id(), request.deliberation_id());
  }

  absl::Status Watch(Gate::Pass& pass, const v1::WatchDeliberationRequest& request,
                     grpc::ServerWriter<v1::WatchDeliberationResponse>& writer) {
    Notifier::Subscription changes(backend_.notifier, request.deliberation_id());
    int64_t revision = 0;
    for (bool quiet = false, warned = false;; quiet = !changes.Wait()) {
      ABSL_RETURN_IF_ERROR(StreamStatus(backend_, pass));
      ABSL_ASSIGN_OR_RETURN(v1::Deliberation deliberation, Read(request));
      const bool ended = deliberation.has_end_time();
      v1::WatchDeliberationResponse news;
      if (std::exchange(revision, deliberation.revision()) != deliberation.revision())
        *news.mutable_deliberation() = std::move(deliberation);
      if (quiet && !warned &&
          backend_.steps.LacksWorker(request.deliberation_id()).value_or(false)) {
        warned = true;
        news.set_waiting_reason("Waiting: no worker that can take its steps is connected");
      }
      if (news.ByteSizeLong() > 0 && !writer.Write(news)) return absl::CancelledError();
      if (ended) return absl::OkStatus();
    }
  }

  // What a run of a deliberation goes by. On a team server that replaces what the caller brought.
  absl::StatusOr<input::Resume> Equip(const Caller& caller, const std::string& project_id,
                                      const std::vector<std::string>& names,
                                      const v1::CouncilSettings& brought,
                                      v1::Credentials& credentials) {
    ABSL_ASSIGN_OR_RETURN(const Protocols::Current current,
                          backend_.protocols.FindCurrent(project_id));
    input::Resume terms{brought, current.protocol->execution()};
    if (!caller.team) return terms;
    ABSL_RETURN_IF_ERROR(CheckRoomForWork(backend_, caller));
    ABSL_ASSIGN_OR_RETURN(const Config config, backend_.team.ReadSettings());
    credentials.Clear();
    ABSL_ASSIGN_OR_RETURN(*terms.settings.mutable_participants(),
                          ChooseParticipants(config, names, /*on_server=*/true, credentials));
    *terms.settings.mutable_sandbox() = TeamSandbox(config);
    return terms;
  }

  absl::Status PutTask(ProjectCode& code, const std::string& task_id,
                       v1::Deliberation& deliberation) {
    ABSL_ASSIGN_OR_RETURN(const v1::Task task, ReadTask(*backend_.database, task_id));
    if (task.project_id() != deliberation.project_id())
      return NotFound("this project has no task `", FirstLine(task_id, 60), "`");
    v1::GetTaskDiffResponse change;
    if (task.has_change() && task.stage() != v1::STAGE_PROPOSAL)
      ABSL_RETURN_IF_ERROR(
          RenderChange(code, CurrentChange(task), task.rules(), kDiffLinesShown, change));
    if (change.omitted_lines() > 0)
      absl::StrAppend(change.mutable_diff(), "[", Count(change.omitted_lines(), "more line"),
                      " left out]");
    return PutToCouncil(task, change.diff(), deliberation);
  }

  template <typename Request, typename Response>
  absl::Status Apply(const Caller& caller, const Request& request, const std::string& id,
                     const input::ForCouncil& input, const v1::Credentials& credentials,
                     Response& response) {
    ABSL_RETURN_IF_ERROR(CheckRequestId(request.request_id()));
    ABSL_RETURN_IF_ERROR(backend_.councils.Apply({.task_id = id,
                                                  .request_id = request.request_id(),
                                                  .person = caller.name(),
                                                  .credentials = credentials},
                                                 input));
    ABSL_ASSIGN_OR_RETURN(*response.mutable_deliberation(),
                          backend_.councils.Read(request.project_id(), id));
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::StartDeliberationRequest& request,
                      v1::StartDeliberationResponse& response) {
    v1::Credentials credentials = request.credentials();
    ABSL_ASSIGN_OR_RETURN(input::Resume terms,
                          Equip(caller, request.project_id(),
                                {request.participants().begin(), request.participants().end()},
                                request.settings(), credentials));
    input::Convene convene{.to_implement = request.to_implement()};
    v1::Deliberation& deliberation = convene.deliberation;
    deliberation.set_id(
        "del_" +
        HashFields({request.project_id(), caller.name(), request.request_id()}).substr(0, 12));
    deliberation.set_project_id(request.project_id());
    deliberation.set_submitter(caller.name());
    deliberation.set_initiator(request.initiator());
    deliberation.set_problem(request.problem());
    deliberation.set_commit(request.commit());
    deliberation.set_subdirectory(request.subdirectory());
    *deliberation.mutable_settings() = std::move(terms.settings);
    *deliberation.mutable_execution() = std::move(terms.execution);
    ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(request.project_id()));
    if (request.has_advised_task_id())
      ABSL_RETURN_IF_ERROR(PutTask(code, request.advised_task_id(), deliberation));
    if (!deliberation.commit().empty()) ABSL_RETURN_IF_ERROR(code.Fetch(deliberation.commit()));
    return Apply(caller, request, deliberation.id(), convene, credentials, response);
  }

  absl::Status Handle(const Caller&, const v1::GetDeliberationRequest& request,
                      v1::GetDeliberationResponse& response) {
    ABSL_ASSIGN_OR_RETURN(*response.mutable_deliberation(), Read(request));
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller&, const v1::ListDeliberationsRequest& request,
                      v1::ListDeliberationsResponse& response) {
    return backend_.councils.List(request, response);
  }

  absl::Status Handle(const Caller& caller, const v1::ResumeDeliberationRequest& request,
                      v1::ResumeDeliberationResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const v1::Deliberation deliberation, Read(request));
    ABSL_RETURN_IF_ERROR(CheckOwner(caller, request.project_id(), {deliberation.submitter()}));
    v1::Credentials credentials = request.credentials();
    ABSL_ASSIGN_OR_RETURN(const input::Resume resume,
                          Equip(caller, request.project_id(), NamesOf(deliberation),
                                request.settings(), credentials));
    return Apply(caller, request, deliberation.id(), resume, credentials, response);
  }

  absl::Status Handle(const Caller& caller, const v1::CancelDeliberationRequest& request,
                      v1::CancelDeliberationResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const v1::Deliberation deliberation, Read(request));
    ABSL_RETURN_IF_ERROR(CheckOwner(caller, request.project_id(), {deliberation.submitter()}));
    return Apply(caller, request, deliberation.id(), input::Cancel{}, {}, response);
  }

  absl::Status Handle(const Caller& caller, const v1::ImplementDecisionRequest& request,
                      v1::ImplementDecisionResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const v1::Deliberation deliberation, Read(request));
    // Whoever put the problem has had a hand in the spec, so must be the task's submitter too.
    if (caller.team && deliberation.submitter() != caller.name())
      return absl::PermissionDeniedError(
          absl::StrCat("that is for ", deliberation.submitter(), ", who put the problem, to do"));
    input::Submit submit{.task_id = "task_" + HashFields({deliberation.id()}).substr(0, 12),
                         .project_id = request.project_id()};
    ABSL_RETURN_IF_ERROR(DescribeChange(deliberation, submit));
    ABSL_ASSIGN_OR_RETURN(submit.author, AuthorFor(caller, request.author()));
    v1::Launch launch = request.launch();
    ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(request.project_id()));
    ABSL_ASSIGN_OR_RETURN(
        v1::Rules rules,
        AdmitLaunch(backend_, caller, code, request.project_id(),
                    {.council = submit.council.value_or(v1::CouncilLink())}, launch));
    ABSL_ASSIGN_OR_RETURN(submit.launch, PrepareLaunch(backend_, code, request.project_id(), launch,
                                                       std::move(rules)));
    ABSL_ASSIGN_OR_RETURN(submit.session_id, backend_.sessions.LatestOrNew(
                                                 request.project_id(), launch.mode(),
                                                 JoinPath(launch.checkout().path(),
                                                          launch.checkout().subdirectory())));
    const auto link = [&](Sql& sql, std::vector<AuditEvent>&) {
      return backend_.councils
          .ApplyIn(sql, {.task_id = deliberation.id()}, input::Implemented{submit.task_id})
          .status();
    };
    ABSL_ASSIGN_OR_RETURN(*response.mutable_task(),
                          backend_.tasks.Apply({.task_id = submit.task_id,
                                                .request_id = deliberation.id(),
                                                .person = caller.name(),
                                                .member = caller.AsMember(),
                                                .credentials = launch.credentials(),
                                                .beside = link},
                                               submit));
    return absl::OkStatus();
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeCouncilService(Backend& backend) {
  return std::make_unique<CouncilService>(backend);
}

}  // namespace snodo
