#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/task/plan.h"
#include "common/task/task.h"
#include "controller/code/integration_work.h"
#include "controller/core/launch.h"
#include "controller/engine/lifecycle.h"
#include "controller/store/task_queries.h"
#include "snodo/v1/plan_service.grpc.pb.h"

namespace snodo {
namespace {

// A large plan changes faster than it is worth sending.
constexpr absl::Duration kPausePerWatchedEntry = absl::Microseconds(400);

class PlanService final : public v1::PlanService::Service {
 public:
  explicit PlanService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(RunPlan, kPerson)
  SNODO_UNARY(GetPlan, kPerson)
  SNODO_UNARY(ListPlans, kPerson)
  SNODO_UNARY(AnswerPlan, kPerson)
  SNODO_UNARY(CancelPlan, kPerson)
  SNODO_UNARY(DeletePlan, kPerson)
  SNODO_UNARY(CompletePlanTask, kPerson)

  grpc::Status WatchPlan(grpc::ServerContext* context, const v1::WatchPlanRequest* request,
                         grpc::ServerWriter<v1::WatchPlanResponse>* writer) override {
    return backend_.Serve("WatchPlan", Backend::Caller::kPerson,
                          [&] { return Watch(*context, *request, *writer); });
  }

 private:
  absl::Status Watch(const grpc::ServerContext& context, const v1::WatchPlanRequest& request,
                     grpc::ServerWriter<v1::WatchPlanResponse>& writer) {
    const PlanId id{request.project_id(), request.key()};
    std::string sent;
    for (Notifier::Subscription changes(backend_.notifier, id.WatchTopic());; changes.Wait()) {
      ABSL_RETURN_IF_ERROR(backend_.StreamStatus(context));
      v1::WatchPlanResponse news;
      ABSL_ASSIGN_OR_RETURN(*news.mutable_plan(), backend_.plans.Read(id));
      news.mutable_plan()->clear_settings();
      const std::string bytes = news.SerializeAsString();
      if (std::exchange(sent, bytes) != bytes && !writer.Write(news)) return absl::CancelledError();
      if (!IsRunning(news.plan())) return absl::OkStatus();
      backend_.stopping.Sleep(kPausePerWatchedEntry * news.plan().entries_size());
    }
  }

  // Decides again if the plan moves meanwhile.
  absl::Status Change(const PlanId& id,
                      const std::function<std::optional<PlanMove>(const v1::Plan&)>& decide) {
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

  absl::Status Handle(const v1::RunPlanRequest& request, v1::RunPlanResponse& response) {
    ABSL_RETURN_IF_ERROR(CheckRequestId(request.request_id()));
    ABSL_RETURN_IF_ERROR(CheckAuthor(request.author()));
    const std::string& project_id = request.project_id();
    PlanLaunch launch{.request = request,
                      .run_id = "j_" + HashFields({project_id, request.request_id()}).substr(0, 12),
                      .submitter = backend_.owner};
    v1::Launch& admitted = *launch.request.mutable_launch();
    ABSL_RETURN_IF_ERROR(backend_.projects.Read(project_id).status());
    ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(project_id));
    ABSL_ASSIGN_OR_RETURN(launch.rules, AdmitLaunch(backend_, code, project_id, {}, admitted));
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

  absl::Status Handle(const v1::GetPlanRequest& request, v1::GetPlanResponse& response) {
    ABSL_ASSIGN_OR_RETURN(*response.mutable_plan(),
                          backend_.plans.Read({request.project_id(), request.key()}));
    return absl::OkStatus();
  }

  absl::Status Handle(const v1::ListPlansRequest& request, v1::ListPlansResponse& response) {
    return backend_.plans.List(request, response);
  }

  absl::Status Handle(const v1::AnswerPlanRequest& request, v1::AnswerPlanResponse&) {
    return Change({request.project_id(), request.key()}, [&](const v1::Plan& plan) {
      return snodo::AnswerPlan(plan, request.entry(), request.execute(), absl::Now());
    });
  }

  absl::Status Handle(const v1::CancelPlanRequest& request, v1::CancelPlanResponse&) {
    return Change({request.project_id(), request.key()}, [&](const v1::Plan& plan) {
      return snodo::CancelPlan(plan, backend_.owner, absl::Now());
    });
  }

  absl::Status Handle(const v1::DeletePlanRequest& request, v1::DeletePlanResponse&) {
    return backend_.plans.Delete({request.project_id(), request.key()}, backend_.owner);
  }

  absl::Status Handle(const v1::CompletePlanTaskRequest& request,
                      v1::CompletePlanTaskResponse& response) {
    ABSL_RETURN_IF_ERROR(CheckRequestId(request.request_id()));
    if (!IsPlanName(request.key()) || WaveOfTaskId(request.entry()) == 0)
      return InvalidArgument("name a plan, and one of its tasks such as `1.1_models`");
    response.set_completed_by(
        request.completed_by().empty() ? backend_.owner : FirstLine(request.completed_by(), 200));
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
                  .person = backend_.owner},
                 input::FinishByHand{response.completed_by(), request.notes()})
          .status();
    }
    return backend_.plans.NoteFinishedByHand(request.project_id(),
                                             {{"plan", request.key()},
                                              {"plan_task", request.entry()},
                                              {"completed_by", response.completed_by()},
                                              {"recorded_by", backend_.owner},
                                              {"notes", Scrub(v1::Task(), request.notes())},
                                              {"judged", false}});
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakePlanService(Backend& backend) {
  return std::make_unique<PlanService>(backend);
}

}  // namespace snodo
