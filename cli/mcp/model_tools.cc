#include "cli/flow/recon.h"
#include "cli/mcp/tool.h"
#include "common/base/text.h"
#include "common/protocol/words.h"

namespace snodo::mcp {
namespace {

ToolResult Recon(const ToolCall& call) {
  const UserRepository repository(call.open.project.root);
  ABSL_ASSIGN_OR_RETURN(const Path top, repository.TopLevel());
  v1::StartReconRequest request;
  request.set_project_id(call.open.project.id);
  request.set_query(call.Text("query"));
  std::vector<std::string> paths = call.List("paths");
  if (paths.empty()) paths = {"."};
  for (const std::string& path : paths) {
    ABSL_ASSIGN_OR_RETURN(const Path relative, call.Resolve(path));
    request.add_paths(ToUtf8((call.open.project.root / relative / "x")
                                 .lexically_normal()
                                 .parent_path()
                                 .lexically_relative(top)
                                 .native()));
  }
  if (std::ranges::contains(request.paths(), ".")) request.clear_paths();
  for (const std::string& model : call.List("agents")) request.mutable_options()->add_models(model);
  if (request.options().models().empty())
    request.mutable_options()->set_agent_count(call.Number("num_agents", 0));

  ABSL_ASSIGN_OR_RETURN(const v1::Recon recon,
                        StartRecon(call.open.client, repository, std::move(request)));
  return Json{{"recon_id", recon.id()},
              {"status", Word(recon.status())},
              {"agents", JsonArray(recon.agents(),
                                   [](const v1::ReconAgent& agent) { return agent.model(); })},
              {"query", recon.query()}};
}

ToolResult ReconStatus(const ToolCall& call) {
  const std::string id = call.Text("recon_id");
  if (!id.starts_with("rec_")) return InvalidArgument("a recon's id begins with rec_");
  ABSL_ASSIGN_OR_RETURN(const Json recon, call.Run("logs", {{"ID", id}}));
  Json results = Json::array();
  Json pending = Json::array();
  for (const Json& agent : Member(recon, "agents")) {
    if (agent["result"].is_null() && agent["error"].is_null()) {
      pending.push_back(agent["model"]);
    } else {
      results.push_back(agent);
    }
  }
  return Json{{"recon_id", id},
              {"status", Member(recon, "status")},
              {"results", results},
              {"pending_agents", pending}};
}

ToolResult ReconResults(const ToolCall& call) {
  ABSL_ASSIGN_OR_RETURN(Json fields, ReconStatus(call));
  fields.erase("pending_agents");
  return fields;
}

// With a filter, even one that admits all, the command lists every provider's models.
ToolResult ListModels(const ToolCall& call) { return call.Run("models", {{"--id-contains", ""}}); }

std::string Folded(std::string_view name) {
  std::string folded = absl::AsciiStrToLower(name);
  std::erase_if(folded, [](char c) { return absl::StrContains("-_./", c); });
  return folded;
}

ToolResult ResolveModel(const ToolCall& call) {
  ABSL_ASSIGN_OR_RETURN(const Json listed, ListModels(call));
  const std::string query = Folded(call.Text("query"));
  Json exact = Json::array();
  Json partial = Json::array();
  for (const Json& model : Member(listed, "models")) {
    const std::string name = Folded(TextMember(model, "full_string"));
    if (query == name || query == Folded(TextMember(model, "id"))) exact.push_back(model);
    if (absl::StrContains(name, query)) partial.push_back(model);
  }
  const Json& candidates = exact.empty() ? partial : exact;
  // The provider that failed may be the one that has it.
  if (candidates.empty()) return listed.contains("error") ? listed : Json{{"status", "not_found"}};
  if (candidates.size() > 1 && !call.Has("index"))
    return Json{{"status", "ambiguous"}, {"candidates", candidates}};
  const size_t index = call.Number("index", 0);
  if (index >= candidates.size())
    return InvalidArgument("`index` counts from 0, and there are only ",
                           Count(candidates.size(), "candidate"));
  return Json{{"status", "exact"}, {"model", candidates[index]}};
}

}  // namespace

Tools ModelTools() {
  const Parameter recon = Required("recon_id", kText, "From recon");
  return {
      {"recon",
       "Has read-only agents answer a question about the last commit, each on its own. Returns at "
       "once.",
       {Required("query", kText, "The question"),
        Optional("paths", kList, "Where to look; by default the whole project"),
        Optional("agents", kList, "A model for each agent; by default the configured ones"),
        Optional("num_agents", kNumber, "How many of the configured ones answer")},
       Recon},
      {"get_recon_status",
       "A recon's answers so far, and the agents that are still at work.",
       {recon},
       ReconStatus},
      {"get_recon_results", "A recon's answers.", {recon}, ReconResults},
      {"list_models",
       "The models of the providers that have a key, with their context and prices.",
       {Optional("provider", kText, "Only this provider's").As("--provider")},
       ListModels},
      {"resolve_model",
       "Finds a model by part of its name. The status is exact, ambiguous or not_found.",
       {Required("query", kText, "Letter case and the characters -_./ do not count"),
        Optional("index", kNumber, "Which of several candidates, from 0")},
       ResolveModel},
  };
}

}  // namespace snodo::mcp
