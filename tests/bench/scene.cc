#include "tests/bench/scene.h"

#include <unistd.h>

#include "tests/bench/history.h"
#include "tests/bench/measure.h"

namespace snodo::test {

Scene::Scene(const std::string& name, int file_count, absl::Duration delay) : delay_(delay) {
  Files files;
  for (int i = 0; i < file_count; ++i)
    files[absl::StrCat("src/", i / 100, "/file", i, ".txt")] = absl::StrCat("File ", i, "\n");
  project_.Init(name, files, "true");
  project_.UseModels(models_);
  plain_.Commit(files);
  ScriptCoder();
  sync();
}

void Scene::ScriptCoder() {
  models_.Script([this](const ModelCall& call) {
    absl::SleepFor(delay_);
    return CoderDoes(
        {WriteFileAnswer(absl::StrCat("src/0/new", ++files_written_, ".txt"), "New\n")})(call);
  });
}

void Scene::StoreLongHistory() {
  StoreHistory(machine_, project_, models_);
  ScriptCoder();
}

void Scene::RunTask() {
  const Ran ran = project_.Snodo({"run", absl::StrCat("Add file ", ++tasks_)});
  if (ran.code != 0) throw std::runtime_error(ran.all());
}

void Scene::RunPlainGit() {
  const Path tree = machine_.root() / "worktree";
  plain_.Git({"worktree", "add", "--quiet", "-b", "change", tree});
  WriteFiles(tree, {{absl::StrCat("src/0/new", ++files_written_, ".txt"), "New\n"}});
  plain_.Git({"-C", tree, "add", "--all"});
  plain_.Git({"-C", tree, "commit", "--quiet", "--message", "Add a file"});
  machine_.Run({"true"}, tree);
  plain_.Git({"merge", "--quiet", "--ff-only", "change"});
  plain_.Git({"worktree", "remove", tree});
  plain_.Git({"branch", "--quiet", "--delete", "change"});
}

double Scene::Time(void (Scene::*work)(), int count) {
  (this->*work)();
  sync();
  std::vector<double> times(count);
  for (double& time : times) time = Milliseconds([&] { (this->*work)(); });
  return Median(times);
}

}  // namespace snodo::test
