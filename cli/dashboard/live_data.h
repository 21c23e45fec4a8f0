// Keeps what the screen shows up to date, on threads of its own, so that drawing never waits.
//
//   const Answer<int> count = live.Get<int>("count", [](const Fetch<int>& fetch) {
//     return fetch.Publish(AskTheController());
//   });
#pragma once

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>
#include <grpcpp/client_context.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/base/status.h"

namespace snodo::dashboard {

template <typename T>
struct Answer {
  // For when there is nothing to ask about.
  static Answer None() { return {std::make_shared<const T>()}; }

  // What there is to say in place of a value.
  std::string Absence(std::string_view if_empty) const {
    return std::string(!status.ok() ? status.message() : value ? if_empty : "Loading…");
  }
  // Empty until it has come.
  const T& operator*() const {
    static const T kEmpty{};
    return value ? *value : kEmpty;
  }
  const T* operator->() const { return &**this; }

  // The latest, which outlasts a failure. Null at first.
  std::shared_ptr<const T> value;
  absl::Status status;
};

// One run of a fetcher, shared by its thread and the one that draws. Thread-safe.
class Run {
 public:
  struct News {
    std::shared_ptr<const void> value;
    // Present once the run has ended.
    std::optional<absl::Status> ending;
  };

  // For one streaming call. It is cancelled once the value is no longer shown.
  grpc::ClientContext& call() { return call_; }
  bool wanted() const { return wanted_; }
  void Cancel();

  void Publish(std::shared_ptr<const void> value);
  void End(absl::Status status);
  // What has happened since the last call.
  News Take();

 private:
  grpc::ClientContext call_;
  std::atomic<bool> wanted_ = true;
  absl::Mutex mutex_;
  News news_;
};

// What a fetcher is given. It may publish any number of values.
template <typename T>
struct Fetch {
  // Returns the error, if that is what it is given.
  absl::Status Publish(absl::StatusOr<T> value) const {
    if (!value.ok()) return value.status();
    run.Publish(std::make_shared<const T>(*std::move(value)));
    return absl::OkStatus();
  }

  Run& run;
  // The value from before this run; empty on the first.
  const T& earlier;
};

// For the thread that draws.
class LiveData {
 public:
  // `fetcher` runs at once, and again after Invalidate, after a failure, and when its value is
  // `max_age` old. It may outlive this object, so it must own all that it uses.
  template <typename T>
  Answer<T> Get(const std::string& key, std::function<absl::Status(const Fetch<T>&)> fetcher,
                absl::Duration max_age = absl::InfiniteDuration()) {
    Entry& entry = entries_[key];
    entry.asked = true;
    entry.max_age = max_age;
    entry.fetcher = [fetcher = std::move(fetcher)](Run& run,
                                                   const std::shared_ptr<const void>& earlier) {
      return fetcher({run, *Answer<T>{std::static_pointer_cast<const T>(earlier)}});
    };
    return {std::static_pointer_cast<const T>(entry.value), entry.status};
  }

  void Invalidate();
  // Stops fetching, and forgets, whatever has not been asked for since the last call.
  void DropUnasked();
  // Starts the fetchers that are due, and takes in what the others have found. Returns whether any
  // answer has changed.
  bool Advance();

 private:
  struct Entry {
    bool Collect();
    void StartIfDue();

    std::function<absl::Status(Run&, const std::shared_ptr<const void>&)> fetcher;
    absl::Duration max_age;
    std::shared_ptr<const void> value;
    absl::Status status;
    bool asked = true;
    bool stale = true;
    // Null between runs.
    std::shared_ptr<Run> run;
    absl::Time started;
    absl::Time ended;
  };

  std::map<std::string, Entry> entries_;
};

}  // namespace snodo::dashboard
