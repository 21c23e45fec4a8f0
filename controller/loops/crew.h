// Threads that are known by name, and are waited for together.
#pragma once

#include <absl/synchronization/mutex.h>

#include <functional>
#include <set>
#include <string>
#include <thread>

namespace snodo {

// Thread-safe.
class Crew {
 public:
  ~Crew() {
    const absl::MutexLock lock(mutex_);
    while (!names_.empty()) ended_.Wait(&mutex_);
  }

  // Does nothing if one of that name is at work.
  void Start(const std::string& name, std::function<void()> work) {
    const absl::MutexLock lock(mutex_);
    if (!names_.insert(name).second) return;
    std::thread([this, name, work = std::move(work)] {
      work();
      const absl::MutexLock ending(mutex_);
      names_.erase(name);
      ended_.SignalAll();
    }).detach();
  }

  int size() {
    const absl::MutexLock lock(mutex_);
    return static_cast<int>(names_.size());
  }

 private:
  absl::Mutex mutex_;
  absl::CondVar ended_;
  std::set<std::string> names_;
};

}  // namespace snodo
