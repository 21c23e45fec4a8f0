// What a repository is made of, from its files alone. Writes nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/inspect/file_list.h"
#include "cli/inspect/site.h"
#include "common/project/markers.h"

namespace snodo {

// Paths are from the repository's top.
using Evidence = std::vector<std::string>;

// What one folder holds.
struct FolderFacts {
  std::string folder;
  // The commonest first.
  std::vector<std::string> languages;
  // The command is for that folder.
  std::optional<TestMarker> tests;
  std::vector<std::string> decision_paths;
};

struct FoundModule : FolderFacts {
  std::string id;
  Evidence evidence;
  // A workspace lists it.
  bool declared = false;
  // Why it may not be a module; empty if there is no doubt.
  std::string doubt;
};

struct SurveyFinding {
  std::string message;
  Evidence evidence;
};

// A model's answer to a module's doubt.
struct Judgement {
  std::string folder;
  bool is_module = false;
  std::string reason;
  Evidence evidence;
};

struct Survey {
  static absl::StatusOr<Survey> Take(const SurveySite& site);

  // The markers in `folder` whose contents confirm their command, in the order in which they win.
  std::vector<TestMarker> ConfirmedTests(const std::string& folder) const;
  // The `analysis` of `snodo survey --json`, without `drift`.
  Json ToJson() const;

  SurveySite site;
  FileList files;
  // Its languages are those of the whole project.
  FolderFacts root;
  // By folder.
  std::vector<FoundModule> modules;
  Evidence workspace_files;
  std::vector<SurveyFinding> findings;
  std::vector<Judgement> judgements;
  // Empty unless one was asked.
  std::string agent_model;
};

// Without its last slash, as protocols write it.
std::string FolderName(std::string_view folder);

}  // namespace snodo
