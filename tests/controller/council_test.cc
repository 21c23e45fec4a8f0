// The deliberation's state machine, under random councils.
#include "controller/engine/council.h"

#include <absl/strings/str_join.h>

#include "common/base/digest.h"
#include "common/task/deliberation.h"
#include "controller/engine/council_stages.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

using Names = std::vector<std::string>;

const absl::Time kSittingTime = absl::FromUnixSeconds(1'800'000'000);

CouncilTransition Convene(const std::string& problem, const Names& names,
                          const std::string& initiator) {
  input::Convene convene;
  convene.deliberation.set_id("del_1");
  convene.deliberation.set_problem(problem);
  convene.deliberation.set_initiator(initiator);
  for (const std::string& name : names) {
    v1::Participant& participant = *convene.deliberation.mutable_settings()->add_participants();
    participant.set_name(name);
    participant.set_timeout_seconds(1);
    if (name.size() % 2 == 0) participant.set_url("http://127.0.0.1:1/ask");
    participant.mutable_model()->add_endpoints()->set_name("a-model");
  }
  return Must(AdvanceCouncil({}, convene, kSittingTime, "someone"));
}

// A sound statement that depends on all that the participant is shown, and on nothing else.
v1::Statement Speak(const v1::DeliberateWork& work) {
  const std::string hash = Sha256Hex(work.SerializeAsString());
  const auto chance = [&](int digit) { return std::stoi(hash.substr(digit, 1), nullptr, 16); };
  v1::Statement statement;
  statement.set_participant(work.participant().name());
  statement.set_stage(work.stage());
  statement.set_text(hash);
  const bool ratifies = work.stage() == v1::COUNCIL_STAGE_RATIFY;
  if ((ratifies || work.stage() == v1::COUNCIL_STAGE_REVIEW) && chance(0) < 4) {
    v1::Objection& objection = *statement.add_objections();
    objection.set_about(work.peers(0));
    objection.set_text("no");
    objection.set_blocker(chance(1) < 8);
  }
  statement.set_accepts(ratifies && statement.objections().empty());
  if (work.stage() != v1::COUNCIL_STAGE_SYNTHESIZE && work.stage() != v1::COUNCIL_STAGE_RECONCILE)
    return statement;
  statement.set_confidence(std::vector{0.0, 0.69, 0.7, 1.0}[chance(2) % 4]);
  int digit = 3;
  for (const v1::Statement& earlier : work.earlier()) {
    for (const v1::Objection& objection : earlier.objections()) {
      if (earlier.stage() == v1::COUNCIL_STAGE_REVIEW && chance(digit++) < 4) continue;
      v1::Rejoinder& rejoinder = *statement.add_rejoinders();
      rejoinder.set_objection_id(objection.id());
      rejoinder.set_text("so");
      rejoinder.set_resolved(chance(digit++) < 12);
    }
  }
  return statement;
}

struct Sitting {
  v1::Deliberation ended;
  // Each step's work, which is all that a participant learns of its role.
  std::multiset<std::string> work;
};

// Steps finish in random order.
Sitting Sit(
    CouncilTransition next, Dice& dice,
    const std::function<void(v1::StepResult&)>& tamper = [](v1::StepResult&) {}) {
  Sitting sitting;
  std::vector<v1::Step> open;
  while (!next.deliberation.has_end_time()) {
    open.insert(open.end(), next.steps.begin(), next.steps.end());
    std::swap(open[dice.Below(open.size())], open.back());
    input::StepFinished finished{.step_id = open.back().id()};
    sitting.work.insert(open.back().deliberate().SerializeAsString());
    *finished.result.mutable_statement() = Speak(open.back().deliberate());
    open.pop_back();
    tamper(finished.result);
    next = Must(AdvanceCouncil(next.deliberation, finished, kSittingTime));
    EXPECT_THAT(AdvanceCouncil(next.deliberation, finished, kSittingTime),
                StatusIs(StatusCode::kAborted));
  }
  EXPECT_THAT(open, IsEmpty());
  sitting.ended = next.deliberation;
  return sitting;
}

Names SomeOf(Dice& dice, size_t count) {
  Names names = {"ash", "Birch", "cedar", "elm", "Fir", "hazel", "teak", "pine", "yew"};
  for (size_t i = names.size(); i > 1; --i) std::swap(names[i - 1], names[dice.Below(i)]);
  names.resize(count);
  return names;
}

TEST(CouncilEngineTest, TheInitiatorAndTheOrderOfParticipantsChangeNoRole) {
  Dice dice;
  for (int round = 0; round < 150; ++round) {
    const std::string problem = absl::StrCat("Problem ", dice.Below(1'000'000));
    Names names = SomeOf(dice, 2 + dice.Below(6));
    const Sitting first = Sit(Convene(problem, names, ""), dice);
    for (size_t i = names.size(); i > 1; --i) std::swap(names[i - 1], names[dice.Below(i)]);
    const Sitting second = Sit(Convene(problem + "\r\n", names, dice.Pick(names)), dice);

    ASSERT_EQ(first.work, second.work);
    EXPECT_EQ(first.ended.synthesizer(), second.ended.synthesizer());
    EXPECT_EQ(first.ended.status(), second.ended.status());
    EXPECT_EQ(first.ended.decision(), second.ended.decision());
    const auto cast = [](const Sitting& sitting) {
      return CastForChange(sitting.ended).value_or(v1::CouncilLink()).SerializeAsString();
    };
    EXPECT_EQ(cast(first), cast(second));
  }
}

TEST(CouncilEngineTest, TheSynthesizerIsSpreadEvenlyOverProblems) {
  // SHA-256("abc") ends in 0xad, and leaves 5 when divided by 7.
  EXPECT_EQ(ChooseSynthesizer("abc", {"b", "a"}), "b");
  EXPECT_EQ(ChooseSynthesizer("abc", {"g", "f", "e", "d", "c", "b", "a"}), "f");
  Dice dice;
  for (size_t count = 2; count <= 7; ++count) {
    const Names names = SomeOf(dice, count);
    const int first = dice.Below(1'000'000);
    std::map<std::string, double> chosen;
    for (size_t i = 0; i < 1000 * count; ++i)
      ++chosen[ChooseSynthesizer(absl::StrCat("Problem ", first + i), names)];
    double chi_squared = 0;
    for (const std::string& name : names)
      chi_squared += (chosen[name] - 1000) * (chosen[name] - 1000) / 1000;
    // An even spread passes this less than once in a million, with up to six degrees of freedom.
    EXPECT_LT(chi_squared, 39) << absl::StrJoin(names, ",");
  }
}

TEST(CouncilEngineTest, EachStatusIsEarned) {
  Dice dice;
  std::set<std::pair<int, int>> endings;
  for (int round = 0; round < 300; ++round) {
    const Names names = SomeOf(dice, 2 + dice.Below(6));
    const v1::Deliberation ended =
        Sit(Convene(absl::StrCat("Problem ", round), names, ""), dice).ended;
    endings.emplace(ended.status(), ended.stage());

    ASSERT_THAT(StatementsOf(ended, v1::COUNCIL_STAGE_PLAN), SizeIs(names.size()));
    const v1::Statement& synthesis = *StatementsOf(ended, v1::COUNCIL_STAGE_SYNTHESIZE).at(0);
    std::set<std::string> blockers;
    for (const v1::Statement* review : StatementsOf(ended, v1::COUNCIL_STAGE_REVIEW)) {
      for (const v1::Objection& objection : review->objections()) {
        if (objection.blocker()) blockers.insert(objection.id());
      }
    }
    for (const v1::Rejoinder& rejoinder : synthesis.rejoinders()) {
      if (rejoinder.resolved()) blockers.erase(rejoinder.objection_id());
    }
    const auto votes = StatementsOf(ended, v1::COUNCIL_STAGE_RATIFY);
    EXPECT_THAT(votes,
                SizeIs(blockers.empty() && synthesis.confidence() >= 0.7 ? 0 : names.size() - 1));
    EXPECT_EQ(std::ranges::count(votes, ended.synthesizer(), &v1::Statement::participant), 0);
    const bool rejected = !std::ranges::all_of(votes, &v1::Statement::accepts);
    EXPECT_EQ(ended.status(),
              rejected ? v1::DELIBERATION_STATUS_RECONCILED : v1::DELIBERATION_STATUS_CONSENSUS);
    if (!rejected) EXPECT_THAT(ended.dissent(), SizeIs(blockers.size()));
  }
  EXPECT_THAT(endings, SizeIs(3));
}

TEST(CouncilEngineTest, OneUnusableStatementLeavesNoDecisionUntilItIsGivenAgain) {
  const std::vector<std::function<void(v1::StepResult&)>> flaws = {
      [](v1::StepResult& result) { result.Clear(); },
      [](v1::StepResult& result) { result.mutable_fault()->set_message("lost"); },
      [](v1::StepResult& result) { result.mutable_verdict()->set_severity(v1::SEVERITY_PASS); },
      [](v1::StepResult& result) { result.mutable_statement()->set_participant("another"); },
      [](v1::StepResult& result) { result.mutable_statement()->clear_stage(); },
      [](v1::StepResult& result) { result.mutable_statement()->set_error("nonsense"); },
      [](v1::StepResult& result) {
        result.mutable_statement()->add_rejoinders()->set_objection_id("none");
      },
      [](v1::StepResult& result) {
        result.mutable_statement()->set_text(std::string(70'000, 'x'));
      }};
  Dice dice;
  for (int round = 0; round < 200; ++round) {
    const CouncilTransition convened =
        Convene(absl::StrCat("Problem ", round), SomeOf(dice, 2 + dice.Below(6)), "");
    const Sitting sound = Sit(convened, dice);
    int countdown = dice.Below(sound.work.size());
    const Sitting flawed = Sit(convened, dice, [&](v1::StepResult& result) {
      if (countdown-- == 0) dice.Pick(flaws)(result);
    });

    ASSERT_EQ(flawed.ended.status(), v1::DELIBERATION_STATUS_FAILED);
    EXPECT_THAT(flawed.ended.decision(), IsEmpty());
    const Sitting resumed = Sit(
        Must(AdvanceCouncil(flawed.ended, input::Resume{flawed.ended.settings()}, kSittingTime)),
        dice);
    EXPECT_EQ(resumed.ended.decision(), sound.ended.decision());
    EXPECT_EQ(flawed.work.size() + resumed.work.size(), sound.work.size() + 1);
  }
}

}  // namespace
}  // namespace snodo::test
