// The branches that tasks wait to land on, and why each task waits.
#include "cli/dashboard/panels.h"
#include "cli/dashboard/rows.h"
#include "cli/flow/views.h"
#include "common/base/text.h"
#include "common/task/task.h"

namespace snodo::dashboard {
namespace {

std::string PlaceOf(const v1::Lane& lane) {
  const v1::Checkout& target = lane.tasks(0).checkout();
  return target.has_remote() ? target.remote().url() : target.path();
}

std::string IdOf(const v1::Lane& lane) {
  return absl::StrCat(lane.tasks(0).checkout().branch(), " ", PlaceOf(lane));
}

}  // namespace

void ShowLanes(Sources& sources, Page& page) {
  const Answer<v1::ListLanesResponse> lanes = sources.Lanes();
  List branches{.title = "Lanes", .if_empty = lanes.Absence("Nothing is waiting to land.")};
  for (const v1::Lane& lane : lanes->lanes()) {
    branches.rows.push_back({IdOf(lane),
                             {{TargetName(lane.tasks(0).checkout())},
                              {Count(lane.tasks_size(), "task")},
                              {PlaceOf(lane), Tone::kFaint}}});
  }
  page.AddBand(1);
  const std::string chosen = page.Add(std::move(branches)).chosen();

  List queue{.title = "In order of landing", .subject = chosen};
  for (const v1::Lane& lane : lanes->lanes()) {
    if (IdOf(lane) != chosen) continue;
    for (const v1::Task& task : lane.tasks())
      queue.rows.push_back(
          {task.id(), {{task.id()}, {WhyWaiting(task), Tone::kAccent}, TitleOf(task)}});
  }
  page.AddBand(3);
  page.Add(std::move(queue));
}

}  // namespace snodo::dashboard
