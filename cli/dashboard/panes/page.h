// The panes of one panel. A panel describes them anew for each frame, and the page remembers where
// the reader is.
//
//   page.AddBand(1);
//   const std::string task_id = page.Add(TasksOf(session)).chosen();
//   page.Add(LogOf(task_id), /*weight=*/2);
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/dashboard/panes/pane.h"
#include "common/base/status.h"

namespace snodo::dashboard {

// Something that a key does, once the reader has confirmed it.
struct Action {
  char key;
  std::string name;
  std::string question;
  // Runs on a thread of its own, with what the reader typed. Returns what to tell them.
  std::function<absl::StatusOr<std::string>(const std::string&)> run;
};

class Page {
 public:
  struct Slot {
    Pane* pane;
    int weight;
  };
  // Panes side by side.
  struct Band {
    int weight;
    std::vector<Slot> slots;
  };

  explicit Page(int first_focus) : focus_(first_focus) {}

  void Clear();
  // Weights share out the page's height among bands, and a band's width among panes.
  void AddBand(int weight) { bands_.push_back({weight}); }
  // The panes must come in the same order each time.
  const ListPane& Add(List list, int weight = 1);
  void Add(Text text, int weight = 1);
  void Offer(Action action) { actions_.push_back(std::move(action)); }

  const std::vector<Band>& bands() const { return bands_; }
  const std::vector<Action>& actions() const { return actions_; }
  Pane& focused() const { return *panes_[focus_]; }
  // Goes round at the ends.
  void MoveFocus(int step) { focus_ = (focus_ + step + count_) % count_; }
  bool is_on_first() const { return focus_ == 0; }

  // The focused pane fills the page.
  bool zoomed = false;

 private:
  template <typename Kind>
  Kind& Next(int weight);

  std::vector<std::unique_ptr<Pane>> panes_;
  int count_ = 0;
  int focus_;
  std::vector<Band> bands_;
  std::vector<Action> actions_;
};

}  // namespace snodo::dashboard
