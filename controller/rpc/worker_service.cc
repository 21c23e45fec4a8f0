#include "common/task/deliberation.h"
#include "controller/code/task_inputs.h"
#include "controller/rpc/service.h"
#include "controller/store/call_ledger.h"
#include "controller/store/task_queries.h"
#include "snodo/v1/worker_service.grpc.pb.h"

namespace snodo {
namespace {

class WorkerService final : public v1::WorkerService::Service {
 public:
  explicit WorkerService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(RenewLeases)
  SNODO_UNARY(ReportProgress)
  SNODO_UNARY(SaveCheckpoint)
  SNODO_UNARY(CompleteStep)
  SNODO_UNARY(SettleCalls)

  grpc::Status ReserveCall(grpc::ServerContext* context, const v1::ReserveCallRequest* request,
                           v1::ReserveCallResponse* response) override {
    return Serve(backend_, *context, "ReserveCall", request, [&](Gate::Pass& pass) -> absl::Status {
      Notifier::Subscription settled(backend_.notifier, CallsTopic(request->call().project_id()));
      for (;; settled.Wait()) {
        ABSL_RETURN_IF_ERROR(StreamStatus(backend_, pass));
        ABSL_ASSIGN_OR_RETURN(const Admission admission,
                              snodo::ReserveCall(*backend_.database, *request));
        response->set_refusal(admission.refusal);
        if (!admission.must_wait) return absl::OkStatus();
      }
    });
  }

  grpc::Status Attend(grpc::ServerContext* context, const v1::AttendRequest* request,
                      grpc::ServerWriter<v1::AttendResponse>* writer) override {
    return Serve(backend_, *context, "Attend", request,
                 [&](Gate::Pass& pass) { return Dispatch(pass, *request, *writer); });
  }

  grpc::Status ListCheckpoints(grpc::ServerContext* context,
                               const v1::ListCheckpointsRequest* request,
                               grpc::ServerWriter<v1::ListCheckpointsResponse>* writer) override {
    return Serve(backend_, *context, "ListCheckpoints", request, [&](Gate::Pass&) -> absl::Status {
      for (int index = 0;; ++index) {
        ABSL_ASSIGN_OR_RETURN(std::optional<v1::Checkpoint> checkpoint,
                              backend_.steps.ReadCheckpoint(request->lease(), index));
        if (!checkpoint) return absl::OkStatus();
        v1::ListCheckpointsResponse response;
        *response.mutable_checkpoint() = *std::move(checkpoint);
        if (!writer->Write(response)) return absl::CancelledError();
      }
    });
  }

 private:
  absl::Status Dispatch(Gate::Pass& pass, v1::AttendRequest worker,
                        grpc::ServerWriter<v1::AttendResponse>& writer) {
    if (worker.worker().empty() || worker.slots() < 1)
      return InvalidArgument("a worker needs a name and at least one slot");
    worker.set_worker(WorkerPrefix(pass.caller()) + worker.worker());
    Notifier::Subscription changes(backend_.notifier, kStepsTopic);
    ABSL_RETURN_IF_ERROR(backend_.steps.Register(worker));
    std::vector<v1::Lease> sent(worker.running().begin(), worker.running().end());
    for (bool first = true;; first = false, changes.Wait()) {
      ABSL_RETURN_IF_ERROR(StreamStatus(backend_, pass));
      ABSL_ASSIGN_OR_RETURN(StepQueue::Claimed claimed, backend_.steps.Claim(worker));
      v1::AttendResponse response;
      response.set_lease_milliseconds(
          static_cast<int32_t>(absl::ToInt64Milliseconds(backend_.steps.lease_time())));
      std::erase_if(sent, [&](const v1::Lease& lease) {
        const auto held = claimed.held.find(lease.step_id());
        if (held != claimed.held.end() && held->second == lease.fence()) return false;
        *response.add_revoked() = lease;
        return true;
      });
      for (v1::Assignment& assignment : claimed.assignments) {
        sent.push_back(assignment.lease());
        *response.add_assignments() = std::move(assignment);
      }
      const bool has_news = first || !response.revoked().empty() || !response.assignments().empty();
      if (has_news && !writer.Write(response)) return absl::CancelledError();
    }
  }

  absl::Status Handle(const Caller& caller, const v1::RenewLeasesRequest& request,
                      v1::RenewLeasesResponse&) {
    return backend_.steps.Renew(WorkerPrefix(caller) + request.worker(), request.leases());
  }

  absl::Status Handle(const Caller&, const v1::ReportProgressRequest& request,
                      v1::ReportProgressResponse&) {
    // Only a task keeps a log.
    if (IsReconId(request.lease().task_id()) || IsDeliberationId(request.lease().task_id()))
      return absl::OkStatus();
    return backend_.tasks.AddProgress(request.lease(),
                                      {request.lines().begin(), request.lines().end()});
  }

  absl::Status Handle(const Caller&, const v1::SaveCheckpointRequest& request,
                      v1::SaveCheckpointResponse&) {
    return backend_.steps.SaveCheckpoint(request);
  }

  absl::Status Handle(const Caller&, const v1::CompleteStepRequest& request,
                      v1::CompleteStepResponse&) {
    const v1::Lease& lease = request.lease();
    input::StepFinished finished{.step_id = lease.step_id(), .result = request.result()};
    if (!request.result().coder().commit().empty()) {
      ABSL_ASSIGN_OR_RETURN(const v1::Task task, ReadTask(*backend_.database, lease.task_id()));
      ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(task.project_id()));
      ABSL_RETURN_IF_ERROR(InspectCoderResult(code, task, finished));
    }
    const auto settle = [&](Sql& sql, std::vector<AuditEvent>&) {
      snodo::SettleCalls(sql, request.calls());
      return absl::OkStatus();
    };
    return backend_.FinishStep({.task_id = lease.task_id(), .lease = lease, .beside = settle},
                               finished);
  }

  absl::Status Handle(const Caller&, const v1::SettleCallsRequest& request,
                      v1::SettleCallsResponse&) {
    return SettleCallsAndNotify(*backend_.database, request.calls());
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeWorkerService(Backend& backend) {
  return std::make_unique<WorkerService>(backend);
}

}  // namespace snodo
