#include "cli/commands/commands.h"
#include "cli/plans/current_plan.h"
#include "cli/plans/queues.h"
#include "common/base/text.h"
#include "common/task/plan.h"

namespace snodo {
namespace {

Outcome ListQueues(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Find());
  ABSL_ASSIGN_OR_RETURN(const Queues queues, Queues::Load(project.root));
  Json listed = Json::object();
  std::string text;
  for (const Queue& queue : queues.all) {
    listed[queue.name] = queue.plans;
    absl::StrAppend(&text, queue.name, queue.plans.empty() ? " (empty)\n" : "\n");
    for (size_t i = 0; i < queue.plans.size(); ++i)
      absl::StrAppend(&text, "  ", i + 1, ". ", queue.plans[i], "\n");
  }
  return args.Show({{"queues", listed}}, text);
}

Outcome CreateQueue(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Find());
  const std::string name = args.Text("NAME");
  if (!IsPlanName(name))
    return InvalidArgument("a queue's name has only letters, digits, `.`, `_` and `-`");
  ABSL_RETURN_IF_ERROR(Queues::Change(project.root, [&](Queues& queues) {
    if (queues.Find(name).ok()) return absl::AlreadyExistsError("the queue `" + name + "` exists");
    queues.all.push_back({name});
    return absl::OkStatus();
  }));
  return ListQueues(args);
}

// `change` is given the queue that holds the plan.
Outcome ChangePlace(const Args& args, const std::function<absl::Status(Queues&, Queue&)>& change) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  const std::string plan = args.Text("PLAN");
  ABSL_ASSIGN_OR_RETURN(const v1::Plan held, FetchPlan(open, plan));
  if (IsRunning(held))
    return FailedPrecondition("the plan `", plan, "` is running; wait for it, or cancel it");
  ABSL_RETURN_IF_ERROR(Queues::Change(open.project.root, [&](Queues& queues) {
    Queue* queue = queues.Holding(plan);
    if (queue == nullptr)
      return NotFound("`", plan, "` is in no queue; `snodo plan validate` adds a plan");
    queues.Remove(plan);
    return change(queues, *queue);
  }));
  return ListQueues(args);
}

Outcome RemoveFromQueue(const Args& args) {
  return ChangePlace(args, [](Queues&, Queue&) { return absl::OkStatus(); });
}

Outcome Move(const Args& args) {
  const auto places = std::ranges::count_if(std::array{"--front", "--before", "--after"},
                                            [&](const char* flag) { return args.Has(flag); });
  if (places > 1 || (places == 0 && !args.Has("--to")))
    return UsageError("give --to QUEUE, or one of --front, --before and --after, or both");
  return ChangePlace(args, [&](Queues& queues, const Queue& from) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(Queue * to, queues.Find(args.Text("--to", from.name)));
    auto place = args.Has("--front") ? to->plans.begin() : to->plans.end();
    if (args.Has("--before") || args.Has("--after")) {
      const std::string other = args.Text("--before", args.Text("--after"));
      place = std::ranges::find(to->plans, other);
      if (place == to->plans.end())
        return NotFound("the queue `", to->name, "` has no other plan `", other, "`");
      if (args.Has("--after")) ++place;
    }
    to->plans.insert(place, args.Text("PLAN"));
    return absl::OkStatus();
  });
}

}  // namespace

Command QueueCommand() {
  const Option plan{"PLAN", kRequired, "The plan"};
  return {.name = "queue",
          .help = "Queues of plans. Alone, lists them",
          .run = ListQueues,
          .subcommands = {{"list", "List the queues", {}, ListQueues},
                          {"create", "Add a queue", {{"NAME", kRequired, "Its name"}}, CreateQueue},
                          {"remove", "Take a plan out of its queue", {plan}, RemoveFromQueue},
                          {"move",
                           "Move a plan within its queue, or to another",
                           {plan,
                            {"--to", kText, "This queue"},
                            {"--front", kFlag, "To the front"},
                            {"--before", kText, "Before this plan"},
                            {"--after", kText, "After this plan"}},
                           Move},
                          QueueRunCommand(),
                          QueueValidateCommand()},
          .runs_alone = true};
}

}  // namespace snodo
