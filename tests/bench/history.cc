#include "tests/bench/history.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include <array>

#include "common/base/digest.h"
#include "common/task/task.h"
#include "controller/store/audit_store.h"
#include "controller/store/sql.h"
#include "controller/store/task_queries.h"

namespace snodo::test {
namespace {

constexpr int kSessions = 100;
constexpr int kBatch = 500;
constexpr absl::Duration kSpan = absl::Hours(90 * 24);

// A real task, and its events.
struct Pattern {
  v1::Task task;
  std::vector<AuditEvent> events;
};

// The judge `security` gives this verdict.
std::string RunJudged(const UserProject& project, ModelServer& models,
                      const std::string& severity) {
  models.Script([severity](const ModelCall& call) {
    if (call.validator == "security")
      return Verdict(call, severity, "A request that arrives twice is not covered by any test.");
    return CoderDoes({WriteFileAnswer("src/" + severity + ".txt", "New\n")})(call);
  });
  return project.RunTask("Add a file that earns a " + severity)["task_id"];
}

std::vector<Pattern> RunPatterns(const UserProject& project, ModelServer& models,
                                 Database& database) {
  std::vector<Pattern> patterns;
  for (const char* severity : {"pass", "blocker", "warn"})
    patterns.push_back({Must(ReadTask(database, RunJudged(project, models, severity)))});
  models.Script(Agreeable);
  const std::string log = project.Snodo({"audit", "export"}).out;
  for (const std::string_view line : absl::StrSplit(log, '\n', absl::SkipEmpty())) {
    const Json event = Must(ParseJson(line));
    for (Pattern& pattern : patterns) {
      if (TextMember(event["data"], "task_ref") == pattern.task.id())
        pattern.events.push_back({event["event_type"], event["data"]});
    }
  }
  return patterns;
}

std::string SpecOf(int number) {
  constexpr std::array kVerbs = {"Add", "Document", "Speed up", "Test", "Simplify", "Log", "Fix"};
  constexpr std::array kThings = {"retries", "paging", "the cache", "time-outs", "error messages"};
  constexpr std::array kPlaces = {"the billing API", "the importer", "search", "sign-in"};
  return absl::StrCat(kVerbs.at(number % kVerbs.size()), " ", kThings.at(number % kThings.size()),
                      " in ", kPlaces.at(number % kPlaces.size()), " (part ", number,
                      ")\n\nKeep the public interface as it is, and cover the change with a test.");
}

// The fields in which a copy differs from its pattern.
v1::Task FieldsOf(const v1::Task& pattern, int number, const std::string& session, absl::Time end) {
  v1::Task task;
  task.set_id("task_" + RandomHex(12));
  task.set_spec(SpecOf(number));
  task.set_session_id(session);
  task.set_branch(TaskBranch("task", task.id(), task.spec()));
  *task.mutable_create_time() = ToProto(end - absl::Seconds(20 + (number * 37L) % 400));
  *task.mutable_update_time() = ToProto(end);
  if (pattern.has_halt())
    task.mutable_halt()->set_hint(
        absl::StrReplaceAll(pattern.halt().hint(), {{pattern.id(), task.id()}}));
  v1::Job& job = *task.add_jobs() = pattern.jobs(0);
  job.set_id("j_" + RandomHex(12));
  job.set_task_id(task.id());
  job.set_title(task.spec().substr(0, task.spec().find('\n')));
  *job.mutable_start_time() = task.create_time();
  *job.mutable_end_time() = task.update_time();
  return task;
}

// Adds `count` of the pattern's events, evenly chosen from its first to its last.
void ChainCopies(Pattern& pattern, const v1::Task& task, int64_t count, ChainHead& head,
                 Words& lines) {
  for (int64_t i = 0; i < count; ++i) {
    AuditEvent& event = pattern.events[i * (pattern.events.size() - 1) / std::max(count - 1, 1L)];
    event.data["task_ref"] = task.id();
    event.data["session_id"] = task.session_id();
    if (i == 0) event.data["spec"] = task.spec();
    lines.push_back(
        AppendToChain(head, pattern.task.project_id(), FromProto(task.update_time()), event));
  }
}

// Messages that are joined read as one, so a row's body is its pattern's and then its own fields.
constexpr std::string_view kCopyRows = R"(
    INSERT INTO tasks (id, project_id, session_id, revision, body, update_time, has_questions, open)
    SELECT c.id, project_id, c.session_id, revision, p.body || task_fields, time, has_questions, open
    FROM copies c JOIN patterns p ON p.id = pattern ORDER BY time;
    INSERT INTO jobs (id, project_id, task_id)
    SELECT job_id, project_id, c.id FROM copies c JOIN patterns p ON p.id = pattern ORDER BY time;
    INSERT INTO task_log (task_id, body, create_time)
    SELECT c.id, body || line_fields, time FROM copies c JOIN task_log ON task_id = pattern ORDER BY time, cursor;
    INSERT INTO model_calls (id, project_id, task_id, job_id, person, role, validator, model, create_time,
      charged_tokens, charged_cost, prompt_tokens, completion_tokens, cached_tokens, cost, seconds)
    SELECT c.id || m.id, project_id, c.id, c.job_id, person, role, validator, model, time,
      charged_tokens, charged_cost, prompt_tokens, completion_tokens, cached_tokens, cost, seconds
    FROM copies c JOIN model_calls m ON task_id = pattern ORDER BY time;
    INSERT INTO agent_notes (project_id, mode, thread_id, task_id, note)
    SELECT project_id, mode, thread_id, c.id, note FROM copies c JOIN agent_notes ON task_id = pattern ORDER BY time;
    UPDATE agents SET task_count = task_count + (SELECT count(*) FROM copies), note_count = (SELECT count(*) FROM agent_notes);
    INSERT INTO sessions (id, project_id, mode, project_root, current_task_id, create_time, update_time)
    SELECT session_id, project_id, mode, project_root, (array_agg(c.id ORDER BY time DESC))[1], min(time), max(time)
    FROM copies c, sessions GROUP BY 1, 2, 3, 4 ORDER BY min(time);
    DROP TABLE copies, patterns)";

absl::Status StoreCopies(Sql& sql, std::vector<Pattern>& patterns, const HistorySize& size) {
  const std::string project_id = patterns[0].task.project_id();
  sql.RunScript(R"(
      CREATE TEMPORARY TABLE patterns AS SELECT * FROM tasks;
      CREATE TEMPORARY TABLE copies (id text, pattern text, job_id text, session_id text, time timestamptz,
        task_fields bytea, line_fields bytea))");
  for (const Pattern& pattern : patterns) {
    v1::Task shared = pattern.task;
    shared.clear_jobs();
    sql.Run("UPDATE patterns SET body = $2 WHERE id = $1", shared.id(),
            Bytes{shared.SerializeAsString()});
  }
  const absl::Time start = absl::Now() - kSpan;
  ABSL_ASSIGN_OR_RETURN(ChainHead head, LockChain(sql, project_id));
  std::string session;
  for (int number = 0; number < size.tasks;) {
    const ChainHead before = head;
    Words lines;
    std::string rows;
    for (const int end = std::min(number + kBatch, size.tasks); number < end; ++number) {
      const absl::Time time = start + kSpan * number / size.tasks;
      if (number % std::max(size.tasks / kSessions, 1) == 0)
        session = absl::FormatTime("sess_%Y%m%d_prod_", time, absl::UTCTimeZone()) + RandomHex(6);
      Pattern& pattern = patterns[number % 5000 == 4993 ? 2 : number % 11 == 3 ? 1 : 0];
      const v1::Task task = FieldsOf(pattern.task, number, session, time);
      v1::Progress line;
      line.set_job_id(task.jobs(0).id());
      *line.mutable_time() = task.update_time();
      absl::StrAppend(&rows, task.id(), " ", pattern.task.id(), " ", line.job_id(), " ", session,
                      " ", AuditTimestamp(time), " ", absl::Base64Escape(task.SerializeAsString()),
                      " ", absl::Base64Escape(line.SerializeAsString()), "\n");
      const int64_t events = size.events;
      ChainCopies(pattern, task, events * (number + 1) / size.tasks - events * number / size.tasks,
                  head, lines);
    }
    sql.Run(R"(
        INSERT INTO copies SELECT f[1], f[2], f[3], f[4], f[5]::timestamptz, decode(f[6], 'base64'), decode(f[7], 'base64')
        FROM string_to_table($1, E'\n') AS line, string_to_array(line, ' ') AS f WHERE line <> '')",
            rows);
    if (!InsertLines(sql, project_id, before, lines, head))
      return absl::AbortedError("the chain has moved");
  }
  sql.RunScript(kCopyRows);
  return absl::OkStatus();
}

}  // namespace

void StoreHistory(const Machine& machine, const UserProject& project, ModelServer& models,
                  const HistorySize& size) {
  machine.StartStack();
  const std::unique_ptr<Database> database = Must(Database::Open(machine.DatabaseAddress()));
  std::vector<Pattern> patterns = RunPatterns(project, models, *database);
  Must(database->Transact([&](Sql& sql) { return StoreCopies(sql, patterns, size); }));
  // The first command after them verifies the new events, adds them to the tree, and copies them
  // to the project's own log.
  const Ran caught_up = project.Snodo({"status"});
  if (caught_up.code != 0 || !caught_up.err.empty()) throw std::runtime_error(caught_up.all());
  // In this order, as autovacuum would: a prepared statement is planned again only when the count
  // of rows changes, and the statistics must be there by then.
  machine.Sql("ANALYZE");
  machine.Sql("VACUUM");
  machine.Sql("CHECKPOINT");
}

}  // namespace snodo::test
