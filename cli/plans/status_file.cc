#include "cli/plans/status_file.h"

#include <map>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/plan.h"

namespace snodo {

absl::StatusOr<Json> ReadStatusFile(const Path& plan_folder) {
  absl::StatusOr<std::string> text = ReadFile(plan_folder / "status.json", 16 * limits::kMiB);
  if (absl::IsNotFound(text.status()) || (text.ok() && CleanText(*text).empty())) text = "{}";
  ABSL_RETURN_IF_ERROR(text.status());
  absl::StatusOr<Json> status = ParseJson(*text);
  if (!status.ok())
    return InvalidArgument("status.json is ", status.status().message(), "; mend it, or delete it");
  if (status->is_object() && Member(*status, "tasks").is_null())
    (*status)["tasks"] = Json::object();
  if (!Member(*status, "tasks").is_object())
    return InvalidArgument("status.json must be an object whose `tasks` is one too");
  for (const auto& [id, record] : (*status)["tasks"].items()) {
    if (record.is_string()) record = Json{{"status", record}};
    if (record.is_null()) record = Json::object();
    if (!record.is_object())
      return InvalidArgument("status.json must give '", id, "' a status or an object");
  }
  return status;
}

absl::Status ChangeStatusFile(const Path& plan_folder,
                              const std::function<absl::Status(Json&)>& change) {
  ABSL_ASSIGN_OR_RETURN(const Fd lock, LockFile(plan_folder, /*wait=*/true));
  ABSL_ASSIGN_OR_RETURN(Json status, ReadStatusFile(plan_folder));
  const Json before = status;
  ABSL_RETURN_IF_ERROR(change(status));
  if (status == before && Exists(plan_folder / "status.json")) return absl::OkStatus();
  return ReplaceFile(plan_folder / "status.json", DumpJson(status, 2) + "\n");
}

absl::Status ReadRecord(const Json& record, v1::PlanEntry& entry) {
  entry.set_module(TextMember(record, "module_id"));
  entry.set_task_id(TextMember(record, "task_ref"));
  entry.set_task_revision(IntMember(record, "task_revision"));
  const Json& word = Member(record, "status");
  const auto status = word.is_null()
                          ? v1::PLAN_STATUS_PENDING
                          : ParseWord<v1::PlanStatus>(CleanText(TextMember(record, "status")));
  entry.set_status(status.value_or(v1::PLAN_STATUS_PENDING));
  if (status) return absl::OkStatus();
  return InvalidArgument("status.json gives '", entry.key(), "' the status ",
                         FirstLine(DumpJson(word), 40),
                         "; use pending, in_progress, completed, blocked, errored or unmerged");
}

absl::Status SaveProgress(const Path& plan_folder, const std::vector<v1::PlanEntry>& tasks,
                          const v1::Plan& held) {
  std::map<std::string_view, const v1::PlanEntry*> started;
  for (const v1::PlanEntry& entry : held.entries()) {
    if (!entry.task_id().empty()) started.emplace(entry.key(), &entry);
  }
  return ChangeStatusFile(plan_folder, [&](Json& status) -> absl::Status {
    for (const v1::PlanEntry& task : tasks) {
      const auto found = started.find(task.key());
      if (found == started.end()) continue;
      const v1::PlanEntry& entry = *found->second;
      Json& record = status["tasks"][task.key()];
      v1::PlanEntry in_files;
      in_files.set_key(task.key());
      in_files.set_spec_hash(task.spec_hash());
      ABSL_RETURN_IF_ERROR(ReadRecord(record, in_files));
      record["status"] = Word(SettleStatus(in_files, entry));
      if (in_files.status() != v1::PLAN_STATUS_COMPLETED) record["spec_hash"] = task.spec_hash();
      record["task_ref"] = entry.task_id();
      record["task_revision"] = entry.task_revision();
      if (entry.task_state() == v1::TASK_STATE_FINISHED_BY_HAND) record["judged"] = false;
    }
    if (TextMember(Member(status, "integration"), "branch") != held.branch())
      status["integration"] = {{"branch", held.branch()}, {"base_sha", held.integration().base()}};
    return absl::OkStatus();
  });
}

}  // namespace snodo
