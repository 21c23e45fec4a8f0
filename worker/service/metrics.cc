#include "worker/service/metrics.h"

#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace snodo {

struct WorkerMetrics::Families {
  prometheus::Registry registry;
  prometheus::Family<prometheus::Histogram>& steps = prometheus::BuildHistogram()
                                                         .Name("snodo_worker_step_seconds")
                                                         .Help("Time taken by steps")
                                                         .Register(registry);
};

WorkerMetrics::WorkerMetrics() : families_(std::make_unique<Families>()) {}

WorkerMetrics::~WorkerMetrics() = default;

void WorkerMetrics::CountStep(const std::string& kind, const std::string& outcome,
                              absl::Duration time) {
  families_->steps
      .Add({{"kind", kind}, {"outcome", outcome}},
           prometheus::Histogram::BucketBoundaries{0.1, 0.5, 2, 10, 30, 120, 600, 1800})
      .Observe(absl::ToDoubleSeconds(time));
}

std::string WorkerMetrics::Render(const WorkerState& state) const {
  prometheus::Registry gauges;
  const auto set = [&](const std::string& name, const std::string& help, double value) {
    prometheus::BuildGauge().Name(name).Help(help).Register(gauges).Add({}).Set(value);
  };
  set("snodo_worker_slots", "Steps that it may run at once", state.slots);
  set("snodo_worker_steps_running", "Steps that it is running", state.running_steps);
  set("snodo_worker_connected", "1 while a controller is sending it work", state.connected);
  set("snodo_worker_draining", "1 once it has been told to stop", state.draining);
  set("snodo_worker_sandbox_up", "1 if it can run commands", state.sandbox_works);
  const prometheus::TextSerializer text;
  return text.Serialize(gauges.Collect()) + text.Serialize(families_->registry.Collect());
}

}  // namespace snodo
