#include "cli/mcp/guide.h"
#include "cli/mcp/tool.h"
#include "common/protocol/schema.h"

namespace snodo::mcp {
namespace {

ToolResult Ready(const ToolCall& call) {
  Path protocol = call.served.protocol_path();
  if (call.Has("protocol")) {
    ABSL_ASSIGN_OR_RETURN(protocol, call.Resolve(call.Text("protocol")));
  }
  return call.Run("ready", {{"--protocol", call.open.project.root / protocol}, {"--no-audit", ""}});
}

}  // namespace

Tools ProjectTools() {
  return {
      {"guide",
       "Explains how to work with this server's tools.",
       {Optional("topic", kText, "By default, the loop and a list of the other topics")},
       [](const ToolCall& call) -> ToolResult { return Guide(call.Served(), call.Text("topic")); }},
      {"survey",
       "Finds the repository's modules, languages, tests and decision records, and where the "
       "protocol has drifted from them.",
       {Optional("agent", kFlag, "Have a model settle which doubtful folders are modules")
            .As("--agent")},
       Runs("survey")},
      {"intake",
       "Proposes criteria from the project's decision records. Writes nothing.",
       {},
       Runs("intake")},
      {"ready",
       "Checks that the repository holds what its protocol counts on.",
       {Optional("mode", kText, "Show only this mode's findings").As("--mode"),
        Optional("protocol", kText, "Another protocol file in the project")},
       Ready},
      {"protocol_schema",
       "The protocol language as a JSON Schema.",
       {},
       [](const ToolCall&) -> ToolResult { return ProtocolSchema(); }},
  };
}

}  // namespace snodo::mcp
