// Which attestations travel with a task's commit.
#pragma once

#include <string>
#include <vector>

#include "snodo/v1/task.pb.h"

namespace snodo {

// The tasks of `bundle`, and then `task_id` unless that is empty.
inline std::vector<std::string> AttestedTasks(const v1::Bundle& bundle,
                                              const std::string& task_id = "") {
  std::vector<std::string> ids;
  for (const v1::Bundle::Part& part : bundle.parts()) ids.push_back(part.task_id());
  if (!task_id.empty()) ids.push_back(task_id);
  return ids;
}

}  // namespace snodo
