// OpenTelemetry traces, one for each task. The ids of a trace and of its root span are hashes of
// the task's id, so every program arrives at the same ones and no context has to travel.
//
//   const Tracing tracing("snodo-worker");
//   RecordSpan(task_id, "judge", start, absl::Now(), {{"snodo.step.id", id}}, status);
//
// Spans leave the deployment: put no text from a spec, a prompt or a command's output in one.
#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>

#include <map>
#include <string>
#include <string_view>

namespace snodo {

// While this lives, spans are sent in the background by OTLP over HTTP, provided that
// OTEL_EXPORTER_OTLP_ENDPOINT or OTEL_EXPORTER_OTLP_TRACES_ENDPOINT is set. Destruction sends what
// is left, and may wait out the exporter's time limit. One to a process.
class Tracing {
 public:
  // OTEL_SERVICE_NAME goes before `service`.
  explicit Tracing(const std::string& service);
  Tracing(const Tracing&) = delete;
  ~Tracing();
};

// Whether spans go anywhere.
bool IsTracing();

using SpanAttributes = std::map<std::string, std::string>;

// A finished child of the task's root span. Of `status`, only the code is recorded. Thread-safe,
// and never waits for the network.
void RecordSpan(std::string_view task_id, std::string_view name, absl::Time start, absl::Time end,
                const SpanAttributes& attributes = {},
                const absl::Status& status = absl::OkStatus());

// The same for the root span, which is named `task`.
void RecordTaskSpan(std::string_view task_id, absl::Time start, absl::Time end,
                    const SpanAttributes& attributes = {},
                    const absl::Status& status = absl::OkStatus());

// In hex: the first 32 digits of the SHA-256 of `task_id`.
std::string TraceId(std::string_view task_id);

}  // namespace snodo
