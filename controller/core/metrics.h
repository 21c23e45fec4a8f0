// The controller's Prometheus metrics.
#pragma once

#include <absl/time/time.h>

#include <memory>
#include <string>

#include "controller/engine/engine.h"

namespace snodo {

// Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void CountCall(const std::string& method, absl::StatusCode code, absl::Duration time);
  void CountTransition(const Transition& transition);
  // In the text format.
  std::string Render() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace snodo
