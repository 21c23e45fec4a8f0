#include <absl/strings/str_format.h>
#include <absl/time/clock.h>

#include "cli/commands/commands.h"
#include "cli/flow/views.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/task.h"

namespace snodo {
namespace {

constexpr int kReportDays = 30;

struct Rate {
  Json ToJson() const { return of == 0 ? Json() : Json(static_cast<double>(count) / of); }
  std::string ToText() const {
    return of == 0 ? "no data"
                   : absl::StrFormat("%.0f%% (%d of %d)", 100.0 * count / of, count, of);
  }

  int count = 0;
  int of = 0;
};

struct TaskReport {
  void Add(const v1::Task& task) {
    if (task.mock() || task.has_inquiry()) return;
    ++outcomes[StatusWord(task)];
    for (const v1::Job& job : task.jobs()) usage.Add(job.usage());
    if (task.review_verdict() != v1::REVIEW_VERDICT_UNSPECIFIED) {
      ++reviews[Word(task.review_verdict())];
      ++accepted.of;
      accepted.count += task.review_verdict() == v1::REVIEW_VERDICT_ACCEPTED ? 1 : 0;
    }
    if (HasPassed(task) || StatusWord(task) == "blocker" || StatusWord(task) == "escalate") {
      ++blocked.of;
      blocked.count += StatusWord(task) == "blocker" ? 1 : 0;
    }
    for (const v1::Attempt& attempt : task.attempts()) {
      for (const v1::Verdict& failure : attempt.failures())
        ++objections[failure.validator_id()][Word(failure.severity())];
    }
  }

  std::map<std::string, int> outcomes;
  std::map<std::string, int> reviews;
  // By validator, then severity.
  std::map<std::string, std::map<std::string, int>> objections;
  Rate accepted;
  Rate blocked;
  UsageTotals usage;
};

std::string Counts(const std::map<std::string, int>& counts) {
  std::string text;
  for (const auto& [name, count] : counts)
    absl::StrAppend(&text, text.empty() ? "" : ", ", count, " ", name);
  return text.empty() ? "none" : text;
}

Outcome ShowReport(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  const int days = args.Number("--days", kReportDays);
  v1::ListTasksRequest request;
  request.set_page_size(INT32_MAX);
  *request.mutable_updated_after() =
      ToProto(std::max(absl::Now() - absl::Hours(24) * days, absl::UnixEpoch()));
  TaskReport report;
  ABSL_RETURN_IF_ERROR(ForEachTask(open, request, [&](const v1::Task& task) {
    report.Add(task);
    return true;
  }));
  std::string text = absl::StrCat(
      "The last ", Count(days, "day"),
      ", without dry runs or validations\nTasks:     ", Counts(report.outcomes),
      "\nBlocked:   ", report.blocked.ToText(), "\nReviews:   ", Counts(report.reviews),
      "\nAccepted:  ", report.accepted.ToText(), "\nTokens:    ", report.usage.Tokens(),
      "\nCost:      ", report.usage.Cost());
  for (const auto& [validator, counts] : report.objections)
    absl::StrAppend(&text, "\nObjections from ", validator, ": ", Counts(counts));
  return args.Show({{"days", days},
                    {"outcomes", report.outcomes},
                    {"block_rate", report.blocked.ToJson()},
                    {"reviews", report.reviews},
                    {"acceptance_rate", report.accepted.ToJson()},
                    {"objections", report.objections},
                    {"usage", report.usage.ToJson()}},
                   text);
}

}  // namespace

Command TaskReportCommand() {
  return {"report",
          "Sum up recent tasks: outcomes, acceptance, blocks and use",
          {{"--days", kNumber, "How far back (default 30)"}},
          ShowReport};
}

}  // namespace snodo
