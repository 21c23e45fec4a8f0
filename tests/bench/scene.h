// A repository under a template, whose coder writes one new file for each task.
#pragma once

#include <atomic>

#include "tests/support/user_project.h"

namespace snodo::test {

class Scene {
 public:
  // Each model call takes `delay`.
  Scene(const std::string& name, int file_count, absl::Duration delay);

  // Adds 100,000 tasks and a million events. Only under the template `solo`.
  void StoreLongHistory();

  void RunTask();
  // The same change with no governance.
  void RunPlainGit();
  // The median of `count` runs after one to warm up. What earlier work wrote is flushed first.
  double Time(void (Scene::*work)(), int count);

  const Machine& machine() const { return machine_; }
  const UserProject& project() const { return project_; }

 private:
  void ScriptCoder();

  const absl::Duration delay_;
  std::atomic<int> files_written_ = 0;
  std::atomic<int> tasks_ = 0;
  ModelServer models_;
  Machine machine_;
  UserProject project_{machine_};
  UserProject plain_{machine_, "plain"};
};

}  // namespace snodo::test
