#include "cli/mcp/landing.h"

#include "cli/checkout/repository.h"
#include "cli/mcp/work_branch.h"
#include "common/base/text.h"
#include "common/task/task.h"

namespace snodo::mcp {
namespace {

absl::StatusOr<Landing> Describe(const Json& payload) {
  const std::string task_id = TextMember(payload, "task_id");
  if (Member(payload, "ok") == false) {
    std::string text = absl::StrCat(task_id, " did not land: ", TextMember(payload, "error"));
    for (const Json& verdict : Member(payload, "validator_results")) {
      if (verdict["severity"] != "pass")
        absl::StrAppend(&text, "\n", TextMember(verdict, "validator_id"), ": ",
                        TextMember(verdict, "justification"));
    }
    return FailedPrecondition(
        absl::StripSuffix(absl::StrCat(text, "\n", TextMember(payload, "hint")), "\n"));
  }
  if (payload["state"] == "landed")
    return Landing{absl::StrCat(task_id, " passed the gate, and landed as ",
                                TextMember(payload, "commit"), "."),
                   /*on_remote=*/payload["delivery"] == "merge_queue"};
  const std::string url = TextMember(payload, "change_request_url");
  return Landing{absl::StrCat(task_id,
                              " passed the gate. The target was not moved; the change is on ",
                              TextMember(payload, "branch"), url.empty() ? "." : ", at " + url)};
}

}  // namespace

std::optional<v1::Task> TaskAt(const ToolCall& call, const std::string& ref) {
  static const RE2 kTaskId("(?s).*(task_[0-9a-f]{12})");
  const UserRepository repository(call.open.project.root);
  const std::string commit = repository.ReadRef(ref).value_or(UserRepository::Head()).commit;
  // A task of someone else's has no branch in this clone.
  const std::string clue =
      commit.empty() ? ref
                     : repository.Run({"log", "-1", "--format=%(trailers:key=Snodo-Task)", commit})
                           .value_or("");
  std::string id;
  if (!RE2::PartialMatch(clue, kTaskId, &id)) return std::nullopt;
  absl::StatusOr<v1::Task> task = call.open.GetTask(id);
  if (!task.ok()) return std::nullopt;
  const bool own = commit.empty()
                       ? ref == task->branch()
                       : commit == task->change().commit() || commit == task->landing().commit();
  return own ? std::optional(*std::move(task)) : std::nullopt;
}

absl::StatusOr<Landing> LandThroughGate(const ToolCall& call, const std::string& ref,
                                        const std::string& into, const std::string& spec) {
  const auto land = [&](const std::string& task_id) -> absl::StatusOr<Landing> {
    ABSL_ASSIGN_OR_RETURN(const Json payload,
                          call.RunInMode("task land", {{"ID", task_id}, {"--into", into}}));
    return Describe(payload);
  };
  // A work branch may end in a task's commit, and still holds more than that task.
  if (WorkBranches(call.open.project.root).TargetOf(ref).empty()) {
    const std::optional<v1::Task> task = TaskAt(call, ref);
    if (task && !IsClosed(*task)) return land(task->id());
    if (task && task->state() == v1::TASK_STATE_LANDED && ref == task->branch())
      return FailedPrecondition(task->id(), " has landed already, as ", task->landing().commit());
  }

  ToolCall::Values values = {{"REF", ref}, {"--into", into}, {"--mode", call.rules.mode().id()}};
  if (!spec.empty()) values["--spec"] = spec;
  ABSL_ASSIGN_OR_RETURN(const Json payload, call.Run("submit", std::move(values)));
  // With no delivery of its own, a task waits on its branch for a mode that may land it.
  const bool waits =
      Member(payload, "state") == "completed" && Member(payload, "delivery").is_null();
  return waits && std::ranges::contains(call.rules.mode().tools(), "merge")
             ? land(TextMember(payload, "task_id"))
             : Describe(payload);
}

}  // namespace snodo::mcp
