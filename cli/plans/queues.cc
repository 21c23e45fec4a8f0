#include "cli/plans/queues.h"

#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/config/config.h"
#include "common/task/plan.h"

namespace snodo {
namespace {

Path FileOf(const Path& project_root) { return project_root / ".snodo/queues.json"; }

}  // namespace

absl::StatusOr<Queues> Queues::Load(const Path& project_root) {
  absl::StatusOr<std::string> text = ReadFile(FileOf(project_root), limits::kMiB);
  if (absl::IsNotFound(text.status()) || (text.ok() && CleanText(*text).empty())) text = "{}";
  ABSL_RETURN_IF_ERROR(text.status());
  const auto refuse = [&](std::string_view problem) {
    return InvalidArgument(FileOf(project_root).native(), ": ", problem,
                           R"(; it should read {"queues": {"default": ["a-plan"]}})");
  };
  absl::StatusOr<Json> json = ParseJson(*text);
  if (!json.ok()) return refuse(json.status().message());
  const Json& listed = Member(*json, "queues");
  if (!json->is_object() || !(listed.is_null() || listed.is_object()))
    return refuse("`queues` is not an object");
  Queues queues;
  if (!listed.contains(kDefaultQueue)) queues.all.push_back({kDefaultQueue});
  for (const auto& [name, plans] : listed.items()) {
    if (!IsPlanName(name) || !plans.is_array())
      return refuse("`" + name + "` is misnamed, or is not a list");
    queues.all.push_back({name});
    for (const Json& plan : plans) {
      if (!plan.is_string() || queues.Holding(plan) != nullptr)
        return refuse(DumpJson(plan) + " is repeated, or is not a name");
      queues.all.back().plans.push_back(plan);
    }
  }
  queues.rest_ = *std::move(json);
  return queues;
}

absl::Status Queues::Change(const Path& project_root,
                            const std::function<absl::Status(Queues&)>& change) {
  ABSL_ASSIGN_OR_RETURN(const Fd lock, LockFile(project_root / ".snodo", /*wait=*/true));
  ABSL_ASSIGN_OR_RETURN(Queues queues, Load(project_root));
  const auto to_json = [&] {
    Json json = queues.rest_;
    json["queues"] = Json::object();
    for (const Queue& queue : queues.all) json["queues"][queue.name] = queue.plans;
    return json;
  };
  const Json before = to_json();
  ABSL_RETURN_IF_ERROR(change(queues));
  return to_json() == before ? absl::OkStatus()
                             : ReplaceFile(FileOf(project_root), DumpJson(to_json(), 2) + "\n");
}

absl::StatusOr<Queue*> Queues::Find(const std::string& name) {
  std::vector<std::string> names;
  for (Queue& queue : all) {
    if (names.emplace_back(queue.name) == name) return &queue;
  }
  return NotFound("there is no queue `", name, "`; the queues are ", ListPaths(names));
}

Queue* Queues::Holding(const std::string& plan) {
  const auto found = std::ranges::find_if(
      all, [&](const Queue& queue) { return std::ranges::contains(queue.plans, plan); });
  return found == all.end() ? nullptr : &*found;
}

void Queues::Remove(const std::string& plan) {
  for (Queue& queue : all) std::erase(queue.plans, plan);
}

absl::StatusOr<QueuePlace> Enqueue(const Path& project_root, const std::string& plan) {
  QueuePlace place;
  ABSL_RETURN_IF_ERROR(Queues::Change(project_root, [&](Queues& queues) -> absl::Status {
    Queue* queue = queues.Holding(plan);
    place.was_there = queue != nullptr;
    if (!place.was_there) {
      ABSL_ASSIGN_OR_RETURN(queue, queues.Find(kDefaultQueue));
      queue->plans.push_back(plan);
    }
    place.queue = queue->name;
    place.position = std::ranges::find(queue->plans, plan) - queue->plans.begin() + 1;
    return absl::OkStatus();
  }));
  return place;
}

absl::Status Dequeue(const Path& project_root, const std::string& plan) {
  return Queues::Change(project_root, [&](Queues& queues) {
    queues.Remove(plan);
    return absl::OkStatus();
  });
}

absl::StatusOr<Fd> LockQueue(const Path& project_root, const std::string& queue) {
  const Path folder = SnodoHome() / "locks";
  ABSL_RETURN_IF_ERROR(MakeFolders(folder, 0700));
  absl::StatusOr<Fd> lock =
      LockFile(folder / HashFields({project_root.native(), queue}).substr(0, 24), /*wait=*/false);
  if (absl::IsUnavailable(lock.status()))
    return absl::UnavailableError("the queue `" + queue + "` is being run by another command");
  return lock;
}

}  // namespace snodo
