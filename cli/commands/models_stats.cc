#include <absl/strings/ascii.h>
#include <absl/time/clock.h>

#include "cli/commands/models.h"
#include "cli/flow/open_project.h"
#include "cli/flow/usage.h"
#include "cli/local/stack.h"
#include "cli/shell/terminal.h"
#include "common/models/cost.h"
#include "common/protocol/words.h"
#include "common/task/task.h"

namespace snodo {
namespace {

constexpr int kStatsDays = 30;

std::vector<std::string> Row(const std::string& key, const v1::Usage& usage) {
  return {key,
          absl::StrCat(usage.calls()),
          DescribeTokens(usage),
          usage.prompt_tokens() > 0
              ? absl::StrCat(100 * usage.cached_tokens() / usage.prompt_tokens(), "%")
              : "",
          absl::StrFormat("%.1fs", usage.seconds() / static_cast<double>(usage.calls())),
          DescribeCost(usage)};
}

Json Sums(const v1::Usage& usage) {
  Json json = UsageJson(usage);
  json["seconds"] = usage.seconds();
  return json;
}

// Adds how much of a budget of the project's is gone.
void AddBudget(const std::string& period, const v1::Allowance& allowed, const v1::Allowance& spent,
               Json& fields, std::string& text) {
  if (allowed.tokens() > 0) {
    fields["budget"][period]["tokens"] = {{"spent", spent.tokens()}, {"limit", allowed.tokens()}};
    absl::StrAppend(&text, "\nBudget ", period, ": ", spent.tokens(), " of ", allowed.tokens(),
                    " tokens");
  }
  if (allowed.cost() > 0) {
    fields["budget"][period]["cost"] = {{"spent", spent.cost()}, {"limit", allowed.cost()}};
    absl::StrAppend(&text, "\nBudget ", period, ": ", Dollars(spent.cost()), " of ",
                    Dollars(allowed.cost()));
  }
}

}  // namespace

Outcome ShowModelStats(const Args& args) {
  const std::string by = args.Text("--by", "model");
  v1::SumUsageRequest request;
  request.set_key(ParseWord<v1::UsageKey>(by).value_or(v1::USAGE_KEY_MODEL));
  const int days = args.Number("--days", kStatsDays);
  if (days > 0)
    *request.mutable_since() =
        ToProto(std::max(absl::Now() - absl::Hours(24) * days, absl::UnixEpoch()));
  v1::Budget budget;
  if (by != "project" && !args.Has("--all-projects") && Project::Find().ok()) {
    ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open());
    request.add_project_ids(open.project.id);
    budget = open.file.protocol.execution().budget();
  }
  ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
  ABSL_ASSIGN_OR_RETURN(const v1::SumUsageResponse sums,
                        client.Call(&ModelStub::SumUsage, request));

  Json fields = {{"by", by},
                 {"days", days > 0 ? Json(days) : Json()},
                 {"total", Sums(sums.total())},
                 {"group_count", sums.group_count()},
                 {"groups", Json::array()}};
  std::vector<std::vector<std::string>> rows = {
      {absl::AsciiStrToUpper(by), "CALLS", "TOKENS", "CACHED", "MEAN TIME", "COST"}};
  for (const v1::UsageGroup& group : sums.groups()) {
    Json& entry = fields["groups"].emplace_back(Json{{by, group.key()}});
    entry.update(Sums(group.usage()));
    rows.push_back(Row(group.key(), group.usage()));
  }
  if (sums.group_count() > sums.groups_size())
    rows.push_back({absl::StrCat("(", sums.group_count() - sums.groups_size(), " more)")});
  if (sums.group_count() > 1) rows.push_back(Row("total", sums.total()));
  std::string text = Table(rows, "No call is recorded.");
  AddBudget("per_day", budget.per_day(), sums.spent_today(), fields, text);
  AddBudget("per_month", budget.per_month(), sums.spent_this_month(), fields, text);
  return args.Show(fields, text);
}

}  // namespace snodo
