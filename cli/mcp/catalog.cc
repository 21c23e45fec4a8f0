#include "cli/mcp/catalog.h"

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/protocol/tool_grants.h"
#include "snodo/v1/tool_service.grpc.pb.h"

namespace snodo::mcp {
namespace {

Json ResultJson(const ToolResult& result) {
  const std::string text = !result.ok() ? absl::StrCat("Error: ", result.status().message())
                           : result->is_string()
                               ? result->get<std::string>()
                               : result->dump(-1, ' ', false, Json::error_handler_t::replace);
  return {{"content", {{{"type", "text"}, {"text", text}}}},
          {"isError", !result.ok() || Member(*result, "ok") == false}};
}

// A tool that names a task means its validation. Any other shows the token for its spec, or the
// latest.
v1::AdmitToolCallRequest Describe(ServedProject& served, const ServedProject::Opened& opened,
                                  const std::string& name, const Json& arguments) {
  v1::AdmitToolCallRequest request;
  request.set_project_id(opened.project.project.id);
  request.set_tool(name);
  // This kind of JSON sorts its keys.
  request.set_arguments_hash(
      Sha256Hex(arguments.is_null() ? "{}" : nlohmann::json(arguments).dump()));
  v1::ToolScope& scope = *request.mutable_scope();
  scope.set_protocol_hash(opened.project.state.protocol_hash());
  scope.set_mode(opened.rules.mode().id());
  const ToolGrant* grant = FindGrant(opened.rules.mode(), name);
  if (grant != nullptr && grant->effect == ToolEffect::kNeedsToken) {
    if (Member(arguments, "task_spec").is_string())
      request.set_spec(TextMember(arguments, "task_spec"));
    scope.set_agent_task_id(served.ValidationFor(request.spec()));
  } else if (const Json& task = Member(arguments, "task_id"); !task.is_null()) {
    scope.set_agent_task_id(task.is_string() ? task.get<std::string>() : task.dump());
  }
  return request;
}

}  // namespace

const Tools& AllTools() {
  static const Tools kTools = [] {
    Tools all;
    for (const auto family : {ProjectTools, TaskTools, JobTools, FileTools, GitTools, RequestTools,
                              ModelTools, CouncilTools, PlanTools, QueueTools})
      std::ranges::move(family(), std::back_inserter(all));
    return all;
  }();
  return kTools;
}

Json ListTools(const v1::Mode& mode) {
  Json listed = Json::array();
  for (const Tool& tool : AllTools()) {
    const ToolGrant* grant = FindGrant(mode, tool.name);
    if (grant == nullptr) continue;
    listed.push_back(
        {{"name", tool.name},
         {"description", absl::StrCat(tool.description, grant->effect == ToolEffect::kNeedsToken
                                                            ? " Needs a token from validate_task."
                                                            : "")},
         {"inputSchema", tool.InputSchema()},
         {"annotations", {{"readOnlyHint", grant->effect == ToolEffect::kReads}}}});
  }
  return listed;
}

absl::StatusOr<Json> CallTool(ServedProject& served, const std::string& name,
                              const Json& arguments) {
  const absl::StatusOr<ServedProject::Opened> opened = served.Open();
  if (!opened.ok()) return ResultJson(opened.status());
  const v1::AdmitToolCallRequest request = Describe(served, *opened, name, arguments);
  const absl::StatusOr<v1::AdmitToolCallResponse> admitted =
      opened->project.client.Call(&v1::ToolService::Stub::AdmitToolCall, request);
  if (absl::IsNotFound(admitted.status())) return admitted.status();
  if (!admitted.ok()) return ResultJson(admitted.status());

  const auto tool = std::ranges::find(AllTools(), name, &Tool::name);
  // A team server may be newer than this program.
  if (tool == AllTools().end()) return NotFound("Unknown tool: ", name);
  const absl::StatusOr<Json> checked = tool->CheckArguments(arguments);
  if (!checked.ok()) return ResultJson(checked.status());
  return ResultJson(tool->run({*tool, *checked, served, opened->project, opened->rules,
                               request.scope(), admitted->validation()}));
}

}  // namespace snodo::mcp
