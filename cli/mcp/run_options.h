// What the tools that run plans and queues have in common.
#pragma once

#include "cli/mcp/guide.h"
#include "cli/mcp/tool.h"

namespace snodo::mcp {

inline Parameter MockParameter() {
  return Optional("mock", kFlag, "A dry run, which records and lands nothing").As("--mock");
}

inline Parameter ProtocolParameter() {
  return Optional("protocol", kText, "If given, it must be the file that this server serves");
}

// Starts `command` in the background. An agent that could name another protocol could write its own
// rules.
inline ToolResult StartRun(const ToolCall& call, std::string_view command) {
  if (const std::string advice = WhoElseRuns(call.Served(), call.tool.name); !advice.empty())
    return FailedPrecondition(advice);
  if (std::error_code absent;
      call.Has("protocol") && !equivalent(call.open.project.root / call.Text("protocol"),
                                          call.served.protocol_path(), absent))
    return FailedPrecondition(
        "work runs only under the protocol that this server serves; leave out `protocol`");
  return call.RunInMode(command, {{"--background", ""}});
}

}  // namespace snodo::mcp
