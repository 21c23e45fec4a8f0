// A scripted stand-in for model providers. It speaks all four wire formats, and
// refuses what they refuse; a refusal also fails the test.
#pragma once

#include <absl/synchronization/mutex.h>

#include <atomic>
#include <string>
#include <vector>

#include "tests/support/model_script.h"

namespace snodo::test {

// The only key that it accepts.
inline constexpr const char* kProviderKey = "made-up.provider.key.4217";

// Thread-safe.
class ModelServer {
 public:
  explicit ModelServer(ModelScript script = Agreeable);

  void Script(ModelScript script);
  // From now on, requests from programs other than snodo need only the key. Their own makers know
  // better than we do what a provider takes. Such a call's `text` is its whole body.
  void ServeOtherClients() { other_clients_ = true; }
  std::string base_url() const { return http_.url() + "/v1"; }
  // For the Gemini format.
  std::string gemini_url() const { return http_.url() + "/v1beta"; }
  int silent_connections() const { return http_.silent_connections(); }

  // How many pages of models it has listed.
  int listings() const { return listings_; }
  std::vector<ModelCall> calls() const;
  std::vector<ModelCall> calls(ModelCall::Role role) const;
  std::vector<ModelCall> calls_to(const std::string& validator) const;

 private:
  ServedResponse Serve(const ServedRequest& request);

  mutable absl::Mutex mutex_;
  ModelScript script_;
  std::vector<ModelCall> calls_;
  std::atomic<int> listings_ = 0;
  std::atomic<bool> other_clients_ = false;
  HttpServer http_;
};

}  // namespace snodo::test
