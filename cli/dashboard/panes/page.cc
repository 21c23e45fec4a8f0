#include "cli/dashboard/panes/page.h"

namespace snodo::dashboard {

void Page::Clear() {
  count_ = 0;
  bands_.clear();
  actions_.clear();
}

template <typename Kind>
Kind& Page::Next(int weight) {
  if (count_ == std::ssize(panes_)) panes_.push_back(std::make_unique<Kind>());
  Kind& pane = dynamic_cast<Kind&>(*panes_[count_++]);
  bands_.back().slots.push_back({&pane, weight});
  return pane;
}

const ListPane& Page::Add(List list, int weight) {
  // Whoever is in a later pane is reading about this one's row.
  const bool may_follow = focus_ <= count_;
  auto& pane = Next<ListPane>(weight);
  pane.Show(std::move(list), may_follow);
  return pane;
}

void Page::Add(Text text, int weight) { Next<TextPane>(weight).Show(std::move(text)); }

}  // namespace snodo::dashboard
