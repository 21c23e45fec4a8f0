#include "controller/core/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace snodo {

struct Metrics::Families {
  prometheus::Registry registry;
  prometheus::Family<prometheus::Histogram>& calls = prometheus::BuildHistogram()
                                                         .Name("snodo_rpc_seconds")
                                                         .Help("Time taken by calls")
                                                         .Register(registry);
  prometheus::Family<prometheus::Counter>& events = prometheus::BuildCounter()
                                                        .Name("snodo_task_events_total")
                                                        .Help("Audit events about tasks")
                                                        .Register(registry);
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}

Metrics::~Metrics() = default;

void Metrics::CountCall(const std::string& method, absl::StatusCode code, absl::Duration time) {
  families_->calls
      .Add({{"method", method}, {"code", absl::StatusCodeToString(code)}},
           prometheus::Histogram::BucketBoundaries{0.001, 0.01, 0.1, 1, 10})
      .Observe(absl::ToDoubleSeconds(time));
}

void Metrics::CountTransition(const Transition& transition) {
  for (const AuditEvent& event : transition.events)
    families_->events.Add({{"type", event.type}}).Increment();
}

std::string Metrics::Render() const {
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

}  // namespace snodo
