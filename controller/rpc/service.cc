#include "controller/rpc/service.h"

#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {

grpc::Status Serve(Backend& backend, const grpc::ServerContext& context, const char* method,
                   absl::FunctionRef<const google::protobuf::Message&()> read,
                   absl::FunctionRef<absl::Status(Gate::Pass&)> body) {
  const absl::Time start = absl::Now();
  // What workers call does not keep the controller from going idle.
  if (AudienceOf(method) < Audience::kWorker)
    backend.last_call_seconds = absl::ToUnixSeconds(start);
  Gate::Pass pass(backend.gate, context, method);
  absl::Status status = pass.Identify();
  if (status.ok()) status = pass.Admit(read());
  if (status.ok()) status = body(pass);
  backend.metrics.CountCall(method, status.code(), absl::Now() - start);
  if (absl::IsInternal(status) || absl::IsDataLoss(status)) LOG(ERROR) << method << ": " << status;
  if (absl::IsPermissionDenied(status) || absl::IsUnauthenticated(status))
    LOG_EVERY_N_SEC(WARNING, 0.1) << method << " from " << context.peer()
                                  << " was refused: " << Printable(status.message());
  return {static_cast<grpc::StatusCode>(status.code()),
          ToUtf8(Head(status.message(), 64 * limits::kKiB))};
}

absl::Status StreamStatus(const Backend& backend, Gate::Pass& pass) {
  if (backend.stopping.cancelled()) return absl::UnavailableError("the controller is stopping");
  return pass.context().IsCancelled() ? absl::CancelledError() : pass.Recheck();
}

std::vector<std::unique_ptr<grpc::Service>> MakeServices(Backend& backend) {
  std::vector<std::unique_ptr<grpc::Service>> services;
  for (const auto make : {MakeCodeService, MakeCouncilService, MakeEvidenceService,
                          MakeInsightService, MakeLoginService, MakeModelService, MakePlanService,
                          MakeProjectService, MakeTaskService, MakeWorkerService})
    services.push_back(make(backend));
  services.push_back(MakeNotificationService(backend));
  services.push_back(MakeToolService(backend));
  if (backend.gate.team()) services.push_back(MakeAdminService(backend));
  return services;
}

}  // namespace snodo
