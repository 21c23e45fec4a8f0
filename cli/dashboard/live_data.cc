#include "cli/dashboard/live_data.h"

#include <absl/time/clock.h>

#include <thread>

namespace snodo::dashboard {
namespace {

constexpr absl::Duration kLongestRest = absl::Seconds(1);

}  // namespace

void Run::Cancel() {
  wanted_ = false;
  call_.TryCancel();
}

void Run::Publish(std::shared_ptr<const void> value) {
  const absl::MutexLock lock(mutex_);
  news_.value = std::move(value);
}

void Run::End(absl::Status status) {
  const absl::MutexLock lock(mutex_);
  news_.ending = std::move(status);
}

Run::News Run::Take() {
  const absl::MutexLock lock(mutex_);
  return std::exchange(news_, {});
}

bool LiveData::Entry::Collect() {
  const Run::News news = run->Take();
  if (news.value) {
    value = news.value;
    status = absl::OkStatus();
  }
  if (news.ending) {
    status = *news.ending;
    run = nullptr;
    ended = absl::Now();
  }
  return news.value || news.ending;
}

void LiveData::Entry::StartIfDue() {
  const absl::Duration age = absl::Now() - ended;
  // However busy the project is, a fetcher rests for longer than it works.
  const absl::Duration rest =
      status.ok() ? std::min(3 * (ended - started), kLongestRest) : kLongestRest;
  if (age < rest || (!stale && status.ok() && age < max_age)) return;
  stale = false;
  started = absl::Now();
  run = std::make_shared<Run>();
  std::thread([run = run, fetcher = fetcher, earlier = value] {
    run->End(fetcher(*run, earlier));
  }).detach();
}

void LiveData::Invalidate() {
  for (auto& [key, entry] : entries_) entry.stale = true;
}

void LiveData::DropUnasked() {
  for (auto& [key, entry] : entries_) {
    if (!entry.asked && entry.run) entry.run->Cancel();
  }
  std::erase_if(entries_, [](const auto& keyed) { return !keyed.second.asked; });
  for (auto& [key, entry] : entries_) entry.asked = false;
}

bool LiveData::Advance() {
  bool changed = false;
  for (auto& [key, entry] : entries_) {
    if (entry.run && entry.Collect()) changed = true;
    if (!entry.run) entry.StartIfDue();
  }
  return changed;
}

}  // namespace snodo::dashboard
