#include "worker/council/stage_text.h"

#include <absl/strings/match.h>

#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/deliberation.h"
#include "worker/prompts/prompts.h"

namespace snodo {
namespace {

// The member of a reply that holds its main text, and what that text is called.
std::string TextName(v1::CouncilStage stage) {
  switch (stage) {
    case v1::COUNCIL_STAGE_PLAN:
      return "proposal";
    case v1::COUNCIL_STAGE_REVIEW:
      return "review";
    case v1::COUNCIL_STAGE_RATIFY:
      return "comment";
    default:
      return "decision";
  }
}

// Each piece is a block of its own, so that no participant can write another's words, or an id.
std::string Quote(const v1::Statement& statement, const std::string& reader) {
  const bool ratifies = statement.stage() == v1::COUNCIL_STAGE_RATIFY;
  std::string text = absl::StrCat("\n## The ",
                                  !ratifies             ? TextName(statement.stage())
                                  : statement.accepts() ? "acceptance"
                                                        : "rejection",
                                  " of ", statement.participant(),
                                  statement.participant() == reader ? " (your own)" : "", "\n");
  if (statement.has_confidence())
    absl::StrAppend(&text, "Confidence: ", statement.confidence(), "\n");
  if (!statement.text().empty()) text += DataBlock(TextName(statement.stage()), statement.text());
  for (const v1::Objection& objection : statement.objections()) {
    absl::StrAppend(&text,
                    ratifies              ? "Reason "
                    : objection.blocker() ? "Blocker "
                                          : "Finding ",
                    objection.id(), ratifies ? "" : ", on the proposal of " + objection.about(),
                    ":\n", DataBlock("objection", objection.text()));
  }
  for (const v1::Rejoinder& rejoinder : statement.rejoinders()) {
    absl::StrAppend(&text, "On ", rejoinder.objection_id(),
                    rejoinder.resolved() ? ", said to be resolved" : ", left open", ":\n",
                    DataBlock("answer", rejoinder.text()));
  }
  return text;
}

std::string TextOf(const Json& object, std::string_view name) {
  return CleanText(ToUtf8(TextMember(object, name)));
}

absl::StatusOr<bool> Flag(const Json& object, std::string_view name) {
  if (!Member(object, name).is_boolean())
    return InvalidArgument("`", name, "` must be true or false");
  return Member(object, name).get<bool>();
}

absl::StatusOr<Json> ListOf(const Json& reply, std::string_view name, bool required) {
  const Json& list = Member(reply, name);
  if (list.is_array() || (list.is_null() && !required)) return list;
  return InvalidArgument("`", name, "` must be a list");
}

absl::Status ReadFindings(const v1::DeliberateWork& work, const Json& reply,
                          v1::Statement& statement) {
  ABSL_ASSIGN_OR_RETURN(const Json findings, ListOf(reply, "findings", /*required=*/true));
  for (const Json& finding : findings) {
    v1::Objection& objection = *statement.add_objections();
    for (const std::string& peer : work.peers()) {
      if (absl::EqualsIgnoreCase(peer, TextOf(finding, "about"))) objection.set_about(peer);
    }
    objection.set_text(TextOf(finding, "text"));
    ABSL_ASSIGN_OR_RETURN(const bool blocker, Flag(finding, "blocker"));
    objection.set_blocker(blocker);
  }
  return absl::OkStatus();
}

absl::Status ReadRatification(const Json& reply, v1::Statement& statement) {
  ABSL_ASSIGN_OR_RETURN(const bool accepts, Flag(reply, "accept"));
  statement.set_accepts(accepts);
  ABSL_ASSIGN_OR_RETURN(const Json reasons, ListOf(reply, "reasons", /*required=*/false));
  for (const Json& reason : reasons) {
    if (!reason.is_string()) return InvalidArgument("`reasons` must be a list of texts");
    statement.add_objections()->set_text(CleanText(ToUtf8(reason.get_ref<const std::string&>())));
  }
  return absl::OkStatus();
}

absl::Status ReadDecision(const Json& reply, v1::Statement& statement) {
  if (const Json& confidence = Member(reply, "confidence"); confidence.is_number())
    statement.set_confidence(confidence.get<double>());
  ABSL_ASSIGN_OR_RETURN(const Json answers, ListOf(reply, "answers", /*required=*/false));
  for (const Json& answer : answers) {
    v1::Rejoinder& rejoinder = *statement.add_rejoinders();
    rejoinder.set_objection_id(TextOf(answer, "id"));
    rejoinder.set_text(TextOf(answer, "text"));
    ABSL_ASSIGN_OR_RETURN(const bool resolved, Flag(answer, "resolved"));
    rejoinder.set_resolved(resolved);
  }
  return absl::OkStatus();
}

}  // namespace

std::string StageInstructions(v1::CouncilStage stage) {
  return absl::StrCat(Prompt("data"), "\n", Prompt("council_" + Word(stage)));
}

std::string StageRequest(const v1::DeliberateWork& work) {
  std::string request = "# The problem\n\n" + DataBlock("problem", work.problem());
  if (!work.background().empty())
    request += "\n# Background\n\n" + DataBlock("background", work.background());
  if (!work.earlier().empty()) request += "\n# What has been said\n";
  for (const v1::Statement& statement : work.earlier())
    request += Quote(statement, work.participant().name());
  return request;
}

absl::StatusOr<v1::Statement> ReadStatement(const v1::DeliberateWork& work, const Json& reply) {
  const v1::CouncilStage stage = work.stage();
  v1::Statement statement;
  statement.set_participant(work.participant().name());
  statement.set_stage(stage);
  statement.set_text(TextOf(reply, TextName(stage)));
  if (statement.text().empty() && stage != v1::COUNCIL_STAGE_RATIFY)
    return InvalidArgument("`", TextName(stage), "` must be a text");
  ABSL_RETURN_IF_ERROR(stage == v1::COUNCIL_STAGE_PLAN     ? absl::OkStatus()
                       : stage == v1::COUNCIL_STAGE_REVIEW ? ReadFindings(work, reply, statement)
                       : stage == v1::COUNCIL_STAGE_RATIFY ? ReadRatification(reply, statement)
                                                           : ReadDecision(reply, statement));
  ABSL_RETURN_IF_ERROR(CheckStatement(work, statement));
  return statement;
}

}  // namespace snodo
