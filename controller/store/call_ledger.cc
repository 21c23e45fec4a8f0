#include "controller/store/call_ledger.h"

#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include <set>

#include "common/protocol/council.h"
#include "common/protocol/words.h"
#include "controller/store/notifier.h"
#include "controller/store/sql.h"
#include "controller/store/step_queue.h"

// The columns that ReadUsage takes.
#define SNODO_USAGE_SUMS                                                           \
  "count(*), count(prompt_tokens), count(cost), coalesce(sum(prompt_tokens), 0), " \
  "coalesce(sum(completion_tokens), 0), "                                          \
  "coalesce(sum(cached_tokens), 0), coalesce(sum(cost), 0), coalesce(sum(seconds), 0)"

namespace snodo {
namespace {

constexpr int kUsageColumns = 8;
constexpr int kMaxGroups = 1000;

v1::Usage ReadUsage(const pqxx::row_ref& row) {
  v1::Usage usage;
  usage.set_calls(row[0].as<int64_t>());
  usage.set_unmeasured_calls(usage.calls() - row[1].as<int64_t>());
  usage.set_priced_calls(row[2].as<int64_t>());
  usage.set_prompt_tokens(row[3].as<int64_t>());
  usage.set_completion_tokens(row[4].as<int64_t>());
  usage.set_cached_tokens(row[5].as<int64_t>());
  usage.set_cost(row[6].as<double>());
  usage.set_seconds(row[7].as<double>());
  return usage;
}

// The library's own conversion has another name under Clang, and does not link.
std::string Decimal(double number) { return absl::StrFormat("%.17g", number); }

// With a `lease` it is a reservation.
void SaveCall(Sql& sql, const v1::ModelCall& call, const std::optional<std::string>& lease) {
  const v1::TokenCounts& tokens = call.tokens();
  const auto measured = [&](int64_t count) {
    return call.has_tokens() ? std::optional(count) : std::nullopt;
  };
  sql.Run(R"(
      INSERT INTO model_calls VALUES ($1, $2, $3, $4, $5, $6, $7, $8, now(), $9, $10, $11, $12, $13, $14, $15, $16)
      ON CONFLICT (id) DO UPDATE SET lease = $9, charged_tokens = $10, charged_cost = $11, prompt_tokens = $12,
        completion_tokens = $13, cached_tokens = $14, cost = $15, seconds = $16 WHERE model_calls.lease IS NOT NULL)",
          call.id(), call.project_id(), call.task_id(), call.account().job_id(),
          call.account().person(), call.role(), call.account().validator_id(), call.model(), lease,
          std::max<int64_t>(
              call.has_tokens() ? tokens.prompt() + tokens.completion() : call.most_tokens(), 0),
          Decimal(std::max(0.0, call.has_cost() ? call.cost() : call.most_cost())),
          measured(tokens.prompt()), measured(tokens.completion()), measured(tokens.cache_read()),
          call.has_cost() ? std::optional(Decimal(call.cost())) : std::nullopt,
          Decimal(call.seconds()));
}

// So that a reservation reads a row for each day, and not one for each call.
void SumSettledCalls(Sql& sql, const std::string& project_id) {
  sql.Run(R"(
      WITH settled AS (
        UPDATE model_calls SET summed = true
        WHERE project_id = $1 AND NOT summed AND create_time >= date_trunc('month', now(), 'UTC') AND lease IS NULL RETURNING *)
      INSERT INTO daily_charges SELECT $1, date_trunc('day', create_time, 'UTC'), sum(charged_tokens), sum(charged_cost) FROM settled GROUP BY 2
      ON CONFLICT (project_id, day) DO UPDATE SET tokens = daily_charges.tokens + excluded.tokens, cost = daily_charges.cost + excluded.cost)",
          project_id);
}

// A reservation whose lease has ended will most likely never be settled, and stays charged in full.
Spending ReadSpending(Sql& sql, const std::string& project_id, const std::string& task_id) {
  Spending spending;
  for (const auto row : sql.Run(R"(
      WITH charges (of_task, time, tokens, cost, lease) AS (
        SELECT true, create_time, charged_tokens, charged_cost, lease FROM model_calls WHERE task_id = $2
        UNION ALL SELECT false, create_time, charged_tokens, charged_cost, lease FROM model_calls
          WHERE project_id = $1 AND NOT summed AND create_time >= date_trunc('month', now(), 'UTC')
        UNION ALL SELECT false, day, tokens, cost, NULL FROM daily_charges
          WHERE project_id = $1 AND day >= date_trunc('month', now(), 'UTC'))
      SELECT of_task, time >= date_trunc('day', now(), 'UTC'),
        EXISTS (SELECT FROM steps WHERE id = split_part(lease, '#', 1) AND id || '#' || fence = lease AND lease_expiry > now()),
        sum(tokens), sum(cost) FROM charges GROUP BY 1, 2, 3)",
                                project_id, task_id)) {
    const auto add = [&](Spent& spent) {
      v1::Allowance& sum = row[2].as<bool>() ? spent.under_way : spent.ended;
      sum.set_tokens(sum.tokens() + row[3].as<int64_t>());
      sum.set_cost(sum.cost() + row[4].as<double>());
    };
    add(row[0].as<bool>() ? spending.task : spending.month);
    if (!row[0].as<bool>() && row[1].as<bool>()) add(spending.day);
  }
  return spending;
}

v1::Allowance Total(const Spent& spent) {
  v1::Allowance total;
  total.set_tokens(spent.ended.tokens() + spent.under_way.tokens());
  total.set_cost(spent.ended.cost() + spent.under_way.cost());
  return total;
}

// `take` gets a job's id, and one sum of its calls.
void ReadUsageOf(Sql& sql, const std::set<std::string>& task_ids,
                 absl::FunctionRef<void(std::string_view, v1::Usage)> take) {
  for (const auto row :
       sql.Run("SELECT " SNODO_USAGE_SUMS ", role, validator, model, job_id FROM model_calls "
               "WHERE task_id = ANY($1::text[]) GROUP BY role, validator, model, job_id ORDER BY "
               "role, validator, model",
               TextArray(task_ids))) {
    v1::Usage usage = ReadUsage(row);
    usage.set_role(ReadText(row[kUsageColumns]));
    usage.set_validator_id(ReadText(row[kUsageColumns + 1]));
    usage.set_model(ReadText(row[kUsageColumns + 2]));
    take(row[kUsageColumns + 3].view(), std::move(usage));
  }
}

}  // namespace

std::string CallsTopic(const std::string& project_id) { return "calls " + project_id; }

absl::StatusOr<Admission> ReserveCall(Database& database, const v1::ReserveCallRequest& request) {
  const v1::Lease& lease = request.lease();
  Admission admission;
  ABSL_RETURN_IF_ERROR(database.Transact([&](Sql& sql) {
    const pqxx::result found = sql.Run("SELECT body FROM steps WHERE id = $1 AND fence = $2",
                                       lease.step_id(), lease.fence());
    if (found.empty()) return LeaseGone();
    const auto step = ReadMessage<v1::Step>(found[0][0]);
    const v1::Budget& budget = step.account().budget();
    const bool shared = budget.has_per_day() || budget.has_per_month();
    sql.Lock(CallsTopic(shared ? step.project_id() : step.task_id()));
    if (!sql.Run("SELECT FROM model_calls WHERE id = $1", request.call().id()).empty())
      return absl::OkStatus();
    if (shared) SumSettledCalls(sql, step.project_id());
    v1::ModelCall call = request.call();
    call.set_project_id(step.project_id());
    call.set_task_id(step.task_id());
    *call.mutable_account() = step.account();
    admission =
        WeighCall(budget, ReadSpending(sql, shared ? step.project_id() : "", step.task_id()), call);
    if (!admission.must_wait && admission.refusal.empty())
      SaveCall(sql, call, absl::StrCat(lease.step_id(), "#", lease.fence()));
    return absl::OkStatus();
  }));
  return admission;
}

void SettleCalls(Sql& sql, const ModelCalls& calls) {
  for (const v1::ModelCall& call : calls) {
    if (call.unserved()) {
      sql.Run("DELETE FROM model_calls WHERE id = $1 AND lease IS NOT NULL", call.id());
    } else {
      SaveCall(sql, call, std::nullopt);
    }
  }
}

absl::Status SettleCallsAndNotify(Database& database, const ModelCalls& calls) {
  return database.Query([&](Sql& sql) {
    SettleCalls(sql, calls);
    if (!calls.empty()) Notify(sql, CallsTopic(calls[0].project_id()));
    return absl::OkStatus();
  });
}

void AddRecordedUsage(Sql& sql, const std::vector<v1::Job*>& jobs) {
  std::set<std::string> task_ids;
  std::map<std::string_view, v1::Job*> by_id;
  for (v1::Job* job : jobs) {
    task_ids.insert(job->task_id());
    by_id[job->id()] = job;
  }
  ReadUsageOf(sql, task_ids, [&](std::string_view job_id, v1::Usage usage) {
    if (const auto job = by_id.find(job_id); job != by_id.end())
      *job->second->add_usage() = std::move(usage);
  });
}

absl::Status AddRecordedUsage(Database& database, const std::vector<v1::Job*>& jobs) {
  return database.Query([&](Sql& sql) {
    AddRecordedUsage(sql, jobs);
    return absl::OkStatus();
  });
}

absl::Status AddRecordedUsage(Database& database, v1::Recon& recon) {
  return database.Query([&](Sql& sql) {
    ReadUsageOf(sql, {recon.id()},
                [&](std::string_view, v1::Usage usage) { *recon.add_usage() = std::move(usage); });
    return absl::OkStatus();
  });
}

void AddRecordedUsage(Sql& sql, v1::Deliberation& deliberation) {
  // A deliberation's calls have their stage for a job.
  ReadUsageOf(sql, {deliberation.id()}, [&](std::string_view stage, v1::Usage usage) {
    v1::StageUsage& entry = *deliberation.add_usage();
    entry.set_stage(ParseWord<v1::CouncilStage>(stage).value_or(v1::COUNCIL_STAGE_UNSPECIFIED));
    entry.set_participant(absl::StripPrefix(usage.validator_id(), kCouncilPrefix));
    *entry.mutable_usage() = std::move(usage);
  });
}

absl::StatusOr<v1::SumUsageResponse> SumUsage(
    Database& database, const std::optional<std::vector<std::string>>& projects,
    const v1::SumUsageRequest& request) {
  const std::string key = Word(request.key());
  if (key.empty()) return InvalidArgument("name what to sum the calls by");
  return database.Ask<v1::SumUsageResponse>([&](Sql& sql) {
    std::vector<std::string> chosen = projects.value_or(std::vector<std::string>{""});
    if (!projects) {
      for (const auto row : sql.Run("SELECT id FROM projects")) chosen.push_back(ReadText(row[0]));
    }
    v1::SumUsageResponse response;
    for (const auto row :
         sql.Run("SELECT " SNODO_USAGE_SUMS R"(, key, count(*) OVER () - 1 FROM (
          SELECT *, CASE $2 WHEN 'model' THEN model WHEN 'role' THEN role WHEN 'validator' THEN validator WHEN 'task' THEN task_id
            WHEN 'person' THEN person WHEN 'project' THEN project_id ELSE (create_time AT TIME ZONE 'UTC')::date::text END AS key
          FROM model_calls WHERE project_id = ANY($1::text[]) AND create_time >= to_timestamp($3) AND ($2 <> 'validator' OR validator <> '')) AS calls
        GROUP BY ROLLUP (key) ORDER BY key IS NULL DESC, CASE $2 WHEN 'day' THEN key END DESC, 7 DESC, 4 DESC, key LIMIT $4)",
                 chosen, key, request.since().seconds(),
                 1 + (request.max_groups() > 0 ? std::min(request.max_groups(), kMaxGroups)
                                               : kMaxGroups))) {
      response.set_group_count(row[kUsageColumns + 1].as<int64_t>());
      if (row[kUsageColumns].is_null()) {
        *response.mutable_total() = ReadUsage(row);
        continue;
      }
      v1::UsageGroup& group = *response.add_groups();
      group.set_key(ReadText(row[kUsageColumns]));
      *group.mutable_usage() = ReadUsage(row);
    }
    if (chosen.size() == 1) {
      const Spending spending = ReadSpending(sql, chosen[0], "");
      *response.mutable_spent_today() = Total(spending.day);
      *response.mutable_spent_this_month() = Total(spending.month);
    }
    return response;
  });
}

}  // namespace snodo
