#include "cli/commands/commands.h"
#include "cli/plans/citations.h"
#include "cli/plans/current_plan.h"
#include "cli/plans/queues.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/plan.h"

namespace snodo {
namespace {

struct QueuedPlan {
  std::string queue;
  std::string name;
  absl::StatusOr<CurrentPlan> plan;
  Citations citations;
};

// As `status.json` would be if it were brought up to date, which this command may not do.
absl::StatusOr<CurrentPlan> Peek(const ConnectedProject& open, const std::string& name) {
  CurrentPlan plan;
  ABSL_ASSIGN_OR_RETURN(plan.files, PlanFiles::Load(open.project.root, name));
  ABSL_ASSIGN_OR_RETURN(plan.held, FetchPlan(open, name));
  for (v1::PlanEntry& task : plan.files.tasks) {
    if (const v1::PlanEntry* held = FindEntry(plan.held, task.key()))
      task.set_status(SettleStatus(task, *held));
  }
  return plan;
}

Json StoppedBy(const CurrentPlan& plan) {
  for (const v1::PlanEntry& task : plan.files.tasks) {
    if (task.status() > v1::PLAN_STATUS_COMPLETED)
      return {{"task", task.key()},
              {"status", Word(task.status())},
              {"reason", TextOrNull(plan.Detail(task))}};
  }
  return nullptr;
}

class Survey {
 public:
  Survey(const ConnectedProject& open, const Queues& queues) : open_(open) {
    for (const Queue& queue : queues.all) {
      for (const std::string& name : queue.plans) {
        QueuedPlan& queued = plans_.emplace_back(queue.name, name, Peek(open, name));
        if (queued.plan.ok()) queued.citations = ReadCitations(queued.plan->files);
      }
    }
  }

  Json Examine(const Queue& queue) {
    Json plans = Json::array();
    Json problems = Json::array();
    std::set<std::string> created;
    for (QueuedPlan& queued : plans_) {
      if (queued.queue != queue.name) continue;
      AddOrderProblems(queued, created, problems);
      if (queued.plan.ok()) queued.plan->CheckCitations(open_, created);
      const Json errors = queued.plan.ok() ? Json(queued.plan->files.errors)
                                           : Json::array({queued.plan.status().message()});
      plans.push_back({{"name", queued.name},
                       {"verified", errors.empty()},
                       {"verification_errors", errors},
                       {"stopped_by", queued.plan.ok() ? StoppedBy(*queued.plan) : Json()}});
      created.insert(queued.citations.created.begin(), queued.citations.created.end());
    }
    return {
        {"name", queue.name},
        {"runnable",
         !plans.empty() && plans[0]["verified"] == true && plans[0]["stopped_by"].is_null()},
        {"runner_active", absl::IsUnavailable(LockQueue(open_.project.root, queue.name).status())},
        {"front", plans.empty() ? Json() : plans[0]["name"]},
        {"plans", plans},
        {"order_problems", problems}};
  }

  // Files that plans of several queues name, and that may therefore conflict.
  Json CrossQueueWarnings() const {
    std::map<std::string, std::set<std::string>> queues_by_path;
    for (const QueuedPlan& queued : plans_) {
      for (const std::string& path : queued.citations.cited)
        queues_by_path[path].insert(queued.queue);
    }
    Json warnings = Json::array();
    for (const auto& [path, queues] : queues_by_path) {
      if (queues.size() > 1) warnings.push_back({{"queues", queues}, {"path", path}});
    }
    return warnings;
  }

 private:
  // `created` is what the plans ahead of it create.
  void AddOrderProblems(const QueuedPlan& queued, const std::set<std::string>& created,
                        Json& problems) const {
    for (const std::string& path : queued.citations.cited) {
      if (IsAmong(path, created) || IsAmong(path, queued.citations.created) ||
          Exists(open_.project.root / path))
        continue;
      for (const QueuedPlan& other : plans_) {
        if (!IsAmong(path, other.citations.created)) continue;
        problems.push_back(
            {{"kind", other.queue == queued.queue ? "later_plan_creates_cited_path"
                                                  : "other_queue_creates_cited_path"},
             {"plan", queued.name},
             {"path", path},
             {"created_by", other.name},
             {"queue", other.queue}});
      }
    }
  }

  const ConnectedProject& open_;
  std::vector<QueuedPlan> plans_;
};

std::string Describe(const Json& queue) {
  std::string text = absl::StrCat(TextMember(queue, "name"),
                                  queue["plans"].empty()      ? ": empty"
                                  : queue["runnable"] == true ? ": runnable"
                                                              : ": not runnable",
                                  queue["runner_active"] == true ? ", being run\n" : "\n");
  for (const Json& plan : queue["plans"]) {
    absl::StrAppend(&text, "  ", TextMember(plan, "name"), "\n");
    for (const Json& error : plan["verification_errors"])
      absl::StrAppend(&text, "    error: ", error.get<std::string>(), "\n");
    if (const Json& stop = plan["stopped_by"]; !stop.is_null())
      absl::StrAppend(&text, "    stopped by ", TextMember(stop, "task"), " (",
                      TextMember(stop, "status"), ") ", FirstLine(TextMember(stop, "reason"), 200),
                      "\n");
  }
  for (const Json& problem : queue["order_problems"]) {
    absl::StrAppend(&text, "  order: ", TextMember(problem, "plan"), " cites ",
                    TextMember(problem, "path"), ", which ", TextMember(problem, "queue"), "/",
                    TextMember(problem, "created_by"), " creates\n");
  }
  return text;
}

Outcome ValidateQueues(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(Queues queues, Queues::Load(open.project.root));
  ABSL_RETURN_IF_ERROR(queues.Find(args.Text("QUEUE", kDefaultQueue)).status());
  Survey survey(open, queues);
  Json examined = Json::array();
  std::string text;
  for (const Queue& queue : queues.all) {
    if (args.Text("QUEUE", queue.name) != queue.name) continue;
    examined.push_back(survey.Examine(queue));
    text += Describe(examined.back());
  }
  const Json warnings = survey.CrossQueueWarnings();
  for (const Json& warning : warnings) {
    absl::StrAppend(&text, "warning: the queues ",
                    absl::StrJoin(warning["queues"].get<std::vector<std::string>>(), ", "),
                    " all name ", TextMember(warning, "path"), "\n");
  }
  return args.Show({{"queues", examined}, {"cross_queue_warnings", warnings}}, text);
}

}  // namespace

Command QueueValidateCommand() {
  return {"validate",
          "Say whether each queue can run, and what stops it. Changes nothing",
          {{"QUEUE", kArgument, "Only this queue"}},
          ValidateQueues};
}

}  // namespace snodo
