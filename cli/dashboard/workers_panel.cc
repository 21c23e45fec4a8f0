// The workers that are connected, and what one of them is doing.
#include "cli/dashboard/panels.h"

namespace snodo::dashboard {
namespace {

Span StateOf(const v1::WorkerStatus& worker) {
  if (!worker.sandbox_problem().empty()) return {"no sandbox", Tone::kBad};
  if (worker.draining()) return {"draining", Tone::kWarn};
  return worker.busy_slots() > 0 ? Span{"working", Tone::kAccent} : Span{"idle", Tone::kGood};
}

void Describe(const v1::WorkerStatus& worker, Text& text) {
  if (!worker.sandbox_problem().empty()) text.Add(worker.sandbox_problem(), Tone::kBad);
  if (worker.busy_slots() == 0) return text.Add("It holds no step.", Tone::kFaint);
  if (worker.task_ids().empty())
    return text.Add("Only the server's administrators see whose steps it holds.", Tone::kFaint);
  text.Add("It holds steps of\n  " + absl::StrJoin(worker.task_ids(), "\n  "));
}

}  // namespace

void ShowWorkers(Sources& sources, Page& page) {
  const Answer<v1::GetServerStatusResponse> server = sources.Server();
  List list{.title = "Workers",
            .headings = {"name", "state", "steps", "labels"},
            .if_empty = server.Absence("No worker is connected, so no task can run.")};
  for (const v1::WorkerStatus& worker : server->workers()) {
    list.rows.push_back({worker.name(),
                         {{worker.name()},
                          StateOf(worker),
                          {absl::StrCat(worker.busy_slots(), " of ", worker.slots())},
                          {absl::StrJoin(worker.labels(), ", ")}}});
  }
  page.AddBand(3);
  Text work{.title = "Work", .subject = page.Add(std::move(list)).chosen()};
  for (const v1::WorkerStatus& worker : server->workers()) {
    if (worker.name() == work.subject) Describe(worker, work);
  }
  page.AddBand(2);
  page.Add(std::move(work));
}

}  // namespace snodo::dashboard
