#include <absl/strings/numbers.h>

#include "cli/checkout/project.h"
#include "cli/commands/commands.h"
#include "cli/shell/terminal.h"
#include "cli/studies/studies.h"
#include "common/protocol/quorum.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

absl::Status ReadChance(const Args& args, const std::string& name, double& chance) {
  if (!args.Has(name) || (absl::SimpleAtod(args.Text(name), &chance) && chance >= 0 && chance <= 1))
    return absl::OkStatus();
  return UsageError(name + " must be a number from 0 to 1, such as 0.8");
}

// Takes the policy, and the size of the largest round of its initial mode.
absl::Status FitToProtocol(const Path& path, StudyRequest& request) {
  ABSL_ASSIGN_OR_RETURN(const ProtocolFile file, ProtocolFile::Load(path));
  ABSL_ASSIGN_OR_RETURN(const v1::Rules rules,
                        ResolveRules(file.protocol, file.protocol.initial_mode(), ""));
  request.policy = rules.policy();
  request.quorum = rules.quorum_threshold();
  request.panel.validators = static_cast<int>(std::max(
      std::ranges::count(rules.validators(), v1::PHASE_PRE_EXECUTE, &v1::Validator::phase),
      std::ranges::count(rules.validators(), v1::PHASE_POST_EXECUTE, &v1::Validator::phase)));
  return absl::OkStatus();
}

absl::StatusOr<StudyRequest> ReadStudy(const Args& args) {
  StudyRequest request = StudyRequest::Usual(absl::AsciiStrToLower(args.Text("STUDY", "accuracy")));
  if (args.Has("--" + request.name))
    return UsageError("this study varies --" + request.name + " itself; leave it out");
  if (args.Has("--protocol")) ABSL_RETURN_IF_ERROR(FitToProtocol(args.Text("--protocol"), request));
  Panel& panel = request.panel;
  panel.validators = args.Number("--validators", panel.validators);
  panel.dishonest = args.Number("--dishonest", panel.dishonest);
  ABSL_RETURN_IF_ERROR(ReadChance(args, "--accuracy", panel.accuracy));
  ABSL_RETURN_IF_ERROR(ReadChance(args, "--correlation", panel.correlation));
  if (args.Has("--policy"))
    request.policy = ParseWord<v1::Policy>(args.Text("--policy")).value_or(request.policy);
  if (args.Has("--quorum")) {
    const std::optional<v1::Fraction> quorum = ParseQuorum(args.Text("--quorum"));
    if (!quorum) return UsageError(absl::StrCat("--quorum must be ", kQuorumForm));
    request.quorum = *quorum;
  }
  request.trials = args.Number("--trials", request.trials);
  request.seed = args.Number("--seed", request.seed);
  return request;
}

// The heading, then each row.
std::vector<std::vector<std::string>> Cells(const Study& study, const std::string& varied,
                                            bool csv) {
  std::vector<std::vector<std::string>> cells(1);
  for (const auto& column : study.rows.front().items())
    cells[0].push_back(csv ? column.key() : absl::AsciiStrToUpper(column.key()));
  for (const Json& row : study.rows) {
    std::vector<std::string>& line = cells.emplace_back();
    for (const auto& cell : row.items()) {
      const Json& value = cell.value();
      line.push_back(value.is_string() ? value.get<std::string>()
                     : csv || cell.key() == varied
                         ? absl::StrFormat("%.10g", value.get<double>())
                         : absl::StrFormat("%6.2f%%", 100 * value.get<double>()));
    }
  }
  return cells;
}

Outcome Simulate(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const StudyRequest request, ReadStudy(args));
  const absl::StatusOr<Study> study = RunStudy(request);
  if (!study.ok()) return UsageError(study.status().message());
  const std::string format = absl::AsciiStrToLower(args.Text("--format", "table"));
  std::string text;
  if (format == "svg") {
    text = DrawSvg(study->caption, study->charts);
  } else if (format == "csv") {
    for (const auto& line : Cells(*study, request.name, true))
      absl::StrAppend(&text, absl::StrJoin(line, ","), "\n");
  } else {
    text = absl::StrCat(study->caption, "\n\n", Table(Cells(*study, request.name, false), ""));
  }
  return args.Show(
      {{"study", request.name}, {"settings", study->caption}, {"rows", JsonArray(study->rows)}},
      text);
}

}  // namespace

Command ProtocolSimulateCommand() {
  const std::vector<std::string>& policies = EnumWords<v1::Policy>();
  return {"simulate",
          "Estimate how often each policy passes bad work and stops good work",
          {{"STUDY", kArgument, "What to vary (default accuracy)", StudyNames()},
           {"--format", kText, "How to print it (default table)", {"table", "csv", "svg"}},
           {"--protocol", kText, "Take the policy, quorum and number of validators from this file"},
           {"--policy", kText, "Only this policy", {policies.begin() + 1, policies.end()}},
           {"--quorum", kText, "The threshold of `quorum` (default 2/3)"},
           {"--validators", kNumber, "How many vote"},
           {"--accuracy", kText, "The chance that an honest one is right"},
           {"--correlation", kText, "The chance that the honest ones vote as one"},
           {"--dishonest", kNumber, "How many pass all bad work and block all good work"},
           {"--trials", kNumber, "Tasks of each kind for a point (default 25000)"},
           {"--seed", kNumber, "For other random draws"}},
          Simulate};
}

}  // namespace snodo
