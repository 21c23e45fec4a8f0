#include "cli/plans/plan_files.h"

#include <absl/strings/str_replace.h>

#include "cli/plans/authoring.h"
#include "cli/plans/citations.h"
#include "common/protocol/words.h"
#include "tests/support/paths.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

class PlanFilesTest : public ::testing::Test {
 protected:
  void Write(const Files& files) const { WriteFiles(PlansFolder(root()) / "p", files); }
  PlanFiles Load(const std::string& name = "p") const {
    return Must(PlanFiles::Load(root(), name));
  }
  const Path& root() const { return folder_.path(); }

  static std::vector<std::string> Statuses(const PlanFiles& plan) {
    std::vector<std::string> words;
    words.reserve(plan.tasks.size());
    for (const v1::PlanEntry& task : plan.tasks) words.push_back(Word(task.status()));
    return words;
  }

 private:
  TempFolder folder_ = NewFolder();
};

TEST_F(PlanFilesTest, EveryPlanOfTheCorpusLoadsWithItsStatusesAndHashes) {
  SKIP_WITHOUT_CORPUS();
  Must(MakeFolders(PlansFolder(root())));
  std::filesystem::copy(CorpusFolder() / "plans", PlansFolder(root()),
                        std::filesystem::copy_options::recursive);
  const std::map<std::string, std::vector<std::string>> expected = {
      {"chatgpt-model-listing", {"completed", "completed"}},
      {"ci-green-for-release", {"completed", "completed", "completed", "completed"}},
      {"gate-flake-timeout-test", {"completed"}},
      {"logs-json-output", {"completed", "pending", "pending"}}};

  ASSERT_THAT(ListPlanNames(root()), SizeIs(expected.size()));
  for (const auto& [name, statuses] : expected) {
    const PlanFiles plan = Load(name);
    EXPECT_THAT(plan.errors, IsEmpty()) << name;
    EXPECT_THAT(plan.warnings, IsEmpty()) << name;
    EXPECT_EQ(Statuses(plan), statuses) << name;
    for (const v1::PlanEntry& task : plan.tasks)
      EXPECT_EQ(task.spec_hash(), TextMember(plan.Record(task.key()), "spec_hash"));
  }
}

TEST_F(PlanFilesTest, EveryProblemIsReportedAtOnce) {
  Write(
      {{"plan.yml", R"(waves:
- {id: 1, depends_on: [2], tasks: [1.1_a, 1.2_b, 1.3_c]}
- {id: 2, depends_on: [1, 9]}
- {id: 4, tasks: [4.1_d, ../../x]}
- {id: first}
)"},
       {"wave_1/1.1_a_task.md", "a"},
       {"wave_1/1.2_b_task.md", "b"},
       {"wave_1/1.3_c_task.md", "c"},
       {"status.json",
        R"({"tasks": {"9.9_gone": "pending", "1.1_a": {"parent_task_ref": "1.1_a"}, "1.2_b": {"parent_task_ref": "nobody"}, "1.3_c": "done"}})"}});

  const PlanFiles plan = Load();

  EXPECT_THAT(
      plan.errors,
      UnorderedElementsAre("Missing intent", "Wave id 'first' is not an integer",
                           "Wave-number gap detected: expected contiguous 1..3, found [1, 2, 4]",
                           "Wave 2 depends on unknown wave 9",
                           "Wave dependency cycle detected involving wave 1", "Missing spec: 4.1_d",
                           HasSubstr("'../../x' is not of the form"),
                           "Status entry '9.9_gone' has no matching task in plan waves",
                           "Task '1.2_b' references unknown parent_task_ref 'nobody'",
                           "Parent reference cycle detected involving task '1.1_a'",
                           HasSubstr("the status \"done\"")));
  EXPECT_THAT(plan.warnings, ElementsAre("Wave 2 has no tasks"));
}

TEST_F(PlanFilesTest, FilesAsWindowsSavesThemReadTheSame) {
  const Files clean = {{"plan.yml", "intent: x\nwaves:\n- id: 1\n  tasks:\n  - 1.1_a\n"},
                       {"wave_1/1.1_a_task.md", "one\ntwo\n"},
                       {"status.json", "{\"tasks\":\n{\"1.1_a\": \"blocked\"}}\n"}};
  Write(clean);
  const PlanFiles before = Load();
  for (const auto& [name, text] : clean)
    Write({{name, "\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\n", "\r\n\r\n"},
                                                              {"one\n", "one\r\n"},
                                                              {"blocked", "Blocked"}})}});

  const PlanFiles after = Load();

  EXPECT_THAT(after.errors, IsEmpty());
  EXPECT_THAT(Statuses(after), ElementsAre("blocked"));
  EXPECT_EQ(after.tasks[0].spec_hash(), before.tasks[0].spec_hash());
}

TEST_F(PlanFilesTest, EditsKeepCommentsAndUnknownFields) {
  Write({{"plan.yml",
          "# Mine\nwaves:\n  - depends_on: []\n    id: 1 # first\n    tasks:\n      # why\n      - "
          "1.1_a\nintent: x\n"},
         {"wave_1/1.1_a_task.md", "a"},
         {"status.json", R"({"mine": 1, "tasks": {"1.1_a": {"note": "kept"}}})"}});

  Must(AddTask(Load(), {.id = "1.2_b", .spec = "b"}));
  Must(AddTask(Load(), {.id = "2.1_c", .spec = "c", .parent = "1.2_b", .max_depth = 3}));
  Must(AddWave(Load(), 1, std::vector{2}));

  const PlanFiles plan = Load();
  EXPECT_EQ(plan.source,
            "# Mine\nwaves:\n  - depends_on: [2]\n    id: 1 # first\n    tasks:\n      # why\n     "
            " - 1.1_a\n      - 1.2_b\n"
            "  - id: 2\n    depends_on: []\n    tasks: [2.1_c]\nintent: x\n");
  EXPECT_EQ(plan.status["mine"], 1);
  EXPECT_EQ(plan.Record("1.1_a")["note"], "kept");
  EXPECT_EQ(plan.Record("2.1_c")["depth"], 1);
  EXPECT_THAT(AddWave(plan, 2, std::vector{1}), StatusIs(_, HasSubstr("cycle")));
  EXPECT_THAT(AddWave(plan, 5, std::nullopt), StatusIs(_, HasSubstr("the next is 3")));
  EXPECT_THAT(AddTask(plan, {.id = "1.1_a", .spec = "x"}), StatusIs(_, HasSubstr("--replace")));
  EXPECT_THAT(AddTask(plan, {.id = "2.2_d", .spec = "b\r\n", .parent = "2.1_c", .max_depth = 3}),
              StatusIs(_, HasSubstr("same spec")));
  EXPECT_THAT(AddTask(plan, {.id = "2.2_d", .spec = "d", .parent = "2.1_c", .max_depth = 1}),
              StatusIs(_, HasSubstr("max_subtask_depth")));
  EXPECT_EQ(Load().source, plan.source);
}

TEST_F(PlanFilesTest, AnyOrderOfEditsLeavesAPlanThatHoldsThem) {
  Dice dice;
  Must(CreatePlan(root(), "p", "Quotes \" and: #marks"));
  std::map<std::string, int> added;
  for (int i = 0; i < 40; ++i) {
    const PlanFiles plan = Load();
    const int wave = 1 + dice.Below(plan.waves.size() + 1);
    if (wave > 1 && dice.OneIn(3)) {
      Must(AddWave(plan, wave, std::vector{1 + dice.Below(wave - 1)}));
    } else {
      Must(AddTask(plan, {.id = added.emplace(absl::StrCat(wave, ".", i, "_t"), wave).first->first,
                          .spec = "x"}));
    }
  }
  const PlanFiles plan = Load();
  EXPECT_THAT(plan.errors, IsEmpty());
  EXPECT_EQ(plan.intent, "Quotes \" and: #marks");
  ASSERT_THAT(plan.tasks, SizeIs(added.size()));
  for (const v1::PlanEntry& task : plan.tasks) EXPECT_EQ(task.wave(), added.at(task.key()));
}

TEST(CitationsTest, CountsPathsAndNotProse) {
  const Citations found = ReadCitations(R"(Change `src/a.py:12`, **lib/b/c** and (pkg/d.go).
Use and/or, 1/2/2027, "quoted/e.py", https://x.example/f/g.md, .hidden/h.py and tests/i.py.
> cited/j.py
```
fenced/k.py
```
Create src/new/l.py.)");

  EXPECT_THAT(found.cited, UnorderedElementsAre("src/a.py", "lib/b/c", "pkg/d.go", "src/new/l.py"));
  EXPECT_THAT(found.created, ElementsAre("src/new/l.py"));
}

}  // namespace
}  // namespace snodo::test
