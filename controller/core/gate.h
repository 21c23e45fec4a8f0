// The one place that every call passes: it says who is calling, and whether they may.
#pragma once

#include <google/protobuf/message.h>
#include <grpcpp/server_context.h>

#include "controller/auth/policy.h"
#include "controller/auth/throttle.h"
#include "controller/store/principal_store.h"
#include "controller/store/step_queue.h"

namespace snodo {

// For each caller of a team server.
struct CallerLimits {
  double calls_per_second = 200;
  int tasks_at_work = 1000;
  size_t upload_bytes = 0;
};

// Thread-safe.
class Gate {
 public:
  // Without `team`, only the controller's own user can connect, and every call is theirs.
  Gate(bool team, const CallerLimits& limits, Database& database, PrincipalStore& principals,
       StepQueue& steps);

  // Lets one call in, and counts it as open for as long as this lives.
  class Pass {
   public:
    Pass(Gate& gate, const grpc::ServerContext& context, std::string_view method)
        : gate_(gate), context_(context), method_(method) {}
    Pass(const Pass&) = delete;
    ~Pass();

    // Needs no request, so that nothing is read from a stranger.
    absl::Status Identify();
    absl::Status Admit(const google::protobuf::Message& request);
    // For a stream, whose caller may lose their token or their access while it is open.
    absl::Status Recheck();

    const Caller& caller() const { return caller_; }
    const grpc::ServerContext& context() const { return context_; }

   private:
    absl::Status Authenticate();

    Gate& gate_;
    const grpc::ServerContext& context_;
    const std::string_view method_;
    Caller caller_;
    std::string account_;
    std::string project_id_;
    bool works_there_ = false;
    absl::Time checked_;
  };

  bool team() const { return team_; }
  const CallerLimits& limits() const { return limits_; }

 private:
  const bool team_;
  const CallerLimits limits_;
  Database& database_;
  PrincipalStore& principals_;
  StepQueue& steps_;
  Caller owner_;
  Throttle throttle_;
};

// Begins the name of each of the caller's workers, so that none can pass for another's.
std::string WorkerPrefix(const Caller& caller);

}  // namespace snodo
