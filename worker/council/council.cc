#include "worker/council/council.h"

#include "common/base/text.h"
#include "common/protocol/words.h"
#include "worker/council/speaker.h"
#include "worker/council/stage_text.h"
#include "worker/judges/answers.h"
#include "worker/judges/judge.h"
#include "worker/judges/judge_prompt.h"
#include "worker/prompts/prompts.h"

namespace snodo {

absl::StatusOr<v1::Statement> Deliberate(const v1::DeliberateWork& work, Repository& repository,
                                         Workspaces& workspaces, StepContext& context) {
  if (Word(work.stage()).empty())
    return InvalidArgument("this worker does not know that stage; upgrade it");
  Speaker speaker(
      {work.participant(), work.peers(), Word(work.stage()), work.commit(), work.workspace()},
      repository, workspaces, context);
  v1::Statement statement;
  absl::Status consulted =
      speaker.Consult(StageInstructions(work.stage()), StageRequest(work),
                      [&](const std::string&, const Json& reply) -> absl::Status {
                        ABSL_ASSIGN_OR_RETURN(statement, ReadStatement(work, reply));
                        return absl::OkStatus();
                      });
  if (!consulted.ok() && ToFault(consulted).kind() != v1::FAULT_KIND_MODEL) return consulted;
  statement.set_error(ToUtf8(consulted.message()));
  *statement.mutable_exchanges() = speaker.exchanges();
  return statement;
}

absl::StatusOr<v1::Verdict> ReviewChange(const v1::JudgeWork& work, Repository& repository,
                                         Workspaces& workspaces, StepContext& context) {
  // A coder obeys the instruction files and hooks in its folder, which the change could have
  // written.
  const bool on_base = work.reviewer().has_coder();
  Speaker speaker({work.reviewer(), work.peers(), work.validator().type(),
                   on_base ? work.base_commit() : work.commit(), work.workspace()},
                  repository, workspaces, context);
  const std::string instructions =
      absl::StrCat(JudgeInstructions(work), "\n", Prompt("council_change"),
                   on_base ? "\nYour folder holds the project as it was before the change.\n" : "");
  return JudgeChange(
      work, work.reviewer().model(), repository, context,
      [&](const std::string& request) -> absl::StatusOr<v1::Verdict> {
        v1::Verdict verdict;
        ABSL_RETURN_IF_ERROR(speaker.Consult(
            instructions, request, [&](const std::string& reply, const Json&) -> absl::Status {
              ABSL_ASSIGN_OR_RETURN(verdict, ReadVerdictReply(reply));
              return absl::OkStatus();
            }));
        return verdict;
      });
}

}  // namespace snodo
