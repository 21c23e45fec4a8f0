#include "tests/support/plans.h"

namespace snodo::test {

void WritePlan(const UserProject& project, const std::string& name,
               const std::vector<TestWave>& waves) {
  const std::string folder = ".snodo/plans/" + name + "/";
  std::string outline = absl::StrCat("name: ", name, "\nintent: Try it out\nwaves:\n");
  for (size_t id = 1; id <= waves.size(); ++id) {
    absl::StrAppend(&outline, "- id: ", id, "\n  depends_on: [", waves[id - 1].depends_on,
                    "]\n  tasks:\n");
    for (const auto& [task, spec] : waves[id - 1].tasks) {
      absl::StrAppend(&outline, "  - ", task, "\n");
      project.Write({{absl::StrCat(folder, "wave_", id, "/", task, "_task.md"), spec}});
    }
  }
  project.Write({{folder + "plan.yml", outline}, {".git/info/exclude", "plans/\nqueues.json\n"}});
}

Words StatusesInFile(const UserProject& project, const std::string& name) {
  const std::string path = ".snodo/plans/" + name + "/status.json";
  if (!project.Has(path)) return {};
  const Json status = Must(ParseJson(project.Read(path)));
  std::map<std::string, std::string> by_id;
  for (const auto& [id, record] : status["tasks"].items()) by_id[id] = TextMember(record, "status");
  Words statuses;
  for (const auto& [id, word] : by_id) statuses.push_back(word);
  return statuses;
}

}  // namespace snodo::test
