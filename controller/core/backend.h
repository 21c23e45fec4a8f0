// What the services of one controller share.
#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/service_type.h>

#include <atomic>
#include <memory>
#include <string>

#include "controller/code/project_code.h"
#include "controller/core/metrics.h"
#include "controller/core/protocols.h"
#include "controller/store/errand_queue.h"
#include "controller/store/notifier.h"
#include "controller/store/plan_store.h"
#include "controller/store/session_store.h"
#include "controller/store/step_queue.h"
#include "controller/store/task_store.h"

namespace snodo {

// Thread-safe.
struct Backend {
  Backend(std::unique_ptr<Database> opened, std::unique_ptr<Keys> loaded, Path cache,
          absl::Duration lease_time);

  absl::StatusOr<ProjectCode> Code(const std::string& project_id) const {
    return ProjectCode::Open(*database, cache_folder, project_id);
  }

  // Every method's body runs through this. A person's call keeps the controller from going idle.
  enum class Caller { kPerson, kWorker };
  grpc::Status Serve(const char* method, Caller caller, absl::FunctionRef<absl::Status()> body);

  // Whether a stream should go on. If not, the status to end it with.
  absl::Status StreamStatus(const grpc::ServerContext& context) const;

  const std::unique_ptr<Database> database;
  const std::unique_ptr<Keys> keys;
  const Path cache_folder;
  // Only this user can open the controller's socket, so every call is theirs.
  const std::string owner;
  Metrics metrics;
  Notifier notifier;
  TaskStore tasks;
  StepQueue steps;
  ErrandQueue errands;
  PlanStore plans;
  ProjectStore projects;
  SessionStore sessions;
  Protocols protocols;
  std::atomic<int64_t> last_call_seconds;
  Cancellation stopping;
};

std::unique_ptr<grpc::Service> MakeCodeService(Backend& backend);
std::unique_ptr<grpc::Service> MakePlanService(Backend& backend);
std::unique_ptr<grpc::Service> MakeProjectService(Backend& backend);
std::unique_ptr<grpc::Service> MakeTaskService(Backend& backend);
std::unique_ptr<grpc::Service> MakeWorkerService(Backend& backend);

}  // namespace snodo

// Defines the unary method `Name` of a service class that has a member `backend_`, and a private
// `absl::Status Handle(const v1::NameRequest&, v1::NameResponse&)`.
#define SNODO_UNARY(Name, caller)                                           \
  grpc::Status Name(grpc::ServerContext*, const v1::Name##Request* request, \
                    v1::Name##Response* response) override {                \
    return backend_.Serve(#Name, Backend::Caller::caller,                   \
                          [&] { return Handle(*request, *response); });     \
  }
