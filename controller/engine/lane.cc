#include "controller/engine/lane.h"

#include "common/base/text.h"
#include "common/task/task.h"
#include "controller/engine/rounds.h"

namespace snodo {

std::optional<Rebuild> NextRebuild(const std::vector<v1::Task>& lane) {
  const v1::Task* ahead = nullptr;
  for (const v1::Task& task : lane) {
    const v1::LanePosition& place = task.lane();
    if (ahead != nullptr &&
        (place.behind().empty() ? CurrentChange(task).parent() : place.onto()) !=
            CurrentChange(*ahead).commit()) {
      // A commit that was once offered may be on the branch unconfirmed, so it must be offered
      // again as it is.
      if (task.offered()) return std::nullopt;
      return Rebuild{&task, ahead};
    }
    if (place.set_aside().empty()) ahead = &task;
  }
  return std::nullopt;
}

bool IsFoundedOn(const v1::Task& task, const v1::Task& ahead) {
  return ahead.state() == v1::TASK_STATE_LANDED &&
         CurrentChange(ahead).commit() == task.lane().onto();
}

void DropSpeculation(Draft& draft) {
  v1::Task& task = draft.task();
  draft.WithdrawSteps();
  task.clear_landing();
  task.clear_retest();
  task.set_stage(task.has_handoff_rules() ? v1::STAGE_HANDOFF : v1::STAGE_CHANGE);
  task.set_state(v1::TASK_STATE_QUEUED);
}

bool SetAsideIfSpeculative(Draft& draft, const std::string& why) {
  v1::LanePosition& place = *draft.task().mutable_lane();
  if (place.behind().empty()) return false;
  place.set_set_aside(FirstLine(Scrub(draft.task(), why), 300));
  draft.Emit("lane_set_aside", {{"behind", place.behind()}, {"reason", place.set_aside()}});
  draft.Announce(v1::SEVERITY_WARN,
                 absl::StrCat("Set aside until the tasks ahead are settled: ", place.set_aside()));
  DropSpeculation(draft);
  return true;
}

absl::Status Handle(Draft& draft, const input::Speculate& input) {
  v1::Task& task = draft.task();
  if (PlaceInLane(task) != LanePlace::kWaiting || task.offered() ||
      input.moved.commit != task.change().commit() || input.moved.tip == task.lane().onto()) {
    return absl::AbortedError("the lane has changed");
  }
  DropSpeculation(draft);
  task.clear_lane();
  task.mutable_lane()->set_behind(input.behind);
  task.mutable_lane()->set_onto(input.moved.tip);
  draft.Emit("lane_speculated", {{"behind", input.behind}, {"base_sha", input.moved.tip}});

  const v1::Change& landing = input.moved.landing;
  if (!input.moved.conflicting_paths.empty()) {
    SetAsideIfSpeculative(draft,
                          "it conflicts with them in " + ListPaths(input.moved.conflicting_paths));
  } else if (landing.files().empty()) {
    SetAsideIfSpeculative(draft, "they make the same change");
  } else if (!landing.protected_paths().empty() ||
             std::ranges::count(landing.violations(), v1::SEVERITY_BLOCKER,
                                &v1::Violation::severity) > 0) {
    SetAsideIfSpeculative(draft, "combined with them it breaks a constraint");
  } else {
    *task.mutable_landing() = landing;
    draft.Say("Checking the change on top of ", input.behind, ", which is ahead in the lane");
    StartRound(draft, v1::STAGE_RETEST);
  }
  return absl::OkStatus();
}

}  // namespace snodo
