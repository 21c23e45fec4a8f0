#include "cli/commands/commands.h"
#include "cli/flow/views.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/task/task.h"

namespace snodo {
namespace {

Outcome ShowLanes(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  v1::ListLanesRequest request;
  request.set_project_id(open.project.id);
  ABSL_ASSIGN_OR_RETURN(const auto response, open.client.Call(&TaskStub::ListLanes, request));
  Json lanes = Json::array();
  std::vector<std::vector<std::string>> rows = {{"BRANCH", "PLACE", "TASK", "STATE"}};
  for (const v1::Lane& lane : response.lanes()) {
    const v1::Checkout& checkout = lane.tasks(0).checkout();
    Json tasks = Json::array();
    for (const v1::Task& task : lane.tasks()) {
      tasks.push_back({{"task_id", task.id()},
                       {"commit", CurrentChange(task).commit()},
                       {"behind", TextOrNull(task.lane().behind())},
                       {"state", WhyWaiting(task)}});
      rows.push_back(
          {TargetName(checkout), absl::StrCat(tasks.size()), task.id(), WhyWaiting(task)});
    }
    lanes.push_back({{"checkout", checkout.path()},
                     {"remote", TextOrNull(checkout.remote().url())},
                     {"branch", checkout.branch()},
                     {"tasks", tasks}});
  }
  return args.Show({{"lanes", lanes}}, Table(rows, "Nothing is waiting to land."));
}

}  // namespace

Command LaneCommand() {
  return {"lane", "Show the tasks that wait to land, and why", {}, ShowLanes};
}

}  // namespace snodo
