// The repository paths that specs name, and whether they will be there.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "cli/plans/plan_files.h"

namespace snodo {

struct Citations {
  std::set<std::string> cited;
  // Those on a line that says "create" or "new file".
  std::set<std::string> created;
};

// A citation has a slash, and an extension or a second slash, and stands outside code fences and
// quotations. Hidden paths, and those under a few folders where new files are usual, do not count.
Citations ReadCitations(std::string_view spec);

// Of all the plan's unfinished tasks.
Citations ReadCitations(const PlanFiles& plan);

// Whether `path` is, or holds, one of `created`.
bool IsAmong(const std::string& path, const std::set<std::string>& created);

// Adds an error for each path that an unfinished task cites, that `exists` denies and that no task
// up to that one creates; and a warning for each file that two tasks of one wave name.
void VerifyCitations(PlanFiles& plan, const std::function<bool(const std::string&)>& exists);

}  // namespace snodo
