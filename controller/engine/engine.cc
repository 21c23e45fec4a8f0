#include "controller/engine/engine.h"

#include "common/base/text.h"
#include "common/task/task.h"
#include "controller/engine/advice.h"
#include "controller/engine/budget.h"
#include "controller/engine/classification.h"
#include "controller/engine/coding.h"
#include "controller/engine/decisions.h"
#include "controller/engine/delivery.h"
#include "controller/engine/lane.h"
#include "controller/engine/lifecycle.h"
#include "controller/engine/recovery.h"
#include "controller/engine/rounds.h"
#include "controller/engine/verdicts.h"

namespace snodo {
namespace {

constexpr size_t kMaxRefusals = 40;

void NoteRefusals(Draft& draft, const input::StepFinished& finished) {
  std::vector<std::string> refused;
  for (const std::string& request : finished.result.refused_requests()) {
    if (refused.size() < kMaxRefusals) refused.push_back(Scrub(draft.task(), Head(request, 300)));
  }
  if (!refused.empty())
    draft.Emit("network_refused", {{"step_id", finished.step_id}, {"refused", JsonArray(refused)}});
}

absl::Status Handle(Draft& draft, const input::StepFinished& finished) {
  v1::Task& task = draft.task();
  auto& open = *task.mutable_open_steps();
  const auto found = std::ranges::find(open, finished.step_id, &v1::OpenStep::id);
  if (found == open.end()) return absl::AbortedError("the step is no longer open");
  const v1::OpenStep step = std::move(*found);
  open.erase(found);

  NoteRefusals(draft, finished);
  switch (step.kind()) {
    case v1::STEP_KIND_VALIDATE:
      OnValidatorFinished(draft, step.validator_id(), finished.result);
      break;
    case v1::STEP_KIND_CODE:
      OnCoderFinished(draft, finished);
      break;
    case v1::STEP_KIND_REWRITE:
      OnRewriteFinished(draft, finished.result);
      break;
    case v1::STEP_KIND_CLASSIFY:
      OnClassifierFinished(draft, finished.result);
      break;
    default:
      break;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Transition> Advance(v1::Task task, const input::Any& input, const Context& context) {
  if (task.id().empty() && !std::holds_alternative<input::Submit>(input))
    return NotFound("there is no such task");
  Draft draft(std::move(task), context);
  ABSL_RETURN_IF_ERROR(std::visit([&](const auto& which) { return Handle(draft, which); }, input));
  return std::move(draft).Finish();
}

std::string BlockerScope(const v1::Task& task, const input::Any& input) {
  if (const auto* submit = std::get_if<input::Submit>(&input))
    return BlockerScopeOf(CleanText(ToUtf8(submit->spec)));
  if (const auto* retry = std::get_if<input::Retry>(&input))
    return BlockerScopeOf(SpecAfterRetry(task, *retry));
  return BlockerScopeOf(task.spec());
}

bool NeedsWaves(const input::Any& input) {
  if (const auto* submit = std::get_if<input::Submit>(&input))
    return submit->launch.settings.has_classifier_model();
  const auto* finished = std::get_if<input::StepFinished>(&input);
  return finished != nullptr && finished->result.has_classification();
}

LanePlace PlaceInLane(const v1::Task& task) {
  if (DestinationOf(task) == Destination::kOwnBranch) return LanePlace::kOutside;
  const bool retesting = task.state() == v1::TASK_STATE_JUDGING && task.stage() == v1::STAGE_RETEST;
  if (!retesting && task.state() != v1::TASK_STATE_QUEUED &&
      task.state() != v1::TASK_STATE_DELIVERING)
    return LanePlace::kOutside;
  return task.lane().front() ? LanePlace::kFront : LanePlace::kWaiting;
}

bool NeedsCourier(const v1::Task& task) {
  return task.state() == v1::TASK_STATE_DELIVERING && DestinationOf(task) != Destination::kCheckout;
}

const std::string& EarlierWork(const v1::Task& task) {
  return task.has_change() ? task.change().commit() : task.resume_commit();
}

}  // namespace snodo
