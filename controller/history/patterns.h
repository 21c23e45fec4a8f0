// Counts what keeps happening, until it has happened to enough tasks to be a signal.
#pragma once

#include <string>
#include <vector>

#include "controller/history/events.h"
#include "snodo/v1/insight_service.pb.h"

namespace snodo {

v1::Evidence EvidenceOf(const PastEvent& event, std::string_view detail);

// `text` without what differs between two reports of one fault: numbers, ids, case and spacing.
std::string Gist(std::string_view text);

struct Sighting {
  // Sightings with the same key are of one pattern.
  std::string key;
  v1::SignalKind kind = v1::SIGNAL_KIND_UNSPECIFIED;
  std::string subject;
  std::string finding;
  std::string proposal;
  int tasks_needed = 3;
  // Whether tasks of one spec, plan or wave count as one.
  bool unrelated = true;
};

class Patterns {
 public:
  Patterns();

  // A pattern whose subject changes begins afresh.
  void Add(const Sighting& sighting, const PastEvent& event, v1::Evidence evidence);
  void Forget(const std::string& key) { patterns_.Erase(key); }
  void Report(v1::SignalReport& report) const;

 private:
  struct Pattern {
    v1::Signal signal;
    int tasks_needed = 0;
    // No more than are needed.
    std::vector<std::pair<std::string, TaskFacts>> tasks;
  };

  Recent<Pattern> patterns_;
};

}  // namespace snodo
