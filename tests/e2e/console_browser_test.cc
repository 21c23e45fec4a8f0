// The web console in headless Chromium. The scripts in browser/ work the pages.
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "tests/support/council.h"
#include "tests/support/oidc_provider.h"
#include "tests/support/own_network.h"
#include "tests/support/paths.h"
#include "tests/support/plans.h"

namespace snodo::test {
namespace {

const std::string kMarkup = "<img src=x onerror=alert(1)>";

constexpr const char* kBillingProtocol = R"(protocol_id: billing
name: Billing
initial_mode: producer
execution: {delivery: local_merge, max_recovery_depth: 0}
modes:
  - mode_id: producer
    name: Producer
    description: Writes and tests changes.
    tools: [edit, dispatch, test]
    validators: [scope, security, architecture, tests]
    transitions: {ready_for_review: reviewer}
  - mode_id: reviewer
    name: Reviewer
    description: Judges finished changes.
    tools: [review, approve, merge]
    validators: [scope, security]
    transitions: {approved: complete, changes_requested: producer}
validators:
  - {validator_id: scope, validator_type: llm, criteria: [The task has one goal.]}
  - {validator_id: security, validator_type: llm, evaluation_phase: post_execute, criteria: [Input is checked.]}
  - {validator_id: architecture, validator_type: llm, evaluation_phase: post_execute, criteria: [Layers stay apart.]}
  - {validator_id: tests, validator_type: quality, evaluation_phase: post_execute, tooling: {test_command: sh check.sh}}
global_constraints:
  - {constraint_id: no_secrets, description: No secrets, expression: none, predicate: no_secrets_in_diff}
)";

const Files kCode = {
    {".snodo/protocol.yml", kBillingProtocol},
    {".snodo/.gitignore", "project.json\n"},
    // So that two changes which pass alone keep their lane waiting.
    {"check.sh", "if test -e billing/tax.py && test -e billing/export.py; then sleep 600; fi\n"},
    {"billing/totals.py", "PLACES = 2\n"},
    {"billing/webhooks.py", R"(import requests

TIMEOUT = 5


def deliver(event, url):
    response = requests.post(url, json=event.payload, timeout=TIMEOUT)
    response.raise_for_status()
    return response
)"}};

// A task, what its coder writes, and what one judge makes of it.
struct Story {
  std::string spec;
  Files files;
  std::string judge;
  std::string finding;
  std::string severity = "warn";
};

const Story kRetry = {
    "Retry failed webhook deliveries\n\nTry up to five times, and wait twice as long each time.",
    {{"billing/webhooks.py", R"(import time

import requests

TIMEOUT = 10
TRIES = 5


def deliver(event, url):
    for attempt in range(TRIES):
        response = requests.post(url, json=event.payload, timeout=TIMEOUT)
        if response.status_code < 500:
            break
        time.sleep(2**attempt)
    response.raise_for_status()
    return response
)"}},
    "security",
    "A retried request carries no idempotency key, so a receiver may charge a customer twice."};
const Story kCurrency = {"Support more currencies\n\nCustomers abroad have asked for it.",
                         {{"billing/currency.py", "CODES = ['USD', 'EUR']\n"}},
                         "scope",
                         "The spec does not say which currencies, or where rates come from."};
const Story kMarked = {kMarkup + "\n\nA spec that turns \u202e around.",
                       {{kMarkup + ".txt", kMarkup + "\n"}, {"billing/totals.py", "PLACES = 3\n"}},
                       "security",
                       "A doubt about " + kMarkup};
const Story kLogging = {"Log each payment request\n\nSupport needs to trace them.",
                        {{"billing/trace.py", "def trace(request):\n    print(request.card)\n"}},
                        "security",
                        "billing/trace.py:2 writes the whole card number to the log.",
                        "blocker"};
const Story kExport = {"Export invoices as CSV\n\nOne row for each line.",
                       {{"billing/export.py", "import csv\n"}},
                       "architecture",
                       "It reads the tables directly."};
const Story kDunning = {"Remind customers of overdue invoices\n\nAfter seven days.",
                        {{"billing/dunning.py", "DAYS = 7\n"}},
                        "architecture",
                        "It sends mail from the model layer."};
const Story kTax = {"Add sales tax to invoices\n\nBy region.",
                    {{"billing/tax.py", "RATES = {}\n"}}};
const Story kSchema = {"Add a table of refunds\n\nWith a reason.",
                       {{"refunds/schema.sql", "--\n"}}};
const Story kClient = {"Call the provider's refund API\n\nOnce.", {{"refunds/client.py", "#\n"}}};

ModelAnswer Tell(const ModelCall& call) {
  for (const Story* story :
       {&kRetry, &kCurrency, &kMarked, &kLogging, &kExport, &kDunning, &kTax, &kSchema, &kClient}) {
    if (!absl::StrContains(call.text, story->spec.substr(story->spec.rfind('\n') + 1))) continue;
    if (call.role == ModelCall::Role::kCoder && call.turn < std::ssize(story->files)) {
      const auto& [path, content] = *std::next(story->files.begin(), call.turn);
      return WriteFileAnswer(path, content);
    }
    if (call.role == ModelCall::Role::kJudge && call.validator == story->judge)
      return Verdict(call, story->severity, story->finding);
  }
  return call.role == ModelCall::Role::kJudge ? Verdict(call, "pass", "Every criterion is met.")
                                              : Agreeable(call);
}

Ran Browse(Machine& machine, const Path& folder, const std::string& script, Words arguments) {
  machine.environment["NODE_PATH"] = BuildFolder() / "node_modules";
  machine.environment["SNODO"] = machine.snodo[0];
  machine.environment["SNODO_SCREENSHOTS"] = GetEnv("SNODO_SCREENSHOTS");
  arguments.insert(arguments.begin(), {"node", SourceFolder() / "tests/e2e/browser" / script});
  return machine.Run(arguments, folder);
}

class ConsoleBrowserTest : public ::testing::Test {
 protected:
  void Prepare() const {
    project.Commit(kCode);
    project.UseModels(models, "", "claude-sonnet-4-5");
  }

  std::string Run(const Story& story, const std::string& ending) const {
    const Json payload = project.RunTask(story.spec);
    EXPECT_THAT(payload, EndsAs(ending));
    return payload["task_id"];
  }

  // Messages that are joined read as one.
  void Advise(const std::string& id, int64_t decision_etag, const std::string& decision) const {
    v1::Task task;
    task.mutable_advice()->set_decision_etag(decision_etag);
    task.mutable_advice()->set_status("consensus");
    task.mutable_advice()->set_confidence(0.8);
    task.mutable_advice()->set_decision(decision);
    machine.Sql(absl::StrCat("UPDATE tasks SET body = body || '\\x",
                             absl::BytesToHexString(task.SerializeAsString()), "' WHERE id = '", id,
                             "'"));
  }

  Ran Tour(const std::string& name, const std::vector<Words>& stops) {
    return Browse(machine, project.folder(), "tour.cjs", {name, DumpJson(stops)});
  }

  ModelServer models{Tell};
  Machine machine;
  UserProject project{machine, "billing"};
};

TEST_F(ConsoleBrowserTest, AReviewerReadsADiffApprovesAndWatchesItLand) {
  if (!EnterOwnNetwork()) return;
  Prepare();
  const std::string changing = Run(kRetry, "escalated");
  const std::string before_coding = Run(kCurrency, "escalated");
  const std::string marked = Run(kMarked, "escalated");
  v1::GetTaskRequest request;
  request.set_id(marked);
  Advise(marked, Must(machine.Connect().Call(&TaskStub::GetTask, request)).task().decision_etag(),
         "Current advice");
  Advise(changing, 99, "Outdated advice");
  const UserProject another(machine, "another");
  another.Govern({});
  ASSERT_THAT(another.Snodo({"status"}), Exits(0));

  ASSERT_THAT(
      Browse(machine, project.folder(), "review.cjs", {kMarkup, marked, before_coding, changing}),
      Exits(0));

  Words rulings;
  for (const Json& record : project.Events("decision_record_issued"))
    rulings.push_back(TextMember(record, "decision") + ": " + TextMember(record, "justification"));
  EXPECT_THAT(rulings,
              ElementsAre("proceed: Fine " + kMarkup, "reject: Not like this", "proceed: "));
  EXPECT_TRUE(project.Has("billing/currency.py"));
  EXPECT_EQ(project.Read("billing/webhooks.py"), kCode.at("billing/webhooks.py"));
}

TEST_F(ConsoleBrowserTest, EveryPageOpensEmpty) {
  if (!EnterOwnNetwork()) return;
  Prepare();

  EXPECT_THAT(Tour("empty", {{"inbox", "inbox", "Nothing to decide"},
                             {"tasks", "tasks", "No tasks"},
                             {"task", "tasks/task_0", "There is no task"},
                             {"plans", "plans", "No plans"},
                             {"councils", "councils", "No deliberations"},
                             {"lanes", "lanes", "Nothing is waiting"},
                             {"workers", "workers", "Ready"},
                             {"audit", "audit?text=nowhere", "No event matches"},
                             {"trends", "trends", "Nothing ran"},
                             {"keys", "nowhere", "Next and previous", "?"}}),
              Exits(0));
}

TEST_F(ConsoleBrowserTest, EveryPageOpensFull) {
  if (!EnterOwnNetwork()) return;
  Prepare();
  WritePlan(project, "refunds",
            {{"", {{"1.1_schema", kSchema.spec}, {"1.2_client", kClient.spec}}},
             {"1", {{"2.1_tracing", kLogging.spec}}},
             {"1, 2", {{"3.1_currencies", kCurrency.spec}}}});
  ASSERT_THAT(project.Snodo({"plan", "run", "refunds"}), Exits(1));
  project.Commit({{".snodo/protocol.yml",
                   absl::StrReplaceAll(kBillingProtocol, {{"[scope, security]", "[security]"}})}});
  const Words queued = {Run(kExport, "escalated"), Run(kDunning, "escalated")};
  const std::string landed = "tasks/" + Run(kTax, "landed");
  const std::string blocked = "tasks/" + Run(kLogging, "blocked");
  const std::string proposal = "tasks/" + Run(kCurrency, "escalated");
  const std::string decision = "tasks/" + Run(kRetry, "escalated");
  std::list<Running> approvals;
  for (const std::string& id : queued) {
    const Running& approval =
        approvals.emplace_back(project.StartSnodo({"authorize", id, "--yes"}));
    WaitUntil("it is in its lane",
              [&] { return absl::StrContains(approval.output(), "Authorised"); });
  }
  machine.Sql(R"(
      INSERT INTO ended_jobs SELECT 'j_' || n, id, current_date - date '1970-01-01' - 1 - (n * n + n / 7) % 29,
        (ARRAY['landed', 'landed', 'landed', 'landed', 'escalate', 'completed', 'blocker'])[1 + n % 7], 40 + n * 37 % 200
      FROM projects, generate_series(1, 300) AS n;
      INSERT INTO model_calls SELECT id || role, project_id, '', '', '', role, '', 'claude-sonnet-4-5', to_timestamp(day * 86400.0),
        NULL, 0, 0, 9000, 700, 0, seconds / (length(role) * 200) FROM ended_jobs, unnest('{coder,validator}'::text[]) AS role)");

  EXPECT_THAT(Tour("full", {{"inbox", "inbox", "idempotency key"},
                            {"decision", decision, "time.sleep"},
                            {"proposal", proposal, "Spec judged: escalated"},
                            {"timeline", landed, "Passed the gate", "2"},
                            {"log", blocked, "Halted (blocker)", "3"},
                            {"tasks", "tasks", "Add sales tax"},
                            {"plans", "plans", "2 of 4 tasks"},
                            {"plan", "plans/refunds", "after 1, 2"},
                            {"lanes", "lanes", "Remind customers"},
                            {"workers", "workers", "2 of 256 in use"},
                            {"protocol", "protocol", "May admit more"},
                            {"audit", "audit", "Verified."},
                            {"trends", "trends", "Jobs, by outcome"}}),
              Exits(0));
}

TEST_F(ConsoleBrowserTest, ADeliberationReadsAsATranscript) {
  if (!EnterOwnNetwork()) return;
  Prepare();
  ScriptedCouncil council(models);
  council.Seat(machine, project);
  council.Script([](const CouncilTurn& turn) {
    Json reply = SoundReply(turn);
    const bool doubts = turn.name == "ash";
    reply.update(
        {{"proposal",
          doubts ? "Build it in a job, and mail a link.\nA request should not last minutes."
                 : "Stream it in pages of 1,000 rows. " + kMarkup},
         {"decision", "Stream exports in pages\n\nPast 100,000 rows, build them in a job."}});
    if (doubts && turn.stage == "review")
      reply["findings"] = {
          {{"about", "birch"}, {"text", "A slow reader holds a connection."}, {"blocker", true}}};
    if (turn.stage == "ratify")
      reply.update({{"accept", false}, {"reasons", {"Two paths to keep up."}}});
    return reply;
  });
  const std::string id = project.Payload(
      {"council", "run", "How should exports work?", "--with", "ash,birch,fir"})["id"];

  EXPECT_THAT(Tour("council", {{"list", "councils", "How should exports work?"},
                               {"transcript", "councils/" + id, kMarkup},
                               {"dissent", "councils/" + id, "dissents"}}),
              Exits(0));
}

TEST(TeamConsoleBrowserTest, AReviewerSignsInAtTheProviderAndApproves) {
  if (!EnterOwnNetwork()) return;
  const std::string console = "127.0.0.1:9443";
  Team team(1, {"--http_listen", console});
  team.admin().Govern({.execution = "delivery: merge_queue, approvals: 1"});
  team.Share();
  team.AddWorker();
  FakeProvider provider;
  provider.Serve(team, "https://" + console + "/");
  team.Admin({"person", "add", "ana", "--email", "ana@example.com"});
  team.Admin({"grant", "ana"});
  const std::string id = team.admin().RunTask("echo hello > greeting")["task_id"];
  Machine desk;

  ASSERT_THAT(Browse(desk, desk.root(), "team.cjs", {"https://" + console + "/#/tasks/" + id}),
              Exits(0));

  EXPECT_EQ(team.git.Git({"show", "main:greeting"}), "hello");
  EXPECT_EQ(team.admin().Events("decision_record_issued").at(0)["resolved_by"], "ana");
  EXPECT_THAT(team.admin().Snodo({"admin", "token", "list", "ana"}).out,
              AllOf(HasSubstr("revoked"), Not(HasSubstr("valid"))));
}

}  // namespace
}  // namespace snodo::test
