// The queues of `.snodo/queues.json`: lists of plans that wait to be run.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/base/json.h"

namespace snodo {

inline constexpr const char* kDefaultQueue = "default";

struct Queue {
  std::string name;
  std::vector<std::string> plans;
};

// In order of creation, and always with `default`.
class Queues {
 public:
  static absl::StatusOr<Queues> Load(const Path& project_root);
  // Saves what `change` leaves, if it succeeds. Commands that do this at once take turns.
  static absl::Status Change(const Path& project_root,
                             const std::function<absl::Status(Queues&)>& change);

  // NOT_FOUND lists those that exist.
  absl::StatusOr<Queue*> Find(const std::string& name);
  // Null if the plan is in none.
  Queue* Holding(const std::string& plan);
  void Remove(const std::string& plan);

  std::vector<Queue> all;

 private:
  // The file's other fields.
  Json rest_;
};

struct QueuePlace {
  std::string queue;
  // From 1.
  size_t position = 0;
  bool was_there = false;
};

// Both do nothing if it is so already.
absl::StatusOr<QueuePlace> Enqueue(const Path& project_root, const std::string& plan);
absl::Status Dequeue(const Path& project_root, const std::string& plan);

// Held by a queue's one runner. UNAVAILABLE if another has it.
absl::StatusOr<Fd> LockQueue(const Path& project_root, const std::string& queue);

}  // namespace snodo
