#include "controller/engine/advice.h"

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/deliberation.h"
#include "common/task/payload.h"
#include "common/task/task.h"

namespace snodo {

absl::Status PutToCouncil(const v1::Task& task, std::string_view diff,
                          v1::Deliberation& deliberation) {
  if (task.pending_decisions().empty())
    return FailedPrecondition(task.id(), " (", StatusWord(task),
                              ") has no pending decision to advise on");
  deliberation.set_advised_task_id(task.id());
  deliberation.set_advised_etag(task.decision_etag());
  deliberation.set_problem(absl::StrCat(
      "Should a person let ", task.id(),
      " go on? Weigh each open question against the task and the code. Begin a proposal or a "
      "decision with `Proceed` or `Reject`, and then give the reasons."));
  std::string background =
      absl::StrCat("The task:\n", JudgedSpec(task), "\n\nThe open questions:\n");
  for (const v1::PendingDecision& question : task.pending_decisions())
    absl::StrAppend(&background, DumpJson(QuestionJson(question)), "\n");
  const std::string_view shown = Head(diff, limits::kSpecBytes);
  if (!diff.empty())
    absl::StrAppend(&background,
                    "\nThe change, which the files that you can read do not yet hold:\n", shown,
                    shown == diff ? "" : "\n[the rest is left out]");
  deliberation.set_background(std::move(background));
  // The change is read only as a diff, in which secrets are masked and nothing can instruct a
  // coder.
  deliberation.set_commit(task.base().commit());
  deliberation.set_subdirectory(task.checkout().subdirectory());
  return absl::OkStatus();
}

input::Advise AdviceOf(const v1::Deliberation& deliberation) {
  v1::Advice advice;
  advice.set_deliberation_id(deliberation.id());
  advice.set_decision_etag(deliberation.advised_etag());
  advice.set_status(Word(deliberation.status()));
  advice.set_decision(deliberation.decision());
  advice.set_confidence(deliberation.confidence());
  for (const v1::Dissent& dissent : deliberation.dissent())
    advice.add_dissent(DescribeDissent(dissent));
  return {std::move(advice)};
}

absl::Status Handle(Draft& draft, const input::Advise& input) {
  v1::Task& task = draft.task();
  if (input.advice.decision_etag() != task.decision_etag())
    return absl::AbortedError("the task's questions have changed");
  *task.mutable_advice() = input.advice;
  draft.Emit("decision_advised", {{"deliberation_id", input.advice.deliberation_id()},
                                  {"status", input.advice.status()},
                                  {"advice", Scrub(task, input.advice.decision())}});
  return absl::OkStatus();
}

absl::Status DescribeChange(const v1::Deliberation& deliberation, input::Submit& submit) {
  if (!IsDecided(deliberation))
    return FailedPrecondition(deliberation.id(), " (", Word(deliberation.status()),
                              ") has no decision to implement");
  if (!deliberation.advised_task_id().empty())
    return FailedPrecondition(deliberation.id(),
                              " is advice on a task; decide that with `snodo authorize ",
                              deliberation.advised_task_id(), "`");
  ABSL_ASSIGN_OR_RETURN(submit.council, CastForChange(deliberation));
  submit.spec = deliberation.decision();
  submit.background = "A council decided on this task. Its problem was:\n" + deliberation.problem();
  for (const v1::Dissent& dissent : deliberation.dissent())
    absl::StrAppend(&submit.background, "\n\nAn objection remains, from ",
                    Head(DescribeDissent(dissent), limits::kKiB));
  submit.background = std::string(Head(submit.background, limits::kSpecBytes * 5 / 8));
  return absl::OkStatus();
}

}  // namespace snodo
