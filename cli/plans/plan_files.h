// A plan as its user keeps it, under `.snodo/plans/<name>/`. docs/plans.md gives the format.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/base/json.h"
#include "snodo/v1/plan.pb.h"

namespace snodo {

Path PlansFolder(const Path& project_root);
// In order of name.
std::vector<std::string> ListPlanNames(const Path& project_root);

struct PlanFiles {
  // Reads all that can be read, and lists every problem in `errors`. NOT_FOUND if there is no plan.
  static absl::StatusOr<PlanFiles> Load(const Path& project_root, const std::string& name);

  Path plan_path() const { return folder / "plan.yml"; }
  Path SpecPath(int wave, const std::string& task_id) const;
  // Null if the plan has no such task.
  const v1::PlanEntry* Find(const std::string& task_id) const;
  // Its object in `status.json`; null if it has none.
  const Json& Record(const std::string& task_id) const;

  // The error lists every problem.
  absl::Status Check() const;
  // Only the problems that kept a file from being read.
  absl::Status CheckEditable() const;

  std::string name;
  Path folder;
  std::string source;
  // That of `intent_ref`, if the plan gives none of its own.
  std::string intent;
  std::string intent_ref;
  // In the file's order.
  std::vector<v1::PlanWave> waves;
  // With their specs, and as `status.json` has them.
  std::vector<v1::PlanEntry> tasks;
  // `status.json`, with every task's entry an object.
  Json status;
  std::vector<std::string> errors;
  std::vector<std::string> warnings;

 private:
  void ReadOutline();
  void ReadIntent(const Path& project_root);
  void ReadTasks();

  std::map<std::string, size_t> index_;
  std::map<std::string, Json> records_;
};

// Text as an editor saved it. OUT_OF_RANGE past the limit on a spec.
absl::StatusOr<std::string> ReadSpecFile(const Path& path);

}  // namespace snodo
