// What waits for a person, with all that `snodo authorize` would show, and its two rulings.
#include "cli/dashboard/panels.h"
#include "cli/dashboard/rows.h"
#include "cli/flow/follow.h"
#include "common/task/task.h"

namespace snodo::dashboard {
namespace {

constexpr size_t kCommitDigits = 7;

std::string Askers(const v1::Task& task) {
  return absl::StrJoin(
      task.pending_decisions(), ", ", [](std::string* out, const v1::PendingDecision& question) {
        out->append(question.proposed_model().empty() ? question.validator_id() : "set_model");
      });
}

List PendingList(const Answer<TaskList>& pending) {
  List list{.title = "Pending",
            .if_empty = pending.Absence("No decisions are pending."),
            .has_more = pending->has_more};
  // Oldest first, so that a new one does not push the others about.
  for (const v1::Task& task : pending->tasks)
    list.rows.insert(
        list.rows.begin(),
        {task.id(),
         {{task.id()}, Age(task.update_time()), {Askers(task), Tone::kWarn}, TitleOf(task)}});
  return list;
}

Tone ToneInDiff(std::string_view line) {
  if (line.starts_with("diff ")) return Tone::kStrong;
  if (line.starts_with('+')) return Tone::kGood;
  if (line.starts_with('-')) return Tone::kBad;
  return line.starts_with("@@") ? Tone::kAccent : Tone::kPlain;
}

Text ReviewText(const Answer<TaskReview>& review) {
  Text text{.title = "Review",
            .subject = absl::StrCat(review->task.id(), " ", review->task.decision_etag()),
            .if_empty = review.Absence("")};
  for (const std::string* part :
       {&review->text.questions, &review->text.spec, &review->text.diff}) {
    if (part->empty()) continue;
    if (!text.lines.empty()) text.Add("");
    const size_t heading = text.lines.size();
    text.Add(*part);
    for (size_t i = heading; part == &review->text.diff && i < text.lines.size(); ++i)
      text.lines[i].tone = ToneInDiff(text.lines[i].text);
    text.lines[heading].tone = Tone::kStrong;
  }
  return text;
}

absl::StatusOr<std::string> Rule(const ConnectedProject& open,
                                 const std::shared_ptr<const TaskReview>& review, v1::Ruling ruling,
                                 const std::string& reason) {
  const v1::Task& shown = review->task;
  ABSL_RETURN_IF_ERROR(Decide(open, shown, ruling, reason).status());
  if (ruling == v1::RULING_REJECT) return "Rejected " + shown.id();
  if (shown.state() == v1::TASK_STATE_ESCALATED)
    ABSL_RETURN_IF_ERROR(Annotate(FollowInBackground(open, shown),
                                  "signed, but finish with `snodo task pull " + shown.id() + "`"));
  return "Approved " + shown.id();
}

}  // namespace

void ShowDecisions(Sources& sources, Page& page) {
  const Answer<TaskList> pending = sources.PendingTasks();
  page.AddBand(1);
  const auto chosen =
      std::ranges::find(pending->tasks, page.Add(PendingList(pending)).chosen(), &v1::Task::id);
  const Answer<TaskReview> review =
      chosen == pending->tasks.end() ? Answer<TaskReview>::None() : sources.ReviewOf(*chosen);
  page.AddBand(3);
  page.Add(ReviewText(review));

  // Only what is on the screen can be decided.
  const v1::Task& task = review->task;
  if (task.id().empty()) return;
  const std::string what = absl::StrCat(
      task.id(),
      review->text.diff.empty() ? ""
                                : " at " + CurrentChange(task).commit().substr(0, kCommitDigits),
      "? Reason: ");
  page.Offer({'a', "approve", "Approve " + what,
              std::bind_front(Rule, sources.open(), review.value, v1::RULING_PROCEED)});
  page.Offer({'x', "reject", "Reject " + what,
              std::bind_front(Rule, sources.open(), review.value, v1::RULING_REJECT)});
}

}  // namespace snodo::dashboard
