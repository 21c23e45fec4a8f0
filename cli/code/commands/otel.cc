#include <absl/time/clock.h>

#include "cli/code/commands/commands.h"
#include "cli/code/commands/setup.h"
#include "cli/code/record/trace.h"

namespace snodo::code {
namespace {

Outcome ShowStatus(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Settings settings, LoadSettings());
  const TraceSettings trace = EffectiveTrace(settings.trace);
  return args.Show(
      {{"enabled", trace.enabled},
       {"exporter", trace.exporter},
       {"destination", DestinationOf(trace)},
       {"include_body", trace.include_body}},
      absl::StrCat(
          trace.enabled ? "Tracing is on." : "Tracing is off; SNO_TRACE=1 turns it on for one run.",
          "\nSpans go to ", DestinationOf(trace), " (", trace.exporter, "), ",
          trace.include_body ? "with" : "without", " prompts and replies."));
}

Outcome SendTest(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Settings settings, LoadSettings());
  TraceSettings trace = EffectiveTrace(settings.trace);
  trace.enabled = true;
  ABSL_RETURN_IF_ERROR(Trace(trace).Finish(
      {.operation = "invoke_agent", .subject = "test", .start = absl::Now(), .end = absl::Now()}));
  return args.Show({{"exporter", trace.exporter}, {"destination", DestinationOf(trace)}},
                   absl::StrCat("A span went to ", DestinationOf(trace), "."));
}

}  // namespace

Command OtelCommand() {
  return {.name = "otel",
          .help = "Tracing, with OpenTelemetry",
          .subcommands = {{"status", "Say whether it is on, and where spans go", {}, ShowStatus},
                          {"test", "Export one span, whether or not it is on", {}, SendTest}}};
}

}  // namespace snodo::code
