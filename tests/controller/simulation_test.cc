// Drives the engine through random histories, and checks its promises after every input.
#include <absl/strings/str_join.h>

#include "common/protocol/words.h"
#include "common/task/task.h"
#include "controller/auth/keys.h"
#include "tests/controller/promises.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

using Engine =
    std::function<absl::StatusOr<Transition>(v1::Task, const input::Any&, const Context&)>;
using Tallies = std::map<std::string, int>;

// One protocol, and up to two tasks with the same spec, at the mercy of workers and people.
class History {
 public:
  History(const Engine& engine, const Signer& signer, Dice& dice)
      : engine_(engine), signer_(signer), dice_(dice) {
    rules_ = RandomRules("v");
    handoff_rules_ = RandomRules("h");
    handoff_rules_.set_policy(rules_.policy());
  }

  void Run(Tallies& endings) {
    for (int twin = 0; twin < (dice_.OneIn(4) ? 2 : 1); ++twin) {
      Feed(tasks_.emplace_back(), RandomSubmit(absl::StrCat("t", twin)));
    }
    for (int moves = 0; moves < 60; ++moves) {
      if (std::ranges::all_of(tasks_, IsAtRest) &&
          (dice_.OneIn(4) || std::ranges::all_of(tasks_, IsClosed)))
        break;
      Move(tasks_[dice_.Below(tasks_.size())]);
    }
    for (const v1::Task& task : tasks_)
      ++endings[task.has_halt() ? Word(task.halt().cause()) : Word(task.state())];
    endings["inputs"] += inputs_;
  }

  const std::string& transcript() const { return transcript_; }

 private:
  v1::Rules RandomRules(const std::string& prefix) {
    v1::Rules rules;
    rules.mutable_mode()->add_tools("edit");
    rules.mutable_mode()->add_tools("merge");
    rules.set_policy(static_cast<v1::Policy>(1 + dice_.Below(4)));
    rules.mutable_quorum_threshold()->set_numerator(2);
    rules.mutable_quorum_threshold()->set_denominator(3);
    v1::Execution& execution = *rules.mutable_execution();
    execution.set_max_retries(dice_.Below(4));
    execution.set_max_recovery_depth(dice_.Below(4));
    execution.set_max_total_fix_attempts(1 + dice_.Below(4));
    if (!dice_.OneIn(3)) execution.set_delivery(v1::DELIVERY_LOCAL_MERGE);
    for (int i = 0, count = 1 + dice_.Below(5); i < count; ++i) {
      v1::Validator& validator = *rules.add_validators();
      validator.set_id(absl::StrCat(prefix, i));
      validator.set_type(dice_.Pick<const char*>(
          {"llm", "llm", "acceptance", "quality", "command", "test_integrity"}));
      const bool before =
          (i == 0 ? !dice_.OneIn(30) : dice_.OneIn(4)) && validator.type() != "test_integrity";
      validator.set_phase(before ? v1::PHASE_PRE_EXECUTE : v1::PHASE_POST_EXECUTE);
      if (!dice_.OneIn(20)) validator.add_criteria("c");
      if (dice_.OneIn(4)) validator.set_severity_cap(static_cast<v1::Severity>(1 + dice_.Below(3)));
      validator.set_judges_spec(dice_.OneIn(3));
      validator.mutable_tooling()->set_command("from the base");
      if (dice_.OneIn(2)) validator.mutable_tooling()->set_on_failure(v1::SEVERITY_WARN);
    }
    return rules;
  }

  input::Launch RandomLaunch(const v1::Rules& rules, bool mock) {
    input::Launch launch{.rules = rules};
    launch.settings.set_coder_kind(mock ? v1::CODER_KIND_MOCK : v1::CODER_KIND_COMMAND);
    for (const v1::Validator& validator : rules.validators()) {
      (*launch.settings.mutable_judge_models())[validator.id()].add_endpoints()->set_name(
          dice_.OneIn(2) ? "a" : "b");
    }
    if (dice_.OneIn(3)) launch.settings.mutable_classifier_model()->add_endpoints();
    launch.base.set_commit("base");
    launch.base.set_detected_test_command("from the base");
    launch.base.set_needs_preparation(dice_.OneIn(8));
    return launch;
  }

  // Few enough different changes that the same one comes up again.
  v1::Change RandomChange(const std::string& parent) {
    v1::Change change;
    change.set_commit(absl::StrCat("commit", ++inputs_made_));
    change.set_parent(parent);
    change.set_patch_id(absl::StrCat("patch", dice_.Below(3)));
    change.set_tree(parent + change.patch_id());
    change.set_detected_test_command("from the base");
    change.add_files()->set_path("tests/test_it.py");
    if (dice_.OneIn(25)) change.add_violations()->set_severity(v1::SEVERITY_BLOCKER);
    if (dice_.OneIn(40)) change.add_protected_paths(".snodo/x");
    return change;
  }

  input::Submit RandomSubmit(const std::string& task_id) {
    input::Submit submit{
        .task_id = task_id, .spec = "spec", .launch = RandomLaunch(rules_, dice_.OneIn(20))};
    if (!dice_.OneIn(8)) return submit;
    *submit.imported.emplace().mutable_change() = RandomChange(submit.launch.base.commit());
    if (dice_.OneIn(3)) submit.inquiry.emplace().set_phase(v1::PHASE_POST_EXECUTE);
    return submit;
  }

  input::TipMoved RandomMove(const std::string& commit) {
    const std::string tip = absl::StrCat("tip", dice_.Below(3));
    return {commit, tip, RandomChange(tip),
            std::vector<std::string>(dice_.OneIn(6) ? 1 : 0, "file")};
  }

  input::StepFinished RandomResult(const v1::Step& step) {
    input::StepFinished finished{.step_id = step.id()};
    v1::StepResult& result = finished.result;
    if (dice_.OneIn(25)) {
      result.mutable_fault()->set_kind(static_cast<v1::FaultKind>(1 + dice_.Below(4)));
    } else if (step.has_judge() || dice_.OneIn(60)) {
      result.mutable_verdict()->set_severity(static_cast<v1::Severity>(
          dice_.Pick<int>({1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 0})));
      result.mutable_verdict()->set_justification(dice_.OneIn(2) ? "one" : "other");
      result.mutable_verdict()->set_needs_person(dice_.OneIn(20));
    } else if (step.has_check()) {
      result.mutable_command()->set_exit_code(dice_.OneIn(5) ? 1 : 0);
      result.mutable_command()->set_output_tail(dice_.OneIn(2) ? "one" : "other");
      if (dice_.OneIn(30)) result.mutable_command()->set_stopped_by("a limit");
    } else if (step.has_integrity()) {
      result.mutable_integrity()->mutable_old_tests()->set_exit_code(dice_.OneIn(5) ? 1 : 0);
    } else if (step.has_code()) {
      result.mutable_coder()->mutable_report()->set_stop_reason(
          static_cast<v1::StopReason>(1 + dice_.Below(4)));
      if (dice_.OneIn(2)) result.mutable_coder()->mutable_report()->add_files_written("file");
      if (!dice_.OneIn(20)) finished.change = RandomChange(step.code().commit_template().parent());
    } else if (step.has_rewrite() && !dice_.OneIn(4)) {
      result.set_rewritten_spec(absl::StrCat("reworded ", dice_.Below(2)));
    }
    return finished;
  }

  // Any input at all, whether or not it makes sense now.
  input::Any RandomInput(const v1::Task& task, int choice) {
    const std::string offered =
        dice_.OneIn(10) ? task.change().commit() : CurrentChange(task).commit();
    switch (choice) {
      case 0:
        if (dice_.OneIn(2)) return input::LaneTurn{.founded = dice_.OneIn(2)};
        return input::Speculate{"ahead", RandomMove(task.change().commit())};
      case 1:
        return input::Delivered{offered};
      case 2:
        return RandomMove(offered);
      case 3:
        return dice_.OneIn(2) ? input::Any(input::DeliveryRefused{offered, "dirty"})
                              : input::Tick{};
      case 4:
        return input::Redeliver{};
      case 5:
        return input::Decide{task.decision_etag() - (dice_.OneIn(6) ? 1 : 0),
                             dice_.OneIn(5) ? v1::RULING_REJECT : v1::RULING_PROCEED};
      case 6:
        return input::Land{RandomLaunch(handoff_rules_, false), task.change()};
      case 7:
        return input::Retry{.launch = RandomLaunch(rules_, task.mock() != dice_.OneIn(10)),
                            .append_spec = dice_.OneIn(3) ? std::optional("more") : std::nullopt,
                            .fresh_start = dice_.OneIn(3),
                            .earlier_commit = EarlierWork(task),
                            .carried_commit = EarlierWork(task)};
      case 8:
        return input::Cancel{};
      default:
        return dice_.OneIn(2) ? input::Any(input::Abandon{}) : input::FinishByHand{};
    }
  }

  void Move(v1::Task& task) {
    const std::vector<std::string>& issued = issued_[task.id()];
    if (dice_.OneIn(25)) std::erase_if(memos_, [](const Memo& memo) { return !memo.standing; });
    if (dice_.OneIn(15)) return Feed(task, RandomInput(task, dice_.Below(10)));
    if (PlaceInLane(task) == LanePlace::kWaiting && dice_.OneIn(3))
      return Feed(task, RandomInput(task, 0));
    // A result that comes twice, or after its step was withdrawn.
    if (dice_.OneIn(12) && !issued.empty())
      return Feed(task, RandomResult(steps_[dice_.Pick(issued)]));
    // Results come in any order, and some are lost for good.
    if (!task.open_steps().empty())
      return Feed(task,
                  RandomResult(steps_[task.open_steps(dice_.Below(task.open_steps_size())).id()]));
    static const std::map<v1::TaskState, std::vector<int>> kLikely = {
        {v1::TASK_STATE_QUEUED, {0}},
        {v1::TASK_STATE_DELIVERING, {1, 1, 2, 2, 3}},
        {v1::TASK_STATE_UNMERGED, {1, 4, 4, 7}},
        {v1::TASK_STATE_ESCALATED, {5, 5, 5, 7}},
        {v1::TASK_STATE_COMPLETED, {6, 6, 7}}};
    Feed(task,
         RandomInput(task, kLikely.contains(task.state()) ? dice_.Pick(kLikely.at(task.state()))
                                                          : dice_.Pick<int>({5, 6, 7, 7, 7})));
  }

  void Feed(v1::Task& task, const input::Any& input) {
    ++inputs_;
    now_ += absl::Seconds(dice_.Below(30));
    Context context{
        .now = now_, .nonce = absl::StrCat(inputs_), .signer = signer_, .person = "person"};
    const std::string scope = memos_.empty() ? "" : BlockerScope(task, input);
    for (const Memo& memo : memos_) {
      if (memo.scope == task.id() || memo.scope == scope)
        context.memos.emplace(memo.key, memo.verdict);
    }
    absl::StatusOr<Transition> next = engine_(task, input, context);
    if (!next.ok()) return;
    absl::StrAppend(&transcript_, "\n", next->task.id(), " input ", input.index(), " -> ",
                    Word(next->task.state()), ":");
    for (const AuditEvent& event : next->events) absl::StrAppend(&transcript_, " ", event.type);

    const auto* finished = std::get_if<input::StepFinished>(&input);
    promises_.Check(task, input, finished != nullptr ? &steps_[finished->step_id] : nullptr, *next);
    memos_.insert(memos_.end(), next->memos.begin(), next->memos.end());
    for (v1::Step& step : next->steps)
      steps_[issued_[next->task.id()].emplace_back(step.id())] = std::move(step);
    task = std::move(next->task);
  }

  const Engine& engine_;
  const Signer& signer_;
  Dice& dice_;
  v1::Rules rules_;
  v1::Rules handoff_rules_;
  std::vector<v1::Task> tasks_;
  std::map<std::string, v1::Step> steps_;
  std::map<std::string, std::vector<std::string>> issued_;
  std::vector<Memo> memos_;
  Promises promises_;
  absl::Time now_ = absl::FromUnixSeconds(1'000'000);
  int inputs_ = 0;
  int inputs_made_ = 0;
  std::string transcript_;
};

// The first promise broken, with the history that broke it; empty if all hold.
std::string Simulate(const Engine& engine, int histories, int stream, Tallies& endings) {
  const TempFolder folder = NewFolder();
  const std::unique_ptr<Keys> keys = Must(Keys::Load(folder.path(), ""));
  Dice dice(stream);
  for (int i = 0; i < histories; ++i) {
    History history(engine, *keys, dice);
    try {
      history.Run(endings);
    } catch (const BrokenPromise& broken) {
      return absl::StrCat(broken.what(), " (", dice.Describe(), ", history ", i, ")",
                          history.transcript());
    }
  }
  return "";
}

class SimulationTest : public ::testing::TestWithParam<int> {};

TEST_P(SimulationTest, ThePromisesHoldThroughAQuarterOf100000Histories) {
  Tallies endings;

  ASSERT_EQ(Simulate(Advance, 25'000, GetParam(), endings), "");

  std::cout << absl::StrJoin(endings, ", ", absl::PairFormatter(" ")) << "\n";
  for (const char* ending :
       {"landed", "completed", "unmerged", "cancelled", "blocked", "constraint", "wf3", "escalated",
        "recovery_exhausted", "recovery_stalled", "validator_error", "environment_error",
        "internal_error"}) {
    EXPECT_GT(endings[ending], 5) << ending;
  }
}

INSTANTIATE_TEST_SUITE_P(Streams, SimulationTest, ::testing::Range(0, 4));

std::string Catch(const Engine& faulty) {
  Tallies endings;
  return Simulate(faulty, 2000, 0, endings);
}

TEST(PlantedFaultTest, AnOutageThatCountsAsAPassIsCaught) {
  EXPECT_THAT(Catch([](v1::Task task, input::Any input, const Context& context) {
                auto* finished = std::get_if<input::StepFinished>(&input);
                if (finished != nullptr && finished->result.fault().kind() == v1::FAULT_KIND_MODEL)
                  finished->result.mutable_verdict()->set_severity(v1::SEVERITY_PASS);
                return Advance(std::move(task), input, context);
              }),
              ::testing::ContainsRegex("^(1, )?2: "));
}

TEST(PlantedFaultTest, ForgettingABlockerIsCaught) {
  EXPECT_THAT(Catch([](v1::Task task, const input::Any& input, const Context& context) {
                absl::StatusOr<Transition> next = Advance(std::move(task), input, context);
                if (next.ok())
                  std::erase_if(next->memos, [](const Memo& memo) { return memo.standing; });
                return next;
              }),
              StartsWith("3: "));
}

TEST(PlantedFaultTest, LandingOnAMovedBranchWithoutARetestIsCaught) {
  EXPECT_THAT(Catch([](v1::Task task, const input::Any& input, const Context& context) {
                absl::StatusOr<Transition> next = Advance(std::move(task), input, context);
                if (next.ok() && next->task.stage() == v1::STAGE_RETEST &&
                    next->task.state() == v1::TASK_STATE_JUDGING &&
                    std::holds_alternative<input::TipMoved>(input)) {
                  next->task.set_state(v1::TASK_STATE_DELIVERING);
                  next->task.clear_open_steps();
                  next->steps.clear();
                }
                return next;
              }),
              StartsWith("1, 2: only a judged tree lands"));
}

}  // namespace
}  // namespace snodo::test
