#include "tests/bench/scale_rows.h"

#include <unistd.h>

#include <iostream>

#include "common/base/cancellation.h"

namespace snodo::test {
namespace {

constexpr int kListingRuns = 21;

// The two take turns, so that a busy moment slows both. The first turn only warms up.
Row InTurns(const std::function<void()>& ours, const std::function<void()>& baseline) {
  ours();
  baseline();
  std::vector<double> our_times(kListingRuns);
  std::vector<double> baseline_times(kListingRuns);
  for (int run = 0; run < kListingRuns; ++run) {
    our_times[run] = Milliseconds(ours);
    baseline_times[run] = Milliseconds(baseline);
  }
  return {Median(our_times), Median(baseline_times)};
}

std::vector<Words> Listings(const Machine& machine) {
  const auto middle = [&](const std::string& table) {
    return machine.Sql(absl::StrCat("SELECT id FROM ", table,
                                    " ORDER BY number LIMIT 1 OFFSET (SELECT count(*) / 2 FROM ",
                                    table, ")"))[0];
  };
  const std::string task = middle("tasks");
  return {{"status"},
          {"task", "list"},
          {"task", "show", task},
          {"task", "show", task, "--diff"},
          {"task", "review", "--pending"},
          {"job", "list"},
          {"job", "status", middle("jobs")},
          {"logs", task},
          {"meta", task},
          {"runs"},
          {"authorize"},
          {"lane"},
          {"session", "list"},
          {"session", "show", middle("sessions")},
          {"agent", "list"},
          {"agent", "memory", "project:producer"},
          {"mode", "show"},
          {"plan", "list"},
          {"plan", "list", "--json"},
          {"queue"},
          {"protocol", "history"},
          {"audit", "log"},
          {"audit", "log", "--task", task},
          {"config", "show"}};
}

}  // namespace

Scene& LargeStore::scene() {
  if (!scene_) {
    std::cerr << "Storing 100,000 tasks and a million events\n";
    scene_.emplace("solo", 3, absl::ZeroDuration()).StoreLongHistory();
    const auto indexed = [&] {
      return !scene_->machine()
                  .Sql("SELECT 1 FROM digests JOIN audit_heads USING (project_id, event_count)")
                  .empty();
    };
    WaitUntil("the controller has indexed them", indexed, absl::Minutes(20));
    sync();
  }
  return *scene_;
}

Row LargeStore::SlowestListing() {
  const auto run = [&](const Words& arguments) {
    const Ran ran = scene().project().Snodo(arguments);
    if (ran.code != 0) throw std::runtime_error(ran.all());
  };
  Row slowest{0, 1};
  for (const Words& listing : Listings(scene().machine())) {
    const Row row = InTurns([&] { run(listing); }, [&] { run({"--version"}); });
    const double ratio = row.ours / row.baseline;
    std::cout << absl::StrFormat("      %-44s %5.0f ms %26.0f ms %7.2f\n",
                                 absl::StrJoin(listing, " "), row.ours, row.baseline, ratio)
              << std::flush;
    if (ratio > slowest.ours / slowest.baseline) slowest = row;
  }
  return slowest;
}

Row LargeStore::WholeTask() {
  Scene& large = scene();
  Scene empty("solo", 3, absl::ZeroDuration());
  return InTurns([&] { large.RunTask(); }, [&] { empty.RunTask(); });
}

void LargeStore::Hold() {
  const Scene& held = scene();
  std::cout << "cd " << held.project().folder().native()
            << " && export SNODO_HOME=" << held.machine().snodo_home().native() << '\n'
            << std::flush;
  while (OnTermination().Sleep(absl::Hours(1))) {
  }
}

}  // namespace snodo::test
