// Whether a checkout holds what its protocol counts on. Calls no model and no controller.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/inspect/site.h"
#include "common/config/config.h"

namespace snodo {

using ModeIds = std::set<std::string>;

struct ReadinessFinding {
  std::string id;
  // About this machine, and so not scored.
  bool workstation = false;
  v1::Severity severity = v1::SEVERITY_WARN;
  // Those that it affects; empty if there is no protocol.
  ModeIds modes;
  std::string finding;
  std::string remediation;
  // 1: commit something. 2: write something. 3: install or obtain something.
  int fix_cost = 0;
};

struct ReadinessRequest {
  // Empty: the project's own.
  Path protocol_path;
  // Hides the findings of other modes, and leaves the score alone.
  std::string mode;
  std::string module;
  // Null if tasks run elsewhere, so that this machine does not matter.
  const Config* config = nullptr;
};

struct Readiness {
  static absl::StatusOr<Readiness> Check(const SurveySite& site, const ReadinessRequest& request);

  int score() const;
  // Of the findings, those that the request's mode shows.
  std::vector<ReadinessFinding> Shown() const;
  // The fields of `snodo ready --json`.
  Json ToJson(const SurveySite& site) const;

  std::string mode;
  std::string module;
  // Empty if there is no protocol.
  std::string protocol_id;
  int total_checks = 0;
  int passed_checks = 0;
  // The gravest first, and then the cheapest to mend.
  std::vector<ReadinessFinding> findings;
  std::vector<std::string> warnings;
};

}  // namespace snodo
