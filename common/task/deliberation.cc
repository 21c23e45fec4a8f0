#include "common/task/deliberation.h"

#include <absl/strings/str_join.h>

#include <set>

#include "common/base/text.h"

namespace snodo {
namespace {

constexpr int kMaxObjections = 50;

// The ids of the objections in those of the earlier statements that belong to `stage`.
std::set<std::string> ObjectionsIn(const v1::DeliberateWork& work, v1::CouncilStage stage) {
  std::set<std::string> ids;
  for (const v1::Statement& statement : work.earlier()) {
    for (const v1::Objection& objection : statement.objections()) {
      if (statement.stage() == stage) ids.insert(objection.id());
    }
  }
  return ids;
}

absl::Status CheckRejoinders(const v1::DeliberateWork& work, const v1::Statement& statement) {
  std::set<std::string> unanswered = ObjectionsIn(work, v1::COUNCIL_STAGE_RATIFY);
  std::set<std::string> open = ObjectionsIn(work, v1::COUNCIL_STAGE_REVIEW);
  open.insert(unanswered.begin(), unanswered.end());
  for (const v1::Rejoinder& rejoinder : statement.rejoinders()) {
    const std::string id = FirstLine(rejoinder.objection_id(), 60);
    if (open.erase(id) == 0)
      return InvalidArgument("`", id, "` is no objection's id, or is answered twice");
    if (rejoinder.text().empty()) return InvalidArgument("the answer to `", id, "` is empty");
    unanswered.erase(id);
  }
  if (unanswered.empty()) return absl::OkStatus();
  return InvalidArgument("these reasons have no answer: ", absl::StrJoin(unanswered, ", "));
}

absl::Status CheckObjections(const v1::DeliberateWork& work, const v1::Statement& statement) {
  if (statement.objections_size() > kMaxObjections)
    return InvalidArgument("give at most ", kMaxObjections, " findings or reasons");
  for (const v1::Objection& objection : statement.objections()) {
    if (objection.text().empty()) return InvalidArgument("a finding or reason is empty");
    if (work.stage() == v1::COUNCIL_STAGE_REVIEW &&
        !std::ranges::contains(work.peers(), objection.about()))
      return InvalidArgument("a finding's `about` must be one of ",
                             absl::StrJoin(work.peers(), ", "));
  }
  return absl::OkStatus();
}

size_t TextBytes(const v1::Statement& statement) {
  size_t bytes = statement.text().size();
  for (const v1::Objection& objection : statement.objections()) bytes += objection.text().size();
  for (const v1::Rejoinder& rejoinder : statement.rejoinders()) bytes += rejoinder.text().size();
  return bytes;
}

}  // namespace

v1::Adapter AdapterOf(const v1::Participant& participant) {
  if (!participant.url().empty()) return v1::ADAPTER_HTTP;
  if (participant.has_coder()) return v1::ADAPTER_CODER;
  return participant.model().endpoints().empty() ? v1::ADAPTER_UNSPECIFIED : v1::ADAPTER_MODEL;
}

std::vector<std::string> NamesOf(const v1::Deliberation& deliberation) {
  std::vector<std::string> names;
  for (const v1::Seat& seat : deliberation.seats()) names.push_back(seat.name());
  return names;
}

bool IsDecided(const v1::Deliberation& deliberation) {
  return deliberation.status() == v1::DELIBERATION_STATUS_CONSENSUS ||
         deliberation.status() == v1::DELIBERATION_STATUS_RECONCILED;
}

std::vector<const v1::Statement*> StatementsOf(const v1::Deliberation& deliberation,
                                               v1::CouncilStage stage) {
  std::vector<const v1::Statement*> found;
  for (const v1::Statement& statement : deliberation.statements()) {
    if (statement.stage() == stage && statement.error().empty()) found.push_back(&statement);
  }
  std::ranges::sort(found, {}, &v1::Statement::participant);
  return found;
}

absl::Status CheckStatement(const v1::DeliberateWork& work, const v1::Statement& statement) {
  if (statement.participant() != work.participant().name() || statement.stage() != work.stage())
    return InvalidArgument("it is another participant's statement, or another stage's");
  if (TextBytes(statement) > kStatementBytes)
    return InvalidArgument("it is over the limit of ", kStatementBytes, " bytes");
  const bool objects =
      work.stage() == v1::COUNCIL_STAGE_REVIEW || work.stage() == v1::COUNCIL_STAGE_RATIFY;
  const bool decides =
      work.stage() == v1::COUNCIL_STAGE_SYNTHESIZE || work.stage() == v1::COUNCIL_STAGE_RECONCILE;
  if ((!objects && !statement.objections().empty()) ||
      (!decides && !statement.rejoinders().empty()))
    return InvalidArgument("it holds what belongs to another stage");
  ABSL_RETURN_IF_ERROR(CheckObjections(work, statement));
  if (work.stage() == v1::COUNCIL_STAGE_RATIFY) {
    if (statement.accepts() == statement.objections().empty()) return absl::OkStatus();
    return InvalidArgument("a rejection has reasons, and an acceptance has none");
  }
  if (statement.text().empty()) return InvalidArgument("its text is missing");
  if (!decides) return absl::OkStatus();
  if (!statement.has_confidence() || !(statement.confidence() >= 0 && statement.confidence() <= 1))
    return InvalidArgument("`confidence` must be a number from 0 to 1");
  return CheckRejoinders(work, statement);
}

absl::StatusOr<v1::CouncilLink> CastForChange(const v1::Deliberation& deliberation) {
  std::vector<v1::Seat> seats(deliberation.seats().begin(), deliberation.seats().end());
  std::ranges::rotate(seats, std::ranges::find(seats, deliberation.synthesizer(), &v1::Seat::name));
  const auto implementer = std::ranges::find_if(
      seats, [](const v1::Seat& seat) { return seat.adapter() != v1::ADAPTER_HTTP; });
  if (implementer == seats.end())
    return FailedPrecondition(
        "no participant can write code, since all are HTTP endpoints; add a model or a coder");
  v1::CouncilLink link;
  link.set_deliberation_id(deliberation.id());
  link.set_implementer(implementer->name());
  for (const v1::Seat& seat : deliberation.seats()) {
    if (seat.name() != link.implementer()) link.add_reviewers(seat.name());
  }
  return link;
}

std::string DescribeDissent(const v1::Dissent& dissent) {
  return absl::StrCat(dissent.participant(), ": ", dissent.objection().text(),
                      dissent.answer().empty() ? "" : "\nAnswer: ", dissent.answer());
}

}  // namespace snodo
