#include <absl/strings/str_join.h>

#include "cli/commands/commands.h"
#include "cli/flow/views.h"
#include "cli/local/stack.h"
#include "cli/shell/terminal.h"
#include "common/task/task.h"

namespace snodo {
namespace {

Json AgentJson(const v1::Agent& agent) {
  return {{"id", agent.id()},
          {"project_id", agent.project_id()},
          {"mode", agent.mode()},
          {"thread_id", agent.thread_id()},
          {"task_count", agent.task_count()},
          {"last_used_at", TimeJson(agent.last_use_time())},
          {"checkpoint_count", agent.checkpoint_count()}};
}

absl::StatusOr<std::vector<v1::Agent>> ListAgents(const Client& client) {
  std::vector<v1::Agent> agents;
  ABSL_RETURN_IF_ERROR(client.ForEachPage(
      &ProjectStub::ListAgents, v1::ListAgentsRequest(), [&](const v1::ListAgentsResponse& page) {
        agents.insert(agents.end(), page.agents().begin(), page.agents().end());
        return true;
      }));
  return agents;
}

// Projects in folders of one name share ids; the current project's agent is the one meant.
absl::StatusOr<v1::Agent> FindAgent(const Client& client, const std::string& id) {
  ABSL_ASSIGN_OR_RETURN(std::vector<v1::Agent> agents, ListAgents(client));
  std::erase_if(agents, [&](const v1::Agent& agent) { return agent.id() != id; });
  if (agents.empty())
    return NotFound("there is no agent `", id, "`; `snodo agent list` shows them");
  if (agents.size() == 1) return agents[0];
  const auto here =
      std::ranges::find(agents, Project::Find().value_or(Project{}).id, &v1::Agent::project_id);
  if (here == agents.end())
    return InvalidArgument("several projects have an agent `", id,
                           "`; run this in the one that you mean");
  return *here;
}

Outcome ShowAgents(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
  ABSL_ASSIGN_OR_RETURN(const std::vector<v1::Agent> agents, ListAgents(client));
  std::vector<std::vector<std::string>> rows = {{"AGENT", "THREAD", "TASKS", "LAST USED"}};
  for (const v1::Agent& agent : agents) {
    rows.push_back({agent.id(), agent.thread_id(), absl::StrCat(agent.task_count()),
                    LocalTime(FromProto(agent.last_use_time()))});
  }
  return args.Show({{"agents", JsonArray(agents, AgentJson)}},
                   Table(rows, "No agents yet; a run makes one."));
}

Outcome Memory(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
  ABSL_ASSIGN_OR_RETURN(const v1::Agent agent, FindAgent(client, args.Text("ID")));
  Json fields = AgentJson(agent);
  fields["notes"] = JsonArray(agent.notes());
  return args.Show(
      fields,
      absl::StrCat("Agent:        ", agent.id(), "\nThread:       ", agent.thread_id(),
                   "\nTasks:        ", agent.task_count(),
                   "\nCheckpoints:  ", agent.checkpoint_count(), "\n\n",
                   agent.notes().empty()
                       ? "The next coder is told nothing of earlier tasks."
                       : "The next coder is told:\n\n" + absl::StrJoin(agent.notes(), "\n\n")));
}

Outcome StartThread(bool erase, const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
  ABSL_ASSIGN_OR_RETURN(const v1::Agent agent, FindAgent(client, args.Text("ID")));
  v1::StartAgentThreadRequest request;
  request.set_project_id(agent.project_id());
  request.set_mode(agent.mode());
  request.set_thread_id(agent.thread_id());
  request.set_erase_checkpoints(erase);
  ABSL_ASSIGN_OR_RETURN(const auto response, client.Call(&ProjectStub::StartAgentThread, request));
  return args.Show({{"id", agent.id()}, {"thread_id", response.thread_id()}},
                   absl::StrCat(agent.id(), " is on the new thread ", response.thread_id(),
                                "; its checkpoints were ", erase ? "erased." : "kept."));
}

}  // namespace

Command AgentCommand() {
  const Option id{"ID", kRequired, "<project folder>:<mode>"};
  return {.name = "agent",
          .help = "What each mode's coder remembers of earlier tasks",
          .subcommands = {{"list", "List the agents of all your projects", {}, ShowAgents},
                          {"memory", "Show what one remembers", {id}, Memory},
                          {"reset",
                           "Start a new thread, and erase the checkpoints",
                           {id},
                           std::bind_front(StartThread, true)},
                          {"rotate",
                           "Start a new thread, and keep the checkpoints",
                           {id},
                           std::bind_front(StartThread, false)}}};
}

}  // namespace snodo
