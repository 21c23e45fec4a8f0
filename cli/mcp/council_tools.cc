#include "cli/flow/council_views.h"
#include "cli/mcp/tool.h"

namespace snodo::mcp {
namespace {

ToolResult Start(const ToolCall& call) {
  v1::StartDeliberationRequest request;
  request.set_problem(call.Text("problem"));
  request.set_initiator(call.Text("initiator"));
  for (const std::string& name : call.List("participants")) request.add_participants(name);
  ABSL_ASSIGN_OR_RETURN(const v1::Deliberation started, StartDeliberation(call.open, request));
  return DeliberationSummaryJson(started);
}

ToolResult Get(const ToolCall& call) {
  ABSL_ASSIGN_OR_RETURN(v1::Deliberation deliberation,
                        GetDeliberation(call.open, call.Text("deliberation_id")));
  if (call.Flag("wait")) {
    ABSL_ASSIGN_OR_RETURN(deliberation, ShowLive(call.open, deliberation, /*aside=*/true));
  }
  return DeliberationJson(deliberation);
}

}  // namespace

Tools CouncilTools() {
  return {{"start_deliberation",
           "Has a council of agents decide a question as equals, reading the last commit. Returns "
           "its id at once.",
           {Required("problem", kText, "What to decide"),
            Optional("participants", kList, "Their names; by default all that are configured"),
            Optional("initiator", kText, "The participant who raises it. That gives it no role")},
           Start},
          {"get_deliberation",
           "A deliberation's status, what has been said, and once it has ended its decision, "
           "confidence and dissent.",
           {Required("deliberation_id", kText, "From start_deliberation"),
            Optional("wait", kFlag, "Wait for its end")},
           Get}};
}

}  // namespace snodo::mcp
