#include "controller/core/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "controller/store/upkeep.h"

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

std::string Metrics::Render(Database& database) const {
  prometheus::Registry now;
  const auto gauge = [&](const char* name, const char* help) -> auto& {
    return prometheus::BuildGauge().Name(name).Help(help).Register(now);
  };
  const absl::StatusOr<Census> census = TakeCensus(database);
  gauge("snodo_database_up", "Whether the database answers").Add({}).Set(census.ok() ? 1 : 0);
  if (census.ok()) {
    auto& queued =
        gauge("snodo_steps_queued", "Steps that wait for a worker, by the labels that they need");
    for (const auto& [labels, count] : census->queued_steps)
      queued.Add({{"labels", labels}}).Set(static_cast<double>(count));
    gauge("snodo_oldest_queued_seconds", "The age of the oldest of those")
        .Add({})
        .Set(census->oldest_queued_seconds);
    for (const auto& [name, help, count] :
         {std::tuple("snodo_steps_leased", "Steps that workers are running", census->leased_steps),
          {"snodo_workers", "Workers that are connected", census->workers},
          {"snodo_lane_tasks", "Tasks that wait to land", census->lane_tasks},
          {"snodo_pending_decisions", "Tasks that wait for a person", census->pending_decisions}})
      gauge(name, help).Add({}).Set(static_cast<double>(count));
  }
  const prometheus::TextSerializer text;
  return text.Serialize(families_->registry.Collect()) + text.Serialize(now.Collect());
}

}  // namespace snodo
