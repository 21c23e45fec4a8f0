// What `snodo protocol simulate` computes. Each study varies one thing; docs/growing.md has the
// model.
#pragma once

#include <string>
#include <vector>

#include "cli/studies/panel.h"
#include "cli/studies/plot.h"
#include "common/base/json.h"

namespace snodo {

struct StudyRequest {
  // With the usual settings for the study `name`, which is one of StudyNames().
  static StudyRequest Usual(const std::string& name);

  std::string name;
  Panel panel;
  // Unspecified: each in turn.
  v1::Policy policy = v1::POLICY_UNSPECIFIED;
  v1::Fraction quorum;
  int trials = 25'000;
  int seed = 42;
};

struct Study {
  // What was held fixed.
  std::string caption;
  // Objects with the same keys.
  std::vector<Json> rows;
  std::vector<Chart> charts;
};

std::vector<std::string> StudyNames();

absl::StatusOr<Study> RunStudy(const StudyRequest& request);

}  // namespace snodo
