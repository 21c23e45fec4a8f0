#include "cli/flow/council_views.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "cli/flow/views.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/deliberation.h"

namespace snodo {
namespace {

constexpr size_t kPositionBytes = 160;

template <typename Counts>
v1::Usage UsageWhere(const v1::Deliberation& deliberation, Counts counts) {
  google::protobuf::RepeatedPtrField<v1::Usage> entries;
  for (const v1::StageUsage& entry : deliberation.usage()) {
    if (counts(entry)) *entries.Add() = entry.usage();
  }
  UsageTotals totals;
  totals.Add(entries);
  return totals.Sum();
}

bool IsOfPlan(const v1::StageUsage& entry) { return entry.stage() == v1::COUNCIL_STAGE_PLAN; }
bool IsOfAny(const v1::StageUsage&) { return true; }

std::string FirstPosition(const v1::Deliberation& deliberation, const std::string& name) {
  for (const v1::Statement* statement : StatementsOf(deliberation, v1::COUNCIL_STAGE_PLAN)) {
    if (statement->participant() == name) return statement->text();
  }
  return "";
}

std::vector<std::string> RejectedBy(const v1::Deliberation& deliberation) {
  std::vector<std::string> names;
  for (const v1::Statement* statement : StatementsOf(deliberation, v1::COUNCIL_STAGE_RATIFY)) {
    if (!statement->accepts()) names.push_back(statement->participant());
  }
  return names;
}

Json ObjectionJson(const v1::Objection& objection) {
  return {{"id", objection.id()},
          {"about", TextOrNull(objection.about())},
          {"text", objection.text()},
          {"blocker", objection.blocker()}};
}

std::string HowItWasReached(const v1::Deliberation& deliberation) {
  if (deliberation.status() == v1::DELIBERATION_STATUS_RECONCILED)
    return "reconciled, after a rejection by " + absl::StrJoin(RejectedBy(deliberation), ", ");
  return deliberation.stage() == v1::COUNCIL_STAGE_RATIFY ? "consensus, ratified by all"
                                                          : "consensus";
}

bool HasAdvice(const v1::Task& task) {
  return task.has_advice() && task.advice().decision_etag() == task.decision_etag();
}

std::string DescribeSpending(const v1::Usage& usage) {
  return absl::StrCat(Count(usage.calls(), "call"), "; tokens: ", DescribeTokens(usage),
                      "; cost: ", DescribeCost(usage));
}

}  // namespace

Json DeliberationSummaryJson(const v1::Deliberation& deliberation) {
  return {{"id", deliberation.id()},
          {"status", Word(deliberation.status())},
          {"stage", Word(deliberation.stage())},
          {"problem", deliberation.problem()},
          {"confidence", IsDecided(deliberation) ? Json(deliberation.confidence()) : Json()},
          {"participants", NamesOf(deliberation)},
          {"initiator", TextOrNull(deliberation.initiator())},
          {"synthesizer", deliberation.synthesizer()},
          {"submitter", deliberation.submitter()},
          {"commit", TextOrNull(deliberation.commit())},
          {"task_id", TextOrNull(deliberation.task_id())},
          {"advised_task_id", TextOrNull(deliberation.advised_task_id())},
          {"created_at", TimeJson(deliberation.create_time())},
          {"ended_at", TimeJson(deliberation.end_time())}};
}

Json StatementJson(const v1::Statement& statement) {
  Json json = {{"stage", Word(statement.stage())},
               {"participant", statement.participant()},
               {"text", TextOrNull(statement.text())},
               {"error", TextOrNull(statement.error())},
               {"objections", JsonArray(statement.objections(), ObjectionJson)},
               {"answers", JsonArray(statement.rejoinders(), [](const v1::Rejoinder& rejoinder) {
                  return Json{{"id", rejoinder.objection_id()},
                              {"text", rejoinder.text()},
                              {"resolved", rejoinder.resolved()}};
                })}};
  if (statement.has_confidence()) json["confidence"] = statement.confidence();
  if (statement.stage() == v1::COUNCIL_STAGE_RATIFY && statement.error().empty())
    json["accept"] = statement.accepts();
  for (const v1::Exchange& exchange : statement.exchanges())
    json["exchanges"].push_back({{"prompt", exchange.prompt()}, {"reply", exchange.reply()}});
  return json;
}

Json DeliberationJson(const v1::Deliberation& deliberation) {
  Json json = DeliberationSummaryJson(deliberation);
  json["decision"] = TextOrNull(deliberation.decision());
  json["rejected_by"] = RejectedBy(deliberation);
  json["dissent"] = JsonArray(deliberation.dissent(), [](const v1::Dissent& dissent) {
    Json entry = ObjectionJson(dissent.objection());
    entry.update(
        {{"participant", dissent.participant()}, {"answer", TextOrNull(dissent.answer())}});
    return entry;
  });
  json["positions"] = JsonArray(deliberation.seats(), [&](const v1::Seat& seat) {
    return Json{{"participant", seat.name()},
                {"adapter", Word(seat.adapter())},
                {"runs_on", TextOrNull(seat.runs_on())},
                {"first_position", TextOrNull(FirstPosition(deliberation, seat.name()))},
                {"usage", UsageJson(UsageWhere(deliberation, [&](const v1::StageUsage& entry) {
                   return entry.participant() == seat.name();
                 }))}};
  });
  json["statements"] = JsonArray(deliberation.statements(), StatementJson);
  json["usage"] = UsageJson(UsageWhere(deliberation, IsOfAny));
  json["discussion_usage"] = UsageJson(UsageWhere(deliberation, std::not_fn(IsOfPlan)));
  json["failure"] = TextOrNull(deliberation.error());
  return json;
}

std::string DescribeSeats(const v1::Deliberation& deliberation) {
  return absl::StrCat("Deliberation ", deliberation.id(), ": ",
                      absl::StrJoin(deliberation.seats(), ", ",
                                    [](std::string* out, const v1::Seat& seat) {
                                      absl::StrAppend(
                                          out, seat.name(), " (",
                                          seat.runs_on().empty() ? "HTTP" : seat.runs_on(), ")");
                                    }),
                      ". The synthesizer is ", deliberation.synthesizer(), ".");
}

std::string DescribeStatement(const v1::Statement& statement) {
  const bool ratifies = statement.stage() == v1::COUNCIL_STAGE_RATIFY;
  std::string text = absl::StrCat("[", Word(statement.stage()), "] ", statement.participant());
  // What participants wrote is indented, so that none of it can pass for a heading.
  const auto add = [&](const auto&... parts) {
    absl::StrAppend(&text, "\n  ", Hang(absl::StrCat(parts...), 4));
  };
  if (!statement.error().empty())
    return absl::StrCat(text, " failed\n  ", Hang(statement.error(), 2));
  if (ratifies) text += statement.accepts() ? " accepts" : " rejects";
  if (statement.has_confidence())
    absl::StrAppendFormat(&text, ", with confidence %.2f", statement.confidence());
  if (!statement.text().empty()) absl::StrAppend(&text, "\n  ", Hang(statement.text(), 2));
  for (const v1::Objection& objection : statement.objections()) {
    add("- ", objection.id(),
        ratifies
            ? ""
            : absl::StrCat(objection.blocker() ? ", a blocker" : "", ", on ", objection.about()),
        ": ", objection.text());
  }
  for (const v1::Rejoinder& rejoinder : statement.rejoinders())
    add("- ", rejoinder.objection_id(),
        rejoinder.resolved() ? ", resolved: " : ", left open: ", rejoinder.text());
  return text;
}

std::string DescribeResult(const v1::Deliberation& deliberation) {
  std::string text;
  if (IsDecided(deliberation)) {
    text = "First positions";
    for (const v1::Seat& seat : deliberation.seats())
      absl::StrAppend(&text, "\n  ", seat.name(), ": ",
                      FirstLine(FirstPosition(deliberation, seat.name()), kPositionBytes));
    absl::StrAppendFormat(&text, "\n\nDecision (%s; confidence %.2f)\n  %s",
                          HowItWasReached(deliberation), deliberation.confidence(),
                          Hang(deliberation.decision(), 2));
    if (!deliberation.dissent().empty()) text += "\n\nDissent";
    for (const v1::Dissent& dissent : deliberation.dissent())
      absl::StrAppend(&text, "\n  ", Hang(DescribeDissent(dissent), 4));
  } else if (deliberation.has_end_time()) {
    text = absl::StrCat("No decision: ", Hang(deliberation.error(), 2),
                        "\nGo on from there with: snodo council resume ", deliberation.id());
  } else {
    text = absl::StrCat("Still at its `", Word(deliberation.stage()), "` stage");
  }
  absl::StrAppend(
      &text, "\n\nIn all:         ", DescribeSpending(UsageWhere(deliberation, IsOfAny)),
      "\nThe discussion: ", DescribeSpending(UsageWhere(deliberation, std::not_fn(IsOfPlan))));
  if (!deliberation.task_id().empty())
    absl::StrAppend(&text, "\nImplemented by ", deliberation.task_id());
  return text;
}

absl::StatusOr<v1::Deliberation> ShowLive(const ConnectedProject& open,
                                          const v1::Deliberation& started, bool aside) {
  const auto print = aside ? PrintError : Print;
  const bool redraws = !aside && CanRedraw();
  int shown = started.statements_size();
  absl::StatusOr<v1::Deliberation> ended =
      WatchDeliberation(open, started.id(), [&](const v1::Deliberation& now) {
        if (redraws) ShowStanding({});
        for (; shown < now.statements_size(); ++shown) {
          const v1::Statement& statement = now.statements(shown);
          print("", v1::SEVERITY_UNSPECIFIED);
          print(DescribeStatement(statement),
                statement.error().empty() ? v1::SEVERITY_UNSPECIFIED : v1::SEVERITY_BLOCKER);
        }
        std::set<std::string> busy;
        for (const auto& [step, name] : now.open_steps()) busy.insert(name);
        if (redraws && !busy.empty())
          ShowStanding({"", absl::StrCat("[", Word(now.stage()), "] waiting for ",
                                         absl::StrJoin(busy, ", "))});
      });
  if (redraws) ShowStanding({});
  if (absl::IsCancelled(ended.status()))
    PrintError(absl::StrCat("\nThe deliberation goes on.\nFollow it: snodo council show ",
                            started.id(), " --watch\nCancel it: snodo council cancel ",
                            started.id()));
  return ended;
}

std::string DescribeAdvice(const v1::Task& task) {
  const v1::Advice& advice = task.advice();
  if (!HasAdvice(task)) return "";
  std::string text =
      absl::StrFormat("The council advises (%s; confidence %.2f; %s)\n  %s", advice.status(),
                      advice.confidence(), advice.deliberation_id(), Hang(advice.decision(), 2));
  for (const std::string& dissent : advice.dissent())
    absl::StrAppend(&text, "\n  Dissent of ", Hang(dissent, 4));
  return text;
}

Json AdviceJson(const v1::Task& task) {
  if (!HasAdvice(task)) return nullptr;
  const v1::Advice& advice = task.advice();
  return {{"deliberation_id", advice.deliberation_id()},
          {"status", advice.status()},
          {"decision", advice.decision()},
          {"confidence", advice.confidence()},
          {"dissent", JsonArray(advice.dissent())}};
}

}  // namespace snodo
