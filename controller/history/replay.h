// Decides past rounds and changes again under another protocol, by the engine's own code. No I/O
// but through its callbacks, and bounded memory.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "controller/history/events.h"
#include "snodo/v1/insight_service.pb.h"

namespace snodo {

class Replay {
 public:
  struct Sources {
    // NOT_FOUND for a task of the Python snodo.
    std::function<absl::StatusOr<v1::Task>(const std::string& id)> task;
    // Reads the task's change afresh under other rules. NOT_FOUND if its commit has been dropped.
    std::function<absl::StatusOr<v1::Change>(const v1::Task&, const v1::Rules&)> inspect;
  };

  // `proposed` must outlive this. The report lists the latest `limit` turns.
  Replay(const v1::Protocol& proposed, Sources sources, size_t limit);

  // Tallies a `validate` event again, and ignores any other.
  absl::Status AddEvent(const PastEvent& event);
  // Checks the task's latest change against the constraints and protected paths.
  absl::Status AddTask(const v1::Task& task);

  v1::ReplayReport Report(const v1::Protocol& current) const;

 private:
  // A task that has only the proposed rules for these facts. Null, with a gap noted, if there are
  // no such rules.
  const v1::Task* Governed(const TaskFacts& facts, v1::Stage stage);
  void Count(v1::Turn turn);

  const v1::Protocol& proposed_;
  Sources sources_;
  size_t limit_;
  Recent<std::optional<v1::Task>> governed_;
  v1::ReplayReport totals_;
  std::map<std::string, int64_t> gaps_;
  // By time.
  std::multimap<std::string, v1::Turn> turns_;
};

}  // namespace snodo
