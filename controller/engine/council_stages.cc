#include "controller/engine/council_stages.h"

#include "common/base/digest.h"
#include "common/task/deliberation.h"

namespace snodo {
namespace {

// Below this, a decision needs ratification.
constexpr double kSureEnough = 0.7;

bool Speaks(const v1::Deliberation& deliberation, const std::string& name) {
  const v1::CouncilStage stage = deliberation.stage();
  if (stage == v1::COUNCIL_STAGE_PLAN || stage == v1::COUNCIL_STAGE_REVIEW) return true;
  return (name == deliberation.synthesizer()) != (stage == v1::COUNCIL_STAGE_RATIFY);
}

// The blockers and rejections that `decision` does not say that it meets. One that it passes over
// in silence is among them.
google::protobuf::RepeatedPtrField<v1::Dissent> DissentFrom(const v1::Deliberation& deliberation,
                                                            const v1::Statement& decision) {
  std::map<std::string, const v1::Rejoinder*> answers;
  for (const v1::Statement* statement :
       {StatementsOf(deliberation, v1::COUNCIL_STAGE_SYNTHESIZE).front(), &decision}) {
    for (const v1::Rejoinder& rejoinder : statement->rejoinders())
      answers[rejoinder.objection_id()] = &rejoinder;
  }
  google::protobuf::RepeatedPtrField<v1::Dissent> remaining;
  for (const v1::CouncilStage stage : {v1::COUNCIL_STAGE_REVIEW, v1::COUNCIL_STAGE_RATIFY}) {
    for (const v1::Statement* statement : StatementsOf(deliberation, stage)) {
      for (const v1::Objection& objection : statement->objections()) {
        const v1::Rejoinder* answer = answers[objection.id()];
        if (!objection.blocker() || (answer != nullptr && answer->resolved())) continue;
        v1::Dissent& dissent = *remaining.Add();
        dissent.set_participant(statement->participant());
        *dissent.mutable_objection() = objection;
        if (answer != nullptr) dissent.set_answer(answer->text());
      }
    }
  }
  return remaining;
}

void Conclude(v1::Deliberation& deliberation, v1::DeliberationStatus status,
              const v1::Statement& decision) {
  deliberation.set_status(status);
  deliberation.set_decision(decision.text());
  deliberation.set_confidence(decision.confidence());
  *deliberation.mutable_dissent() = DissentFrom(deliberation, decision);
}

}  // namespace

std::string ChooseSynthesizer(std::string_view problem, std::vector<std::string> names) {
  std::ranges::sort(names);
  size_t index = 0;
  for (const char digit : Sha256Hex(problem))
    index = (index * 16 + (digit <= '9' ? digit - '0' : digit - 'a' + 10)) % names.size();
  return names[index];
}

std::vector<std::string> YetToSpeak(const v1::Deliberation& deliberation) {
  const std::vector<const v1::Statement*> given = StatementsOf(deliberation, deliberation.stage());
  std::vector<std::string> names;
  for (const v1::Seat& seat : deliberation.seats()) {
    if (Speaks(deliberation, seat.name()) &&
        std::ranges::count(given, seat.name(), &v1::Statement::participant) == 0)
      names.push_back(seat.name());
  }
  return names;
}

v1::DeliberateWork WorkFor(const v1::Deliberation& deliberation, const std::string& name) {
  v1::DeliberateWork work;
  for (const v1::Participant& participant : deliberation.settings().participants()) {
    if (participant.name() == name) {
      *work.mutable_participant() = participant;
    } else {
      work.add_peers(participant.name());
    }
  }
  work.set_stage(deliberation.stage());
  work.set_problem(deliberation.problem());
  work.set_background(deliberation.background());
  work.set_commit(deliberation.commit());
  for (int stage = v1::COUNCIL_STAGE_PLAN; stage < deliberation.stage(); ++stage) {
    for (const v1::Statement* statement :
         StatementsOf(deliberation, static_cast<v1::CouncilStage>(stage)))
      *work.add_earlier() = *statement;
  }
  if (!work.participant().has_coder()) return work;
  v1::WorkspaceSettings& workspace = *work.mutable_workspace();
  *workspace.mutable_sandbox() = deliberation.settings().sandbox();
  workspace.set_subdirectory(deliberation.subdirectory());
  workspace.set_base_commit(deliberation.commit());
  workspace.set_prepare_command("");
  return work;
}

void CloseStage(v1::Deliberation& deliberation) {
  const v1::CouncilStage stage = deliberation.stage();
  const std::vector<const v1::Statement*> given = StatementsOf(deliberation, stage);
  if (stage == v1::COUNCIL_STAGE_RECONCILE)
    return Conclude(deliberation, v1::DELIBERATION_STATUS_RECONCILED, *given.front());
  const bool agreed = stage == v1::COUNCIL_STAGE_SYNTHESIZE
                          ? given.front()->confidence() >= kSureEnough &&
                                DissentFrom(deliberation, *given.front()).empty()
                          : stage == v1::COUNCIL_STAGE_RATIFY &&
                                std::ranges::all_of(given, &v1::Statement::accepts);
  if (!agreed) return deliberation.set_stage(static_cast<v1::CouncilStage>(stage + 1));
  Conclude(deliberation, v1::DELIBERATION_STATUS_CONSENSUS,
           *StatementsOf(deliberation, v1::COUNCIL_STAGE_SYNTHESIZE).front());
}

}  // namespace snodo
