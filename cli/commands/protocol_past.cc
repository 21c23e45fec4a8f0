// The commands that read a project's history: `protocol signals` and `protocol replay`.
#include "cli/commands/commands.h"
#include "cli/flow/usage.h"
#include "cli/flow/views.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

constexpr int kTurnsShown = 50;

Option DaysOption() { return {"--days", kNumber, "Only the last N days (default all)"}; }

// Makes a call that streams its progress, and returns its report.
template <typename Report, typename Method, typename Request>
absl::StatusOr<Report> FetchReport(const ConnectedProject& open, const Args& args, Method method,
                                   Request request) {
  request.set_project_id(open.project.id);
  request.set_days(args.Number("--days", 0));
  Report report;
  ABSL_RETURN_IF_ERROR(open.client.Retry([&] {
    return open.client.Read(method, request, [&](const auto& response) {
      const v1::ReadingProgress& progress = response.progress();
      if (response.has_progress()) {
        PrintError(absl::StrCat("Read ", progress.done(),
                                progress.total() > 0 ? absl::StrCat(" of ", progress.total()) : "",
                                " ", progress.unit()));
      }
      if (response.has_report()) report = response.report();
      return absl::OkStatus();
    });
  }));
  return report;
}

std::string When(const std::string& timestamp) {
  absl::Time time;
  return absl::ParseTime(absl::RFC3339_full, timestamp, &time, nullptr) ? LocalTime(time)
                                                                        : timestamp;
}

Json Fraction(int64_t part, int64_t whole) {
  return whole == 0 ? Json() : Json(static_cast<double>(part) / static_cast<double>(whole));
}

std::string Share(int64_t part, int64_t whole) {
  return whole == 0 ? "-"
                    : absl::StrFormat("%d of %d (%.0f%%)", part, whole,
                                      100 * Fraction(part, whole).get<double>());
}

int64_t VerdictCount(const v1::ValidatorRecord& record) {
  return record.passes() + record.warns() + record.blockers();
}

std::string CostOf(const v1::ValidatorRecord& record) {
  v1::Usage usage;
  usage.set_calls(record.model_calls());
  usage.set_priced_calls(record.model_calls() - record.unpriced_calls());
  usage.set_cost(record.cost());
  return usage.calls() == 0 ? "-" : DescribeCost(usage);
}

Json ValidatorJson(const v1::ValidatorRecord& record) {
  const int64_t priced = record.model_calls() - record.unpriced_calls();
  return {{"validator_id", record.validator_id()},
          {"verdicts", VerdictCount(record)},
          {"passes", record.passes()},
          {"warns", record.warns()},
          {"blockers", record.blockers()},
          {"capped", record.capped()},
          {"errors", record.errors()},
          {"block_rate", Fraction(record.blockers(), VerdictCount(record))},
          {"rulings", record.rulings()},
          {"overruled", record.overruled()},
          {"overrule_rate", Fraction(record.overruled(), record.rulings())},
          {"model_calls", record.model_calls()},
          {"tokens", record.tokens() > 0 ? Json(record.tokens()) : Json()},
          {"cost", priced > 0 && record.unpriced_calls() == 0 ? Json(record.cost()) : Json()},
          {"known_cost", priced > 0 ? Json(record.cost()) : Json()},
          {"unpriced_calls", record.unpriced_calls()}};
}

Json SignalJson(const v1::Signal& signal) {
  const auto evidence_json = [](const v1::Evidence& evidence) {
    return Json{{"sequence", evidence.sequence()},
                {"timestamp", evidence.timestamp()},
                {"event_type", evidence.event_type()},
                {"task_id", evidence.task_id()},
                {"detail", evidence.detail()}};
  };
  return {{"kind", Word(signal.kind())},
          {"subject", signal.subject()},
          {"finding", signal.finding()},
          {"proposal", signal.proposal()},
          {"occurrences", signal.occurrences()},
          {"evidence", JsonArray(signal.evidence(), evidence_json)}};
}

std::string Describe(const v1::SignalReport& report) {
  std::string text = absl::StrCat(Count(report.signals_size() + report.omitted_signals(), "signal"),
                                  " in ", Count(report.events(), "event"), ".\n\n");
  for (const v1::Signal& signal : report.signals()) {
    absl::StrAppend(&text, Word(signal.kind()), ": ", signal.subject(), "\n  Seen ",
                    Count(signal.occurrences(), "time"), ": ", signal.finding(), "\n  ",
                    signal.proposal(), "\n");
    for (const v1::Evidence& evidence : signal.evidence()) {
      absl::StrAppend(&text, "    event ", evidence.sequence(), "  ", When(evidence.timestamp()),
                      "  ", evidence.task_id(), "  ", evidence.detail(), "\n");
    }
    text += "\n";
  }
  if (report.omitted_signals() > 0)
    absl::StrAppend(&text, "The oldest ", report.omitted_signals(), " are left out.\n\n");
  std::vector<std::vector<std::string>> rows = {
      {"VALIDATOR", "BLOCKED", "WARNED", "CAPPED", "ERRORS", "OVERRULED", "COST"}};
  for (const v1::ValidatorRecord& record : report.validators()) {
    rows.push_back({record.validator_id(), Share(record.blockers(), VerdictCount(record)),
                    absl::StrCat(record.warns()), absl::StrCat(record.capped()),
                    absl::StrCat(record.errors()), Share(record.overruled(), record.rulings()),
                    CostOf(record)});
  }
  return text + Table(rows, "");
}

Outcome Signals(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const v1::SignalReport report,
                        FetchReport<v1::SignalReport>(open, args, &InsightStub::FindSignals,
                                                      v1::FindSignalsRequest()));
  return args.Show({{"events", report.events()},
                    {"signals", JsonArray(report.signals(), SignalJson)},
                    {"omitted_signals", report.omitted_signals()},
                    {"validators", JsonArray(report.validators(), ValidatorJson)}},
                   Describe(report));
}

Json TurnJson(const v1::Turn& turn) {
  return {{"task_id", turn.task_id()},
          {"timestamp", turn.timestamp()},
          {"sequence", turn.has_sequence() ? Json(turn.sequence()) : Json()},
          {"gate", turn.gate()},
          {"commit", TextOrNull(turn.commit())},
          {"was", Word(turn.was())},
          {"would_be", Word(turn.would_be())},
          {"reason", turn.reason()},
          {"unasked", JsonArray(turn.unasked())}};
}

std::string Describe(const v1::ReplayReport& report) {
  const int64_t turned = report.looser() + report.stricter();
  std::string text = absl::StrCat(
      "Replayed ", Count(report.rounds(), "round"), " and ", Count(report.changes(), "change"),
      ": ", report.looser(), " would have gone further, and ", report.stricter(), " less far.\n");
  for (const v1::Turn& turn : report.turns()) {
    absl::StrAppend(&text, "\n", turn.task_id(), "  ", When(turn.timestamp()), "  ", turn.gate(),
                    ": ", Word(turn.was()), " -> ", Word(turn.would_be()), "\n  ", turn.reason(),
                    "\n");
    if (!turn.unasked().empty() && turn.would_be() != v1::TALLY_ACTION_HALT)
      absl::StrAppend(&text, "  supposing a pass from ", ListPaths(turn.unasked()), "\n");
  }
  if (turned > report.turns_size())
    absl::StrAppend(&text, "\n", turned - report.turns_size(),
                    " older ones are left out; see --limit.\n");
  for (const v1::ReplayReport::Gap& gap : report.gaps())
    absl::StrAppend(&text, "\nNot replayed: ", Count(gap.count(), "decision"), ", as ",
                    gap.reason(), ".\n");
  if (!report.unknown_validators().empty()) {
    absl::StrAppend(&text, "\nNew or changed, so that only a run can tell what they would say: ",
                    ListPaths(report.unknown_validators()), "\n");
  }
  return text;
}

Outcome ShowReplay(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ProtocolFile file, ProtocolFile::Load(args.Text("PATH")));
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  v1::ReplayProtocolRequest request;
  request.set_source(file.source);
  request.set_limit(args.Number("--limit", kTurnsShown));
  ABSL_ASSIGN_OR_RETURN(
      const v1::ReplayReport report,
      FetchReport<v1::ReplayReport>(open, args, &InsightStub::ReplayProtocol, request));
  const auto gap_json = [](const v1::ReplayReport::Gap& gap) {
    return Json{{"reason", gap.reason()}, {"count", gap.count()}};
  };
  return args.Show({{"rounds", report.rounds()},
                    {"changes", report.changes()},
                    {"looser", report.looser()},
                    {"stricter", report.stricter()},
                    {"turns", JsonArray(report.turns(), TurnJson)},
                    {"not_replayed", JsonArray(report.gaps(), gap_json)},
                    {"unknown_validators", JsonArray(report.unknown_validators())}},
                   Describe(report));
}

}  // namespace

Command ProtocolSignalsCommand() {
  return {"signals",
          "Report where the history suggests that the rules need changing",
          {DaysOption()},
          Signals};
}

Command ProtocolReplayCommand() {
  return {
      "replay",
      "List the past decisions that another protocol would have turned. Calls no model",
      {{"PATH", kRequired, "The protocol to try; it is not adopted"}, DaysOption(), LimitOption()},
      ShowReplay};
}

}  // namespace snodo
