// Where a protocol and the repository that it governs have come apart.
#pragma once

#include <string>
#include <vector>

#include "cli/inspect/survey.h"

namespace snodo {

struct Drift {
  static Drift Between(const v1::Protocol& protocol, const Survey& survey);

  std::string Summary() const;
  Json ToJson() const;

  struct Comparison {
    std::string check;
    std::string subject;
    // What the protocol says, and what the repository shows.
    std::string claim;
    std::string observation;
    Evidence evidence;
  };

  std::string protocol_id;
  bool uses_modules = false;
  std::vector<Comparison> agreements;
  std::vector<Comparison> divergences;
  // Each check, with the reason.
  std::vector<std::pair<std::string, std::string>> not_compared;
};

}  // namespace snodo
