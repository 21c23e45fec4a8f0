#include "cli/plans/claims.h"

#include "cli/plans/status_file.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

absl::Status ChangeRecord(const Path& project_root, const Claim& claim,
                          const std::function<void(Json&)>& change) {
  ABSL_ASSIGN_OR_RETURN(const PlanFiles plan, PlanFiles::Load(project_root, claim.plan));
  ABSL_RETURN_IF_ERROR(plan.CheckEditable());
  const v1::PlanEntry* task = plan.Find(claim.task_id);
  if (task == nullptr) return NotFound("the plan has no task `", claim.task_id, "`");
  if (task->status() == v1::PLAN_STATUS_COMPLETED)
    return FailedPrecondition(claim.task_id, " is completed already");
  return ChangeStatusFile(plan.folder, [&](Json& status) {
    change(*status["tasks"].emplace(claim.task_id, Json::object()).first);
    return absl::OkStatus();
  });
}

}  // namespace

std::string Claim::Command() const {
  return absl::StrCat("snodo task complete ", ShellQuote(task_id), " --plan ", plan);
}

Json Claim::ToJson() const {
  return {{"plan", plan}, {"task_id", task_id}, {"who", who}, {"notes", TextOrNull(notes)}};
}

std::optional<Claim> ReadClaim(const Json& record) {
  const Json& claim = Member(record, kClaimKey);
  if (!claim.is_object()) return std::nullopt;
  return Claim{TextMember(claim, "who"), TextMember(claim, "notes")};
}

absl::Status SaveClaim(const Path& project_root, const Claim& claim) {
  if (claim.who.size() + claim.notes.size() > limits::kJustificationBytes)
    return OverLimit("the notes are over the limit of ", limits::kJustificationBytes, " bytes");
  return ChangeRecord(project_root, claim, [&](Json& record) {
    record[kClaimKey] = {{"who", claim.who}, {"notes", claim.notes}};
  });
}

absl::Status WithdrawClaim(const Path& project_root, const Claim& claim) {
  return ChangeRecord(project_root, claim, [](Json& record) { record.erase(kClaimKey); });
}

std::vector<Claim> ListClaims(const Path& project_root) {
  std::vector<Claim> claims;
  for (const std::string& plan : ListPlanNames(project_root)) {
    const Json status = ReadStatusFile(PlansFolder(project_root) / plan).value_or(Json());
    for (const auto& [task_id, record] : Member(status, "tasks").items()) {
      const std::optional<Claim> claim = ReadClaim(record);
      if (claim && TextMember(record, "status") != "completed")
        claims.push_back({claim->who, claim->notes, plan, task_id});
    }
  }
  return claims;
}

}  // namespace snodo
