// Reads a project's audit events in order, each with what earlier ones said of its task.
#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <string_view>

#include "common/base/json.h"
#include "common/protocol/policy.h"
#include "controller/history/recent.h"

namespace snodo {

struct TaskFacts {
  // False for the Python snodo's tasks, and for one that was dormant so long as to be forgotten.
  bool submission_seen = false;
  std::string mode;
  std::string module;
  // The mode that `task land` handed it to.
  std::string landing_mode;
  // Tasks that share any of these three are related.
  std::string spec_hash;
  std::string plan;
  std::string wave;
  // A person has let its warnings through, so its next tally is of the same verdicts.
  bool authorized = false;
};

struct PastEvent {
  int64_t sequence = 0;
  std::string timestamp;
  std::string type;
  std::string task_id;
  Json data;
  TaskFacts task;
};

class EventReader {
 public:
  explicit EventReader(absl::Time since);

  // Nothing for a line from before `since`, of a dry run, of a round that was only tallied again,
  // or of a type that says nothing about the rules.
  std::optional<PastEvent> Read(std::string_view line);

  // Lines from `since` on.
  int64_t count() const { return count_; }

 private:
  std::string since_;
  int64_t count_ = 0;
  Recent<TaskFacts> tasks_;
};

// Those of a `validate` event, after the caps of its day.
Verdicts VerdictsOf(const PastEvent& event);

}  // namespace snodo
