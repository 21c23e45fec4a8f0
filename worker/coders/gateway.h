// Lets a coder call one model without holding its key. The coder is given the sandbox's proxy as
// its provider's address; each call is checked, reserved against the budget, sent on with the key,
// and settled.
#pragma once

#include <absl/synchronization/mutex.h>

#include <optional>
#include <semaphore>
#include <set>
#include <string>

#include "common/net/http.h"
#include "worker/coders/gateway_calls.h"
#include "worker/context/step_context.h"

namespace snodo {

// Thread-safe.
class Gateway {
 public:
  // Cancels `stop` when a budget refuses a call. Arguments must outlive it.
  Gateway(const v1::ModelSettings& model, std::string role, StepContext& context,
          const Cancellation& stop)
      : model_(model), role_(std::move(role)), context_(context), stop_(stop) {}

  // As Proxy::OwnServer. SIGPIPE must be ignored.
  void Serve(const Fd& client, const Cancellation& closing);

  // Why it cancelled `stop`; OK if it has not.
  absl::Status problem() const;
  // What it would not send on.
  std::set<std::string> refused() const;

 private:
  HttpResponse Refuse(const std::string& what);
  // A 2xx response goes straight to `client`, and then there is nothing to return.
  std::optional<HttpResponse> Forward(const GatewayCall& call, std::vector<std::string> headers,
                                      const Fd& client, const Cancellation& closing);

  const v1::ModelSettings& model_;
  const std::string role_;
  StepContext& context_;

  const Cancellation& stop_;
  // Each call is held in memory.
  std::counting_semaphore<> turns_{16};
  mutable absl::Mutex mutex_;
  absl::Status problem_;
  std::set<std::string> refused_;
};

}  // namespace snodo
