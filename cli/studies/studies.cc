#include "cli/studies/studies.h"

#include "common/base/text.h"
#include "common/protocol/quorum.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

constexpr int kMaxValidators = 25;
constexpr int kMaxTrials = 1'000'000;
constexpr int kSteps = 20;

// Of a pipeline: the chance that a stage brings in a defect, and that a caught one is not mended.
constexpr double kDefect = 0.1;
constexpr double kFixFails = 0.1;
// What each study of a pipeline holds fixed while the other varies.
constexpr int kStages = 5;
constexpr double kPropagation = 0.15;

std::string DescribePanel(const StudyRequest& request) {
  const Panel& panel = request.panel;
  std::string text = Count(panel.validators, "validator");
  if (request.name != "accuracy") absl::StrAppend(&text, ", accuracy ", panel.accuracy);
  if (request.name != "correlation") absl::StrAppend(&text, ", correlation ", panel.correlation);
  if (request.name != "dishonest") absl::StrAppend(&text, ", ", panel.dishonest, " dishonest");
  return text;
}

// Returns the varied value.
double Vary(const std::string& name, int step, Panel& panel) {
  if (name == "dishonest") return panel.dishonest = step;
  if (name == "accuracy") return panel.accuracy = (kSteps + step) / (2.0 * kSteps);
  return panel.correlation = static_cast<double>(step) / kSteps;
}

Study StudyPanel(const StudyRequest& request) {
  struct Point {
    Panel panel;
    double x = 0;
    Splits good;
    Splits bad;
  };
  // Every policy is given the same votes, so that the differences between them are not noise.
  std::mt19937_64 random(request.seed);
  std::vector<Point> points(1 + (request.name == "dishonest" ? request.panel.validators : kSteps));
  for (int step = 0; Point& point : points) {
    point.panel = request.panel;
    point.x = Vary(request.name, step++, point.panel);
    point.good = CastVotes(point.panel, true, request.trials, random);
    point.bad = CastVotes(point.panel, false, request.trials, random);
  }

  const std::string x_label =
      request.name == "dishonest" ? "dishonest validators" : "validators' " + request.name;
  Study study{
      .caption = absl::StrCat(DescribePanel(request), ", quorum ", DescribeQuorum(request.quorum),
                              "; ", request.trials, " good and as many bad tasks a point"),
      .charts = {{"False pass: bad work that proceeds", x_label},
                 {"False block: good work that is stopped", x_label}}};
  for (const v1::Policy policy :
       {v1::POLICY_UNANIMOUS, v1::POLICY_MAJORITY, v1::POLICY_QUORUM, v1::POLICY_ANY}) {
    if (request.policy != v1::POLICY_UNSPECIFIED && policy != request.policy) continue;
    for (Chart& chart : study.charts) chart.series.push_back({Word(policy)});
    for (const Point& point : points) {
      const Fates good = Decide(point.good, point.panel.validators, policy, request.quorum);
      const Fates bad = Decide(point.bad, point.panel.validators, policy, request.quorum);
      study.rows.push_back({{"policy", Word(policy)},
                            {request.name, point.x},
                            {"false_pass", bad.proceeded},
                            {"false_block", 1 - good.proceeded},
                            {"good_halt", good.halted},
                            {"good_escalate", good.escalated},
                            {"bad_halt", bad.halted},
                            {"bad_escalate", bad.escalated},
                            {"miss", 1 - bad.halted},
                            {"miss_exact", ChanceOfMiss(point.panel)}});
      study.charts[0].series.back().points.emplace_back(point.x, bad.proceeded);
      study.charts[1].series.back().points.emplace_back(point.x, 1 - good.proceeded);
    }
  }
  return study;
}

// The chance that some stage has a defect, where each one makes the next likelier.
double UngatedRisk(int stages, double propagation) {
  double clean = 1;
  double chance = 0;
  for (int stage = 0; stage < stages; ++stage) {
    chance = kDefect + propagation * chance * (1 - kDefect);
    clean *= 1 - chance;
  }
  return 1 - clean;
}

Study StudyPipeline(const StudyRequest& request) {
  const bool by_stages = request.name == "stages";
  Study study{.caption = absl::StrCat(
                  DescribePanel(request), "; ",
                  by_stages ? absl::StrCat("propagation ", kPropagation) : Count(kStages, "stage")),
              .charts = {{"A defect gets through the pipeline",
                          request.name,
                          {{"gated (at most)"}, {"ungated"}}}}};
  const double miss = ChanceOfMiss(request.panel);
  for (int step = by_stages ? 1 : 0; step <= kSteps; ++step) {
    const int stages = by_stages ? step : kStages;
    const double propagation = by_stages ? kPropagation : step / (2.0 * kSteps);
    const double x = by_stages ? stages : propagation;
    const double gated = std::min(1.0, stages * kDefect * (miss + (1 - miss) * kFixFails));
    const double ungated = UngatedRisk(stages, propagation);
    study.rows.push_back({{request.name, x}, {"gated", gated}, {"ungated", ungated}});
    study.charts[0].series[0].points.emplace_back(x, gated);
    study.charts[0].series[1].points.emplace_back(x, ungated);
  }
  return study;
}

bool IsOfPipeline(const std::string& name) { return name == "stages" || name == "propagation"; }

}  // namespace

std::vector<std::string> StudyNames() {
  return {"accuracy", "correlation", "dishonest", "stages", "propagation"};
}

StudyRequest StudyRequest::Usual(const std::string& name) {
  StudyRequest request{.name = name,
                       .quorum = ParseQuorum(kDefaultQuorum).value_or(v1::Fraction())};
  if (name == "dishonest") request.panel = {.validators = 5, .accuracy = 0.7};
  if (IsOfPipeline(name)) request.panel.correlation = 0.3;
  return request;
}

absl::StatusOr<Study> RunStudy(const StudyRequest& request) {
  const Panel& panel = request.panel;
  if (panel.validators < 1 || panel.validators > kMaxValidators)
    return OverLimit("a panel has from 1 to ", kMaxValidators, " validators");
  if (panel.dishonest > panel.validators)
    return InvalidArgument("there are more dishonest validators than validators");
  if (request.trials < 1 || request.trials > kMaxTrials)
    return OverLimit("a point has from 1 to ", kMaxTrials, " trials");
  return IsOfPipeline(request.name) ? StudyPipeline(request) : StudyPanel(request);
}

}  // namespace snodo
