#include "controller/code/task_inputs.h"
#include "controller/core/backend.h"
#include "controller/store/task_queries.h"
#include "snodo/v1/worker_service.grpc.pb.h"

namespace snodo {
namespace {

class WorkerService final : public v1::WorkerService::Service {
 public:
  explicit WorkerService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(RenewLeases, kWorker)
  SNODO_UNARY(ReportProgress, kWorker)
  SNODO_UNARY(SaveCheckpoint, kWorker)
  SNODO_UNARY(CompleteStep, kWorker)

  grpc::Status Attend(grpc::ServerContext* context, const v1::AttendRequest* request,
                      grpc::ServerWriter<v1::AttendResponse>* writer) override {
    return backend_.Serve("Attend", Backend::Caller::kWorker,
                          [&] { return Dispatch(*context, *request, *writer); });
  }

  grpc::Status ListCheckpoints(grpc::ServerContext*, const v1::ListCheckpointsRequest* request,
                               grpc::ServerWriter<v1::ListCheckpointsResponse>* writer) override {
    return backend_.Serve("ListCheckpoints", Backend::Caller::kWorker, [&]() -> absl::Status {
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
  absl::Status Dispatch(const grpc::ServerContext& context, const v1::AttendRequest& worker,
                        grpc::ServerWriter<v1::AttendResponse>& writer) {
    if (worker.worker().empty() || worker.slots() < 1)
      return InvalidArgument("a worker needs a name and at least one slot");
    Notifier::Subscription changes(backend_.notifier, kStepsTopic);
    ABSL_RETURN_IF_ERROR(backend_.steps.Register(worker));
    std::vector<v1::Lease> sent(worker.running().begin(), worker.running().end());
    for (bool first = true;; first = false, changes.Wait()) {
      ABSL_RETURN_IF_ERROR(backend_.StreamStatus(context));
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

  absl::Status Handle(const v1::RenewLeasesRequest& request, v1::RenewLeasesResponse&) {
    return backend_.steps.Renew(request.worker(), request.leases());
  }

  absl::Status Handle(const v1::ReportProgressRequest& request, v1::ReportProgressResponse&) {
    return backend_.tasks.AddProgress(request.lease(),
                                      {request.lines().begin(), request.lines().end()});
  }

  absl::Status Handle(const v1::SaveCheckpointRequest& request, v1::SaveCheckpointResponse&) {
    return backend_.steps.SaveCheckpoint(request);
  }

  absl::Status Handle(const v1::CompleteStepRequest& request, v1::CompleteStepResponse&) {
    const v1::Lease& lease = request.lease();
    input::StepFinished finished{.step_id = lease.step_id(), .result = request.result()};
    if (!request.result().coder().commit().empty()) {
      ABSL_ASSIGN_OR_RETURN(const v1::Task task, ReadTask(*backend_.database, lease.task_id()));
      ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(task.project_id()));
      ABSL_RETURN_IF_ERROR(InspectCoderResult(code, task, finished));
    }
    return backend_.tasks.Apply({.task_id = lease.task_id(), .lease = lease}, finished).status();
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeWorkerService(Backend& backend) {
  return std::make_unique<WorkerService>(backend);
}

}  // namespace snodo
