// Reads architecture decision records, in the Nygard and MADR styles.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "cli/inspect/site.h"

namespace snodo {

// Where a project or a module keeps them.
inline constexpr std::array<std::string_view, 5> kDecisionFolders = {
    "docs/decisions/", "docs/adr/", "decisions/", "adr/", ".adr/decisions/"};

// The folders, from the repository's top, in which to look for the records of `module`, or with
// none for the project's.
std::vector<std::string> DecisionFoldersOf(const SurveySite& site, const v1::Module* module);

struct DecisionRecord {
  struct Statement {
    std::string text;
    // The heading above it.
    std::string section;
  };

  // Whether its status says that it was rejected, or is no longer in force.
  bool IsWithdrawn() const;

  std::string title;
  std::string status;
  // Each paragraph and list item of its Decision section that could serve as a criterion.
  std::vector<Statement> statements;
};

// `markdown` has LF line ends.
DecisionRecord ParseDecisionRecord(std::string_view markdown);

// On one line, with single spaces.
std::string CollapseSpace(std::string_view text);

}  // namespace snodo
