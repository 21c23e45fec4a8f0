// Proposes criteria from a project's decision records, and adds those that a person accepts.
#pragma once

#include <string>
#include <vector>

#include "cli/inspect/site.h"

namespace snodo {

struct Proposal {
  std::string criterion;
  std::string record_path;
  std::string record_title;
  std::string record_section;
};

struct Intake {
  // Reads the records of the module, or with an empty `module_id` the project's own.
  static absl::StatusOr<Intake> Propose(const SurveySite& site, const v1::Protocol& protocol,
                                        const std::string& module_id);

  // The fields of `snodo intake --json`.
  Json ToJson(const SurveySite& site, const v1::Protocol& protocol) const;

  // Those that were looked in.
  std::vector<std::string> folders;
  std::vector<Proposal> proposals;
  // Statements that the protocol holds already.
  int skipped_existing = 0;
  // Each path, with the reason why nothing is proposed from it.
  std::vector<std::pair<std::string, std::string>> skipped_records;
};

// The index of the validator that takes the criteria: `validator_id`, unless that is empty.
absl::StatusOr<int> ChooseRecipient(const v1::Protocol& protocol, const std::string& validator_id,
                                    const std::string& module_id);

// `file`'s source with `criteria` added to that validator. Every byte of the source stays, and the
// result has been loaded to see that it means nothing else.
absl::StatusOr<std::string> AddCriteria(const ProtocolFile& file, int validator,
                                        const std::vector<std::string>& criteria);

}  // namespace snodo
