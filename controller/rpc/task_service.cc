#include <absl/strings/ascii.h>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/task/task.h"
#include "controller/code/inspect.h"
#include "controller/code/task_inputs.h"
#include "controller/core/launch.h"
#include "controller/core/team_run.h"
#include "controller/engine/agent_token.h"
#include "controller/landing/request_text.h"
#include "controller/rpc/service.h"
#include "controller/store/call_ledger.h"
#include "controller/store/task_queries.h"
#include "snodo/v1/task_service.grpc.pb.h"

namespace snodo {
namespace {

std::map<std::string, std::string> Overrides(const v1::Task& task) {
  return {task.model_overrides().begin(), task.model_overrides().end()};
}

std::vector<v1::Job*> Pointers(google::protobuf::RepeatedPtrField<v1::Job>& jobs) {
  return {jobs.pointer_begin(), jobs.pointer_end()};
}

class TaskService final : public v1::TaskService::Service {
 public:
  explicit TaskService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(SubmitTask)
  SNODO_UNARY(GetTask)
  SNODO_UNARY(ListTasks)
  SNODO_UNARY(ListJobs)
  SNODO_UNARY(ListLanes)
  SNODO_UNARY(GetTaskDiff)
  SNODO_UNARY(GetChangeRequest)
  SNODO_UNARY(RetryTask)
  SNODO_UNARY(ProposeDecision)
  SNODO_UNARY(DecideTask)
  SNODO_UNARY(LandTask)
  SNODO_UNARY(RedeliverTask)
  SNODO_UNARY(ReportDelivery)
  SNODO_UNARY(CancelTask)
  SNODO_UNARY(AbandonTask)
  SNODO_UNARY(ReviewTask)
  SNODO_UNARY(CompleteTask)

  grpc::Status WatchTask(grpc::ServerContext* context, const v1::WatchTaskRequest* request,
                         grpc::ServerWriter<v1::WatchTaskResponse>* writer) override {
    return Serve(backend_, *context, "WatchTask", request,
                 [&](Gate::Pass& pass) { return Watch(pass, *request, *writer); });
  }

 private:
  absl::Status Watch(Gate::Pass& pass, const v1::WatchTaskRequest& request,
                     grpc::ServerWriter<v1::WatchTaskResponse>& writer) {
    Notifier::Subscription changes(backend_.notifier, request.task_id());
    int64_t cursor = request.cursor();
    v1::Task task;
    for (bool quiet = false, warned = false;;) {
      ABSL_RETURN_IF_ERROR(StreamStatus(backend_, pass));
      ABSL_ASSIGN_OR_RETURN(
          v1::WatchTaskResponse news,
          ReadNews(*backend_.database, request.task_id(), cursor, task.revision()));
      if (!news.progress().empty()) cursor = news.progress().rbegin()->cursor();
      if (news.has_task()) task = news.task();
      if (quiet && !warned && backend_.steps.LacksWorker(request.task_id()).value_or(false)) {
        warned = true;
        const auto& labels = task.rules().execution().worker_labels();
        news.set_waiting_reason(labels.empty()
                                    ? "Waiting: no worker is connected"
                                    : "Waiting: no worker has the labels " + ListPaths(labels));
      }
      const bool last = news.has_task() && (IsAtRest(task) || request.snapshot());
      if (last)
        ABSL_RETURN_IF_ERROR(
            AddRecordedUsage(*backend_.database, Pointers(*news.mutable_task()->mutable_jobs())));
      if (news.ByteSizeLong() > 0 && !writer.Write(news)) return absl::CancelledError();
      if (last) return absl::OkStatus();
      // Lines without the task may be a full page, with more behind it.
      quiet = (news.has_task() || news.progress().empty()) && !changes.Wait();
    }
  }

  template <typename Request, typename Response>
  absl::Status Apply(const Caller& caller, const Request& request, const std::string& task_id,
                     const input::Any& input, Response& response,
                     const std::optional<v1::Credentials>& credentials = std::nullopt) {
    ABSL_RETURN_IF_ERROR(CheckRequestId(request.request_id()));
    ABSL_ASSIGN_OR_RETURN(*response.mutable_task(),
                          backend_.tasks.Apply({.task_id = task_id,
                                                .request_id = request.request_id(),
                                                .person = caller.name(),
                                                .member = caller.AsMember(),
                                                .credentials = credentials},
                                               input));
    return absl::OkStatus();
  }

  absl::Status CheckOwnTask(const Caller& caller, const std::string& task_id) {
    if (!caller.team) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const v1::Task task, ReadTask(*backend_.database, task_id));
    return CheckOwner(caller, task.project_id(),
                      {task.contributors().begin(), task.contributors().end()});
  }

  absl::StatusOr<input::Launch> Prepare(const Caller& caller, ProjectCode& code,
                                        const std::string& project_id, const LaunchPurpose& purpose,
                                        v1::Launch& request) {
    ABSL_ASSIGN_OR_RETURN(v1::Rules rules,
                          AdmitLaunch(backend_, caller, code, project_id, purpose, request));
    return PrepareLaunch(backend_, code, project_id, request, std::move(rules));
  }

  absl::Status Handle(const Caller& caller, const v1::SubmitTaskRequest& request,
                      v1::SubmitTaskResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const v1::Author author, AuthorFor(caller, request.author()));
    v1::Launch launch = request.launch();
    input::Submit submit{.task_id = NewTaskId(request.project_id(), caller, request.request_id()),
                         .project_id = request.project_id(),
                         .spec = request.spec(),
                         .author = author,
                         .session_id = request.session_id(),
                         .background = request.background(),
                         .validation_id = request.validation_id()};
    const std::string& name = request.inquiry().agent_task_id();
    if (!name.empty())
      submit.task_id = ValidationId(request.project_id(), caller.name(), launch.mode(), name);
    ABSL_ASSIGN_OR_RETURN(
        const v1::Task validation,
        FindTask(*backend_.database, name.empty() ? submit.validation_id : submit.task_id));
    ABSL_RETURN_IF_ERROR(backend_.projects.Read(request.project_id()).status());
    ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(request.project_id()));
    ABSL_ASSIGN_OR_RETURN(submit.launch,
                          Prepare(caller, code, request.project_id(),
                                  {.module = request.module(),
                                   .stays = request.has_inquiry(),
                                   .judges_only = request.has_inquiry() || request.has_source(),
                                   .model_overrides = Overrides(validation)},
                                  launch));
    if (request.has_source()) {
      v1::ImportSource source = request.source();
      DropUnusableAuthors(source);
      ABSL_ASSIGN_OR_RETURN(submit.imported, ImportChange(code, submit, source));
    }
    if (request.has_inquiry()) {
      submit.inquiry = request.inquiry();
    } else if (submit.session_id.empty()) {
      const std::string root = JoinPath(launch.checkout().path(), launch.checkout().subdirectory());
      ABSL_ASSIGN_OR_RETURN(submit.session_id, backend_.sessions.LatestOrNew(request.project_id(),
                                                                             launch.mode(), root));
    }
    return Apply(caller, request, submit.task_id, submit, response, launch.credentials());
  }

  absl::Status Handle(const Caller&, const v1::GetTaskRequest& request,
                      v1::GetTaskResponse& response) {
    ABSL_ASSIGN_OR_RETURN(*response.mutable_task(), ReadTask(*backend_.database, request.id()));
    return AddRecordedUsage(*backend_.database, Pointers(*response.mutable_task()->mutable_jobs()));
  }

  absl::Status Handle(const Caller&, const v1::ListTasksRequest& request,
                      v1::ListTasksResponse& response) {
    ABSL_RETURN_IF_ERROR(snodo::ListTasks(*backend_.database, request, response));
    std::vector<v1::Job*> jobs;
    for (v1::Task& task : *response.mutable_tasks())
      std::ranges::copy(Pointers(*task.mutable_jobs()), std::back_inserter(jobs));
    return AddRecordedUsage(*backend_.database, jobs);
  }

  absl::Status Handle(const Caller&, const v1::ListJobsRequest& request,
                      v1::ListJobsResponse& response) {
    ABSL_RETURN_IF_ERROR(snodo::ListJobs(*backend_.database, request, response));
    return AddRecordedUsage(*backend_.database, Pointers(*response.mutable_jobs()));
  }

  absl::Status Handle(const Caller&, const v1::ListLanesRequest& request,
                      v1::ListLanesResponse& response) {
    return snodo::ListLanes(*backend_.database, request, response);
  }

  absl::Status Handle(const Caller&, const v1::GetTaskDiffRequest& request,
                      v1::GetTaskDiffResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const v1::Task task, ReadTask(*backend_.database, request.task_id()));
    if (!task.has_change()) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(task.project_id()));
    return RenderChange(code, CurrentChange(task), task.rules(), request.max_lines(), response);
  }

  absl::Status Handle(const Caller&, const v1::GetChangeRequestRequest& request,
                      v1::GetChangeRequestResponse& response) {
    ABSL_ASSIGN_OR_RETURN(
        const std::unique_ptr<CodeHost> host,
        ReachCodeHost(backend_, request.project_id(), request.remote(), request.access()));
    ABSL_ASSIGN_OR_RETURN(response, host->ReadRequest(request.number()));
    if (!request.in_full()) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const std::vector<Passage> comments,
                          host->ReadComments(request.number()));
    ABSL_ASSIGN_OR_RETURN(const std::vector<Passage> diff, host->ReadDiff(request.number()));
    response.set_text(RequestAsBackground(request.number(), response, comments, diff));
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::RetryTaskRequest& request,
                      v1::RetryTaskResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const v1::Task task, ReadTask(*backend_.database, request.task_id()));
    ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(task.project_id()));
    input::Retry retry{.fresh_start = request.fresh_start()};
    if (request.has_append_spec()) retry.append_spec = request.append_spec();
    if (request.has_replace_spec()) retry.replace_spec = request.replace_spec();
    v1::Launch launch = request.launch();
    if (task.plan().integrates()) {
      ABSL_ASSIGN_OR_RETURN(
          const v1::Integration integration,
          backend_.plans.ReadIntegration(task.project_id(), task.plan().branch()));
      launch.set_tip(integration.tip());
      launch.mutable_checkout()->set_branch(integration.branch());
    }
    ABSL_ASSIGN_OR_RETURN(retry.launch, Prepare(caller, code, task.project_id(),
                                                {.module = task.rules().module().id(),
                                                 .stays = task.plan().integrates(),
                                                 .model_overrides = Overrides(task),
                                                 .council = task.council()},
                                                launch));
    ABSL_RETURN_IF_ERROR(CarryWorkOver(code, task, retry));
    return Apply(caller, request, task.id(), retry, response, launch.credentials());
  }

  absl::Status Handle(const Caller& caller, const v1::ProposeDecisionRequest& request,
                      v1::ProposeDecisionResponse& response) {
    return Apply(caller, request, request.task_id(), input::Propose{request.proposal()}, response);
  }

  absl::Status Handle(const Caller& caller, const v1::DecideTaskRequest& request,
                      v1::DecideTaskResponse& response) {
    input::Decide decide{request.decision_etag(), request.ruling(), request.justification(),
                         request.settings()};
    v1::Credentials credentials = request.credentials();
    if (caller.team) {
      ABSL_ASSIGN_OR_RETURN(const v1::Task task, ReadTask(*backend_.database, request.task_id()));
      ABSL_RETURN_IF_ERROR(AdmitTeamDecision(backend_, caller, task, decide, credentials));
    }
    return Apply(caller, request, request.task_id(), decide, response, credentials);
  }

  absl::Status Handle(const Caller& caller, const v1::LandTaskRequest& request,
                      v1::LandTaskResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const v1::Task task, ReadTask(*backend_.database, request.task_id()));
    ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(task.project_id()));
    input::Land land;
    v1::Launch launch = request.launch();
    ABSL_ASSIGN_OR_RETURN(land.launch, Prepare(caller, code, task.project_id(),
                                               {.module = task.rules().module().id(),
                                                .from_mode = task.rules().mode().id(),
                                                .judges_only = true,
                                                .model_overrides = Overrides(task)},
                                               launch));
    if (task.has_change() && !task.has_plan()) {
      ABSL_ASSIGN_OR_RETURN(land.change,
                            InspectChange(code, task.change().commit(), land.launch.rules,
                                          task.checkout().subdirectory()));
    }
    return Apply(caller, request, task.id(), land, response, launch.credentials());
  }

  absl::Status Handle(const Caller& caller, const v1::RedeliverTaskRequest& request,
                      v1::RedeliverTaskResponse& response) {
    v1::Credentials credentials = request.credentials();
    if (caller.team) {
      ABSL_ASSIGN_OR_RETURN(const v1::Task task, ReadTask(*backend_.database, request.task_id()));
      credentials.Clear();
      ABSL_RETURN_IF_ERROR(AddTeamAccess(backend_, task, credentials));
    }
    return Apply(caller, request, request.task_id(), input::Redeliver{request.checkout_path()},
                 response, credentials);
  }

  absl::Status Handle(const Caller& caller, const v1::ReportDeliveryRequest& request,
                      v1::ReportDeliveryResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const v1::Task task, ReadTask(*backend_.database, request.task_id()));
    if (!task.has_handoff_rules()) ABSL_RETURN_IF_ERROR(CheckOwnTask(caller, task.id()));
    if (DestinationOf(task) != Destination::kCheckout)
      return FailedPrecondition(task.id(), " is not delivered to a checkout");
    if (request.landed())
      return Apply(caller, request, request.task_id(), input::Delivered{request.commit()},
                   response);
    if (request.has_refusal())
      return Apply(caller, request, request.task_id(),
                   input::DeliveryRefused{request.commit(), request.refusal()}, response);
    ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(task.project_id()));
    ABSL_ASSIGN_OR_RETURN(input::TipMoved moved, MoveToTip(code, task, request.moved_to()));
    if (CurrentChange(task).commit() == request.commit()) moved.commit = request.commit();
    return Apply(caller, request, task.id(), moved, response);
  }

  absl::Status Handle(const Caller& caller, const v1::CancelTaskRequest& request,
                      v1::CancelTaskResponse& response) {
    ABSL_RETURN_IF_ERROR(CheckOwnTask(caller, request.task_id()));
    return Apply(caller, request, request.task_id(), input::Cancel{request.job_id()}, response);
  }

  absl::Status Handle(const Caller& caller, const v1::AbandonTaskRequest& request,
                      v1::AbandonTaskResponse& response) {
    ABSL_RETURN_IF_ERROR(CheckOwnTask(caller, request.task_id()));
    return Apply(caller, request, request.task_id(), input::Abandon{}, response);
  }

  absl::Status Handle(const Caller& caller, const v1::ReviewTaskRequest& request,
                      v1::ReviewTaskResponse& response) {
    return Apply(caller, request, request.task_id(),
                 input::Review{request.verdict(), request.notes()}, response);
  }

  absl::Status Handle(const Caller& caller, const v1::CompleteTaskRequest& request,
                      v1::CompleteTaskResponse& response) {
    ABSL_RETURN_IF_ERROR(CheckOwnTask(caller, request.task_id()));
    return Apply(caller, request, request.task_id(),
                 input::FinishByHand{request.completed_by(), request.notes()}, response);
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeTaskService(Backend& backend) {
  return std::make_unique<TaskService>(backend);
}

}  // namespace snodo
