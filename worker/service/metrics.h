// A worker's Prometheus metrics. docs/monitoring.md lists them.
#pragma once

#include <absl/time/time.h>

#include <memory>
#include <string>

namespace snodo {

struct WorkerState {
  int slots = 0;
  int running_steps = 0;
  bool connected = false;
  bool draining = false;
  bool sandbox_works = false;
};

// Thread-safe.
class WorkerMetrics {
 public:
  WorkerMetrics();
  ~WorkerMetrics();

  void CountStep(const std::string& kind, const std::string& outcome, absl::Duration time);
  std::string Render(const WorkerState& state) const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace snodo
