#include "common/task/question.h"

#include "common/protocol/words.h"

namespace snodo {

std::string DescribeQuestion(const v1::PendingDecision& question) {
  std::string text =
      question.proposed_model().empty()
          ? absl::StrCat(question.approvals_wanted() > 0 ? "" : "warn ", question.validator_id(),
                         ": ", question.finding())
          : absl::StrCat("set_model ", question.scope(), ": ", question.proposed_model());
  if (!question.proposal_reason().empty() || question.proposed_ruling() != v1::RULING_UNSPECIFIED) {
    absl::StrAppend(&text, "\nAn agent proposes ",
                    question.proposed_model().empty() ? Word(question.proposed_ruling()) : "this",
                    ": ", question.proposal_reason());
  }
  return text;
}

}  // namespace snodo
