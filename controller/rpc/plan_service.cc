#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/task/plan.h"
#include "common/task/task.h"
#include "controller/code/integration_work.h"
#include "controller/core/launch.h"
#include "controller/core/team_run.h"
#include "controller/engine/lifecycle.h"
#include "controller/rpc/service.h"
#include "controller/store/audit_store.h"
#include "controller/store/task_queries.h"
#include "snodo/v1/plan_service.grpc.pb.h"

namespace snodo {
namespace {

// A large plan changes faster than it is worth sending.
constexpr absl::Duration kPausePerWatchedEntry = absl::Microseconds(400);

class PlanService final : public v1::PlanService::Service {
 public:
  explicit PlanService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(RunPlan)
  SNODO_UNARY(GetPlan)
  SNODO_UNARY(ListPlans)
  SNODO_UNARY(AnswerPlan)
  SNODO_UNARY(CancelPlan)
  SNODO_UNARY(DeletePlan)
  SNODO_UNARY(CompletePlanTask)

  grpc::Status WatchPlan(grpc::ServerContext* context, const v1::WatchPlanRequest* request,
                         grpc::ServerWriter<v1::WatchPlanResponse>* writer) override {
    return Serve(backend_, *context, "WatchPlan", request,
                 [&](Gate::Pass& pass) { return Watch(pass, *request, *writer); });
  }

 private:
  absl::Status Watch(Gate::Pass& pass, const v1::WatchPlanRequest& request,
                     grpc::ServerWriter<v1::WatchPlanResponse>& writer) {
    const PlanId id{request.project_id(), request.key()};
    std::string sent;
    for (Notifier::Subscription changes(backend_.notifier, id.WatchTopic());; changes.Wait()) {
      ABSL_RETURN_IF_ERROR(StreamStatus(backend_, pass));
      v1::WatchPlanResponse news;
      ABSL_ASSIGN_OR_RETURN(*news.mutable_plan(), backend_.plans.Read(id));
      news.mutable_plan()->clear_settings();
      const std::string bytes = news.SerializeAsString();
      if (std::exchange(sent, bytes) != bytes && !writer.Write(news)) return absl::CancelledError();
      if (!IsRunning(news.plan())) return absl::OkStatus();
      backend_.stopping.Sleep(kPausePerWatchedEntry * news.plan().entries_size());
    }
  }

  absl::Status CheckOwnPlan(const Caller& caller, const PlanId& id) {
    const absl::StatusOr<v1::Plan> plan = backend_.plans.Read(id);
    if (!plan.ok()) return absl::IsNotFound(plan.status()) ? absl::OkStatus() : plan.status();
    return CheckOwner(caller, id.project_id, {plan->submitter(), plan->sponsor()});
  }

  // Decides again if the plan moves meanwhile.
  absl::Status Change(const Caller& caller, const PlanId& id,
                      const std::function<std::optional<PlanMove>(const v1::Plan&)>& decide) {
    ABSL_RETURN_IF_ERROR(CheckOwnPlan(caller, id));
    while (true) {
      ABSL_ASSIGN_OR_RETURN(const v1::Plan plan, backend_.plans.Read(id));
      const std::optional<PlanMove> move = decide(plan);
      if (absl::Status status = move ? backend_.plans.Commit(plan, *move) : absl::OkStatus();
          !absl::IsAborted(status))
        return status;
    }
  }

  absl::Status CheckRunnable(const PlanLaunch& launch) {
    const v1::RunPlanRequest& request = launch.request;
    ABSL_ASSIGN_OR_RETURN(
        const Protocols::Shared protocol,
        backend_.protocols.Find(request.project_id(), launch.rules.protocol_hash()));
    for (const v1::PlanEntry& entry : request.entries()) {
      if (entry.module().empty() || entry.status() == v1::PLAN_STATUS_COMPLETED) continue;
      ABSL_RETURN_IF_ERROR(Annotate(
          ResolveRules(*protocol, launch.rules.mode().id(), entry.module()).status(), entry.key()));
    }
    return CheckLaunch({.rules = launch.rules, .settings = request.launch().settings()},
                       /*needs_coder=*/!request.waves().empty());
  }

  absl::Status Handle(const Caller& caller, const v1::RunPlanRequest& request,
                      v1::RunPlanResponse& response) {
    ABSL_RETURN_IF_ERROR(CheckRequestId(request.request_id()));

    const std::string& project_id = request.project_id();
    PlanLaunch launch{.request = request,
                      .run_id = "j_" + HashFields({project_id, request.request_id()}).substr(0, 12),
                      .submitter = caller.name(),
                      .sponsor = caller.principal.sponsor()};
    ABSL_ASSIGN_OR_RETURN(*launch.request.mutable_author(), AuthorFor(caller, request.author()));
    LaunchPurpose purpose;
    for (const v1::PlanEntry& entry : request.entries()) {
      if (!entry.module().empty() && entry.status() != v1::PLAN_STATUS_COMPLETED)
        purpose.other_modules.insert(entry.module());
    }
    v1::Launch& admitted = *launch.request.mutable_launch();
    ABSL_RETURN_IF_ERROR(backend_.projects.Read(project_id).status());
    ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(project_id));
    ABSL_ASSIGN_OR_RETURN(launch.rules,
                          AdmitLaunch(backend_, caller, code, project_id, purpose, admitted));
    ABSL_RETURN_IF_ERROR(code.Fetch(admitted.tip()));
    ABSL_RETURN_IF_ERROR(CheckRunnable(launch));
    if (request.has_hand_work()) {
      DropUnusableAuthors(*launch.request.mutable_hand_work());
      ABSL_ASSIGN_OR_RETURN(const bool adds,
                            AddsAnything(code, request.hand_work(), admitted.tip()));
      if (!adds) launch.request.clear_hand_work();
    }
    ABSL_ASSIGN_OR_RETURN(launch.session_id, backend_.sessions.LatestOrNew(
                                                 project_id, admitted.mode(),
                                                 JoinPath(admitted.checkout().path(),
                                                          admitted.checkout().subdirectory())));
    ABSL_RETURN_IF_ERROR(backend_.plans.Begin(launch));
    ABSL_ASSIGN_OR_RETURN(*response.mutable_plan(),
                          backend_.plans.Read({project_id, PlanKey(launch.request)}));
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller&, const v1::GetPlanRequest& request,
                      v1::GetPlanResponse& response) {
    ABSL_ASSIGN_OR_RETURN(*response.mutable_plan(),
                          backend_.plans.Read({request.project_id(), request.key()}));
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller&, const v1::ListPlansRequest& request,
                      v1::ListPlansResponse& response) {
    return backend_.plans.List(request, response);
  }

  absl::Status Handle(const Caller& caller, const v1::AnswerPlanRequest& request,
                      v1::AnswerPlanResponse&) {
    return Change(caller, {request.project_id(), request.key()}, [&](const v1::Plan& plan) {
      return snodo::AnswerPlan(plan, request.entry(), request.execute(), absl::Now());
    });
  }

  absl::Status Handle(const Caller& caller, const v1::CancelPlanRequest& request,
                      v1::CancelPlanResponse&) {
    return Change(caller, {request.project_id(), request.key()}, [&](const v1::Plan& plan) {
      return snodo::CancelPlan(plan, caller.name(), absl::Now());
    });
  }

  absl::Status Handle(const Caller& caller, const v1::DeletePlanRequest& request,
                      v1::DeletePlanResponse&) {
    ABSL_RETURN_IF_ERROR(CheckOwnPlan(caller, {request.project_id(), request.key()}));
    return backend_.plans.Delete({request.project_id(), request.key()}, caller.name());
  }

  absl::Status Handle(const Caller& caller, const v1::CompletePlanTaskRequest& request,
                      v1::CompletePlanTaskResponse& response) {
    ABSL_RETURN_IF_ERROR(CheckRequestId(request.request_id()));
    if (!IsPlanName(request.key()) || WaveOfTaskId(request.entry()) == 0)
      return InvalidArgument("name a plan, and one of its tasks such as `1.1_models`");
    ABSL_RETURN_IF_ERROR(CheckOwnPlan(caller, {request.project_id(), request.key()}));
    response.set_completed_by(
        request.completed_by().empty() ? caller.name() : FirstLine(request.completed_by(), 200));
    const absl::StatusOr<v1::Plan> plan =
        backend_.plans.Read({request.project_id(), request.key()});
    if (!plan.ok() && !absl::IsNotFound(plan.status())) return plan.status();
    if (plan.ok() && IsRunning(*plan))
      return FailedPrecondition("the plan is running; wait for it, or run `snodo plan cancel ",
                                request.key(), "`");
    const v1::PlanEntry* entry = plan.ok() ? FindEntry(*plan, request.entry()) : nullptr;
    if (entry != nullptr && !entry->task_id().empty() &&
        entry->task_state() != v1::TASK_STATE_ABANDONED) {
      return backend_.tasks
          .Apply({.task_id = entry->task_id(),
                  .request_id = request.request_id(),
                  .person = caller.name()},
                 input::FinishByHand{response.completed_by(), request.notes()})
          .status();
    }
    return backend_.chain.Append(
        request.project_id(),
        {ProjectEvent("task_completed_by_hand", {{"plan", request.key()},
                                                 {"plan_task", request.entry()},
                                                 {"completed_by", response.completed_by()},
                                                 {"recorded_by", caller.name()},
                                                 {"notes", Scrub(v1::Task(), request.notes())},
                                                 {"judged", false}})});
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakePlanService(Backend& backend) {
  return std::make_unique<PlanService>(backend);
}

}  // namespace snodo
