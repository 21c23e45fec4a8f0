// OpenTelemetry spans, written as OTLP's JSON: the SDK's libraries would double the time to start.
#pragma once

#include <absl/time/time.h>

#include <string>

#include "cli/code/settings/settings.h"
#include "common/base/json.h"

namespace snodo::code {

struct Span {
  // `gen_ai.operation.name`, and what it is of. Together they name the span.
  std::string operation;
  std::string subject;
  absl::Time start;
  absl::Time end;
  // Counts, ids, latency and cost. Null values are left out.
  Json attributes = Json::object();
  // Attributes that hold prompts, replies or output. They leave only under `include_body`.
  Json body = Json::object();
  // A word for the kind of failure, never a message.
  std::string error;
};

// `settings`, with what the environment adds: SNO_TRACE, and where spans go by default.
TraceSettings EffectiveTrace(TraceSettings settings);
// The file or address that they go to.
std::string DestinationOf(const TraceSettings& settings);

// One trace. Not thread-safe.
class Trace {
 public:
  explicit Trace(const TraceSettings& settings);

  bool includes_body() const { return settings_.enabled && settings_.include_body; }
  // A child of the root. The `file` and `stdout` exporters write it at once.
  void Add(const Span& span);
  // Adds the root, and sends what is waiting. Returns the first failure to export.
  absl::Status Finish(const Span& root);

 private:
  void Export(const Span& span, bool is_root);
  absl::Status Send() const;

  const TraceSettings settings_;
  const std::string trace_id_;
  const std::string root_id_;
  Json waiting_ = Json::array();
  absl::Status failure_;
};

}  // namespace snodo::code
