#include "controller/notify/notices.h"

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/config/notifications.h"
#include "common/task/question.h"
#include "common/task/task.h"

namespace snodo {
namespace {

bool IsInJob(const v1::Task& task) {
  return !task.jobs().empty() && !task.jobs().rbegin()->has_end_time();
}

v1::Notice About(const v1::Task& task, const v1::Notifications& wanted, std::string_view event,
                 std::string_view what, std::string_view command) {
  const v1::Job& job = *task.jobs().rbegin();
  v1::Notice notice;
  notice.set_id(HashFields({task.id(), absl::StrCat(task.revision()), event}).substr(0, 24));
  notice.set_event(event);
  *notice.mutable_time() = task.update_time();
  notice.set_task_id(task.id());
  notice.set_job_id(job.id());
  notice.set_status(StatusWord(task));
  notice.set_headline(absl::StrCat(task.id(), task.mock() ? " (mock) " : " ", what));
  notice.set_command(absl::StrCat("snodo ", command, " ", task.id()));
  if (!wanted.console_url().empty())
    notice.set_link(absl::StrCat(wanted.console_url(), "/#/tasks/", task.id()));
  notice.set_project_id(task.project_id());
  notice.set_title(job.title());
  return notice;
}

v1::Notice QuestionNotice(const v1::Task& task, const v1::Notifications& wanted) {
  v1::Notice notice = About(task, wanted, kAuthorizationNeeded, "needs a decision", "authorize");
  const v1::PendingDecision& question = *task.pending_decisions().rbegin();
  notice.set_detail(absl::StrCat(task.pending_decisions_size() > 1
                                     ? absl::StrCat("(1 of ", task.pending_decisions_size(), ") ")
                                     : "",
                                 DescribeQuestion(question)));
  return notice;
}

}  // namespace

TaskNews::TaskNews(const v1::Task& before, const v1::Task& task)
    : job_began(!IsInJob(before) && IsInJob(task)),
      job_ended(!IsInJob(task) && (IsInJob(before) || task.jobs_size() > before.jobs_size())),
      asks(task.pending_decisions_size() > before.pending_decisions_size() ||
           (job_ended && task.state() == v1::TASK_STATE_ESCALATED)) {}

std::optional<v1::Notice> NoticeOf(const v1::Task& task, const TaskNews& news,
                                   const v1::Notifications& wanted) {
  const auto wants = [&](std::string_view event) {
    return std::ranges::contains(wanted.events(), event);
  };
  if (news.asks && wants(kAuthorizationNeeded)) return QuestionNotice(task, wanted);
  // Whoever asked an inquiry is waiting for it. A plan's work is announced when it is delivered.
  if (!news.job_ended || task.has_inquiry() || (task.plan().integrates() && HasPassed(task)))
    return std::nullopt;
  const bool halted = task.has_halt() && wants(kTaskHalted);
  if (!halted && !wants(kJobFinished)) return std::nullopt;
  v1::Notice notice = About(task, wanted, halted ? kTaskHalted : kJobFinished,
                            (task.has_halt() ? "halted: " : "ended: ") + StatusWord(task),
                            task.pending_decisions().empty() ? "task show" : "authorize");
  notice.set_detail(task.has_halt() ? task.halt().reason() : task.delivery_problem());
  return notice;
}

std::optional<v1::Notice> SilenceNotice(const v1::Task& task, const v1::Notifications& wanted) {
  if (!std::ranges::contains(wanted.events(), kJobSilent)) return std::nullopt;
  return About(
      task, wanted, kJobSilent,
      "has been silent for " + absl::FormatDuration(absl::Seconds(wanted.silence_seconds())),
      "logs --watch");
}

}  // namespace snodo
