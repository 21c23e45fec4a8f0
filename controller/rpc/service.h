// How the controller's services are defined. Every method's body runs through Serve, and so
// through the gate.
#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/service_type.h>

#include <memory>
#include <vector>

#include "controller/core/backend.h"

namespace snodo {

class Console;

// `read` gives the request, or its first message, once the caller is known.
grpc::Status Serve(Backend& backend, const grpc::ServerContext& context, const char* method,
                   absl::FunctionRef<const google::protobuf::Message&()> read,
                   absl::FunctionRef<absl::Status(Gate::Pass&)> body);

inline grpc::Status Serve(Backend& backend, const grpc::ServerContext& context, const char* method,
                          const google::protobuf::Message* request,
                          absl::FunctionRef<absl::Status(Gate::Pass&)> body) {
  return Serve(
      backend, context, method, [&]() -> const google::protobuf::Message& { return *request; },
      body);
}

// Whether a stream should go on. If not, the status to end it with.
absl::Status StreamStatus(const Backend& backend, Gate::Pass& pass);

std::unique_ptr<grpc::Service> MakeAdminService(Backend& backend);
std::unique_ptr<grpc::Service> MakeCodeService(Backend& backend);
std::unique_ptr<grpc::Service> MakeCouncilService(Backend& backend);
std::unique_ptr<grpc::Service> MakeConsoleService(Backend& backend, Console& console);
std::unique_ptr<grpc::Service> MakeEvidenceService(Backend& backend);
std::unique_ptr<grpc::Service> MakeInsightService(Backend& backend);
std::unique_ptr<grpc::Service> MakeLoginService(Backend& backend);
std::unique_ptr<grpc::Service> MakeModelService(Backend& backend);
std::unique_ptr<grpc::Service> MakeNotificationService(Backend& backend);
std::unique_ptr<grpc::Service> MakePlanService(Backend& backend);
std::unique_ptr<grpc::Service> MakeProjectService(Backend& backend);
std::unique_ptr<grpc::Service> MakeTaskService(Backend& backend);
std::unique_ptr<grpc::Service> MakeToolService(Backend& backend);
std::unique_ptr<grpc::Service> MakeWorkerService(Backend& backend);
std::vector<std::unique_ptr<grpc::Service>> MakeServices(Backend& backend);

}  // namespace snodo

// Defines the unary method `Name` of a service class that has a member `backend_`, and a private
// `absl::Status Handle(const Caller&, const v1::NameRequest&, v1::NameResponse&)`.
#define SNODO_UNARY(Name)                                                                       \
  grpc::Status Name(grpc::ServerContext* context, const v1::Name##Request* request,             \
                    v1::Name##Response* response) override {                                    \
    return Serve(backend_, *context, #Name, request,                                            \
                 [&](Gate::Pass& pass) { return Handle(pass.caller(), *request, *response); }); \
  }
