// A connection to a controller. Every call is safe to repeat, so calls are retried while the
// controller is unavailable, or asks the caller to slow down.
//
//   v1::GetTaskRequest request;
//   ABSL_ASSIGN_OR_RETURN(auto response, client.Call(&TaskStub::GetTask, request));
#pragma once

#include <absl/time/time.h>
#include <grpcpp/grpcpp.h>

#include <functional>
#include <memory>
#include <string>
#include <typeindex>
#include <vector>

#include "common/base/file.h"
#include "common/base/status.h"
#include "snodo/v1/admin_service.grpc.pb.h"
#include "snodo/v1/code_service.grpc.pb.h"
#include "snodo/v1/evidence_service.grpc.pb.h"
#include "snodo/v1/insight_service.grpc.pb.h"
#include "snodo/v1/model_service.grpc.pb.h"
#include "snodo/v1/plan_service.grpc.pb.h"
#include "snodo/v1/project_service.grpc.pb.h"
#include "snodo/v1/task_service.grpc.pb.h"
#include "snodo/v1/worker_service.grpc.pb.h"

namespace snodo {

using AdminStub = v1::AdminService::Stub;
using InsightStub = v1::InsightService::Stub;
using LoginStub = v1::LoginService::Stub;
using ModelStub = v1::ModelService::Stub;
using CodeStub = v1::CodeService::Stub;
using EvidenceStub = v1::EvidenceService::Stub;
using ProjectStub = v1::ProjectService::Stub;
using PlanStub = v1::PlanService::Stub;
using TaskStub = v1::TaskService::Stub;
using WorkerStub = v1::WorkerService::Stub;

absl::Status FromGrpc(const grpc::Status& status);

struct ServerAddress {
  // `unix:PATH`, or `https://HOST:PORT`.
  std::string url;
  // In PEM. Empty: the system's.
  std::string authorities;
  // Read for each call, so that it can be replaced meanwhile.
  std::function<std::string()> token;
};

// Thread-safe. Copies share the connection.
class Client {
 public:
  // Called when the controller has been unavailable for `waited`. An error ends the retries, and
  // becomes the call's result.
  using OnUnavailable =
      std::function<absl::Status(const absl::Status& error, absl::Duration waited)>;

  // Makes no connection.
  static absl::StatusOr<Client> Create(const ServerAddress& server, OnUnavailable on_unavailable);

  // Over a channel that the caller has made, such as one within a controller.
  Client(std::shared_ptr<grpc::Channel> channel, OnUnavailable on_unavailable);

  // A copy whose calls carry this header. `name` is in lower case, and both are printable ASCII.
  Client WithHeader(std::string name, std::string value) const;

  // Made on first use. Calls made on it directly carry no header of WithHeader's.
  template <typename Stub>
  Stub& stub() const {
    return *static_cast<Stub*>(
        FindStub(typeid(Stub), [](const auto& channel) -> std::shared_ptr<void> {
          return std::make_shared<Stub>(channel);
        }));
  }

  // Whether the controller is a team's, which holds the protocols, keys and remotes itself.
  bool team() const { return team_; }

  absl::Status Retry(const std::function<absl::Status()>& attempt) const;
  // A copy whose calls fail at once if the controller is unavailable.
  Client Impatient() const;

  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request) const {
    Response response;
    ABSL_RETURN_IF_ERROR(Retry([&] {
      grpc::ClientContext context;
      AddHeaders(context);
      return FromGrpc((stub<Stub>().*method)(&context, request, &response));
    }));
    return response;
  }

  // One attempt at a streaming call. An error from `visit` cancels it.
  template <typename Stub, typename Request, typename Response, typename Visit>
  absl::Status Read(std::unique_ptr<grpc::ClientReader<Response>> (Stub::*method)(
                        grpc::ClientContext*, const Request&),
                    const Request& request, const Visit& visit,
                    grpc::ClientContext* context = nullptr) const {
    grpc::ClientContext own;
    if (context == nullptr) context = &own;
    AddHeaders(*context);
    const auto reader = (stub<Stub>().*method)(context, request);
    absl::Status visited;
    for (Response response; visited.ok() && reader->Read(&response);) visited = visit(response);
    if (!visited.ok()) context->TryCancel();
    const absl::Status finished = FromGrpc(reader->Finish());
    return visited.ok() ? finished : visited;
  }

  // Calls `visit` with each page until it returns false.
  template <typename Method, typename Request, typename Visit>
  absl::Status ForEachPage(Method method, Request request, const Visit& visit) const {
    do {
      ABSL_ASSIGN_OR_RETURN(const auto page, Call(method, request));
      if (!visit(page)) break;
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return absl::OkStatus();
  }

  // `pack` may be asked for its bytes more than once.
  absl::Status UploadPack(const std::string& project_id, const std::string& commit,
                          const std::string& basis, const ByteSource& pack) const;
  // `receive` may be called more than once, and must start afresh each time.
  absl::Status DownloadPack(const v1::DownloadPackRequest& request,
                            const std::function<absl::Status(const ByteSource&)>& receive) const;

 private:
  struct Stubs;
  using MakeStub = std::shared_ptr<void> (*)(const std::shared_ptr<grpc::Channel>&);

  void* FindStub(std::type_index type, MakeStub make) const;
  void AddHeaders(grpc::ClientContext& context) const;

  std::shared_ptr<Stubs> stubs_;
  std::vector<std::pair<std::string, std::string>> headers_;
  OnUnavailable on_unavailable_;
  bool team_ = false;
};

}  // namespace snodo
