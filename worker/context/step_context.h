// What a step's code may ask of the worker that runs it.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <optional>
#include <set>
#include <string>

#include "common/base/cancellation.h"
#include "snodo/v1/worker_service.pb.h"
#include "worker/context/meter.h"

namespace snodo {

// The finished work of one step, so that a later lease on it can replay that work rather than pay
// for it again. A step must ask for its entries in the order in which it recorded them.
class Journal {
 public:
  using Save = std::function<absl::Status(int index, const v1::Checkpoint&)>;

  Journal() = default;
  Journal(std::deque<v1::Checkpoint> earlier, Save save)
      : earlier_(std::move(earlier)), save_(std::move(save)) {}

  // The next entry that an earlier lease left, if any.
  std::optional<v1::Checkpoint> Replay();
  // Not durable until `Flush`. What a step records just before it reports need never be flushed.
  void Record(v1::Checkpoint checkpoint) { unsaved_.push_back(std::move(checkpoint)); }
  absl::Status Flush();

 private:
  std::deque<v1::Checkpoint> earlier_;
  std::deque<v1::Checkpoint> unsaved_;
  int count_ = 0;
  Save save_ = [](int, const v1::Checkpoint&) { return absl::OkStatus(); };
};

// For the step's own thread.
struct StepContext {
  // A new private folder, removed after the step has reported.
  absl::StatusOr<Path> NewScratchFolder();

  std::string task_id;
  std::string project_id;
  const Cancellation& cancellation;
  v1::Credentials credentials;
  // Adds a line to the task's log.
  std::function<void(const std::string&)> say = [](const std::string&) {};
  Journal journal;
  Meter meter;
  Path scratch_parent;
  std::list<TempFolder> scratch;
  // What the step's commands were kept from reaching, for the audit log.
  std::set<std::string> refused_requests;
};

// Marks an error with the kind of fault that the step is to report. Unmarked ones are of the
// environment.
absl::Status AsFault(v1::FaultKind kind, absl::Status error);
v1::Fault ToFault(const absl::Status& error);

}  // namespace snodo
