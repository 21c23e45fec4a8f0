
#include <absl/strings/escaping.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "controller/store/audit_store.h"
#include "controller/store/audit_tree.h"
#include "controller/store/chain_writer.h"
#include "controller/store/notifier.h"
#include "controller/store/step_queue.h"
#include "controller/store/task_queries.h"
#include "controller/store/task_store.h"
#include "tests/support/machine.h"
#include "tests/support/paths.h"

namespace snodo::test {
namespace {

// Two controllers' stores on one real database.
class StoreTest : public ::testing::Test {
 protected:
  StoreTest() {
    machine.StartStack();
    machine.Sql("CREATE DATABASE store");
    const auto open = [&](std::unique_ptr<Database>& database) {
      database = Must(Database::Open(machine.DatabaseAddress("store")));
    };
    {
      const std::jthread racer([&] { open(two); });
      open(one);
    }
    Sql("INSERT INTO projects (id, display_name) VALUES ('p', 'p'); INSERT INTO audit_heads "
        "(project_id) VALUES ('p')");
  }

  Words Sql(const std::string& statement) const { return machine.Sql(statement, "store"); }

  // Its one validator is a judge that needs the key of provider `needed`.
  absl::StatusOr<v1::Task> Submit(Database& database, const std::string& id,
                                  const std::string& project = "p") {
    input::Submit submit{.task_id = id, .project_id = project, .spec = id};
    v1::Validator& validator = *submit.launch.rules.add_validators();
    validator.set_id("v");
    validator.set_phase(v1::PHASE_PRE_EXECUTE);
    validator.add_criteria("c");
    submit.launch.rules.mutable_mode()->add_tools("edit");
    submit.launch.settings.set_coder_kind(v1::CODER_KIND_COMMAND);
    (*submit.launch.settings.mutable_judge_models())["v"].add_endpoints()->set_provider("needed");
    v1::Credentials credentials;
    credentials.mutable_api_keys()->insert({{"needed", "one"}, {"other", "two"}});
    return TaskStore(database, *keys)
        .Apply({.task_id = id, .request_id = id, .credentials = credentials}, submit);
  }

  std::vector<v1::Assignment> Claim(Database& database, const std::string& worker, int slots = 1,
                                    absl::Duration lease = absl::ZeroDuration()) {
    v1::AttendRequest hello;
    hello.set_worker(worker);
    hello.set_slots(slots);
    return Must(StepQueue(database, *keys, lease).Claim(hello)).assignments;
  }

  absl::Status Pass(Database& database, const v1::Lease& lease, bool as_sweep = false) {
    input::StepFinished finished{.step_id = lease.step_id()};
    finished.result.mutable_verdict()->set_severity(v1::SEVERITY_PASS);
    return TaskStore(database, *keys)
        .Apply({.task_id = lease.task_id(), .lease = lease, .lease_must_be_expired = as_sweep},
               finished)
        .status();
  }

  ChainVerifier ReadBack() {
    ChainVerifier verifier;
    for (std::string token;;) {
      const AuditPage page = Must(ReadAuditPage(*one, "p", Must(Page::Parse(100, token, 100))));
      for (const std::string& line : page.lines) verifier.AddLine(line);
      token = page.next_page_token;
      if (!token.empty()) continue;
      verifier.ExpectEnd(page.head);
      return verifier;
    }
  }

  static void Together(int count, const std::function<void(int)>& work) {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
  }
  Database& Either(int i) { return i % 2 == 0 ? *one : *two; }

  Machine machine;
  std::unique_ptr<Keys> keys = Must(Keys::Load(machine.root() / "keys", ""));
  std::unique_ptr<Database> one;
  std::unique_ptr<Database> two;
};

TEST_F(StoreTest, C1SixteenWritersOnTwoControllersMakeOneGaplessChain) {
  Together(16, [&](int writer) {
    for (int i = 0; i < 20; ++i) {
      EXPECT_THAT(Either(writer).Transact([&](snodo::Sql& sql) {
        return AppendEvents(
            sql, "p",
            {{"note", {{"float", 1.0}, {"text", std::string("\0'\"\\{,}é", 9)}}}, {"note"}});
      }),
                  IsOk());
    }
  });

  const ChainVerifier chain = ReadBack();

  EXPECT_FALSE(chain.first_break());
  EXPECT_EQ(chain.head().event_count, 16 * 20 * 2);
}

TEST_F(StoreTest, WritersShareCommitsWhileTwoControllersKeepOneTreeUpToDate) {
  std::array<ChainWriter, 2> writers = {ChainWriter(*one), ChainWriter(*two)};
  const auto tree_head = [](Database& database) {
    return database.Ask<TreeHead>([](snodo::Sql& sql) -> absl::StatusOr<TreeHead> {
      ABSL_ASSIGN_OR_RETURN(TiledTree tree, CatchUpTree(sql, "p"));
      return tree.Head();
    });
  };
  Together(32, [&](int writer) {
    for (int i = 0; i < 40; ++i) {
      EXPECT_THAT(writers[writer % 2].Append(
                      "p", {{"first", {{"by", writer}}}, {"second", {{"by", writer}}}}),
                  IsOk());
      if (writer < 4) EXPECT_THAT(tree_head(Either(writer)), IsOk());
    }
  });

  EXPECT_FALSE(ReadBack().first_break());
  TreeHasher expected;
  Json first;
  for (const std::string& line : Sql("SELECT line FROM audit_events ORDER BY sequence")) {
    const Json event = Must(ParseJson(line));
    if (expected.size() % 2 == 0) first = event;
    ASSERT_EQ(event["data"], first["data"]);
    expected.Add(EventLeaf(TextMember(event, "event_hash")));
  }
  EXPECT_EQ(expected.size(), 32 * 40 * 2);
  EXPECT_THAT(tree_head(*one), IsOkAndHolds(expected.Head()));
  EXPECT_LT(std::stoi(Sql("SELECT count(DISTINCT xmin::text) FROM audit_events")[0]), 32 * 40 / 2);
  EXPECT_THAT(writers[0].Append("absent", {{"note"}}), StatusIs(StatusCode::kNotFound));
  // As a chain from before there were trees.
  Sql("DELETE FROM audit_tiles");
  EXPECT_THAT(tree_head(*two), IsOkAndHolds(expected.Head()));
}

TEST_F(StoreTest, AStateChangeAndItsEventsCommitTogetherOrNotAtAll) {
  Dice dice;
  Sql("CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''injected''; END'");
  const auto everything = [&] {
    return Sql(
        "SELECT (SELECT string_agg(id || revision, ',' ORDER BY id) FROM tasks) || (SELECT "
        "count(*) FROM steps) || ' ' || "
        "(SELECT count(*) FROM audit_events) || ' ' || (SELECT count(*) FROM spent_tokens) || ' ' "
        "|| (SELECT count(*) FROM memos)");
  };
  for (int i = 0; i < 12; ++i) {
    Must(Submit(*one, absl::StrCat("t", i)));
    const v1::Lease lease = Claim(*one, absl::StrCat("w", i), 1, absl::Hours(1)).at(0).lease();
    const Words before = everything();
    const auto table = dice.Pick<std::string>(
        {"tasks", "steps", "spent_tokens", "task_log", "memos", "audit_events", "audit_heads"});
    Sql("CREATE TRIGGER fault BEFORE INSERT OR UPDATE ON " + table + " EXECUTE FUNCTION fail()");

    ASSERT_THAT(Pass(*one, lease), StatusIs(StatusCode::kInternal, HasSubstr("injected")));
    ASSERT_EQ(everything(), before) << table;

    Sql("DROP TRIGGER fault ON " + table);
    ASSERT_THAT(Pass(*one, lease), IsOk());
    Claim(*one, absl::StrCat("coder", i), 1, absl::Hours(1));
  }
  EXPECT_FALSE(ReadBack().first_break());
  EXPECT_THAT(Sql("SELECT 1 FROM audit_events WHERE line LIKE '%token_consumed%'"), SizeIs(12));
}

TEST_F(StoreTest, ACoderDoesNotStartOnATokenThatIsAlreadySpent) {
  Must(Submit(*one, "t"));
  const v1::Lease lease = Claim(*one, "w").at(0).lease();
  // Whatever token comes next, someone has just spent it.
  Sql("CREATE FUNCTION spend() RETURNS trigger LANGUAGE plpgsql AS "
      "'BEGIN IF NEW.step_id <> ''x'' THEN INSERT INTO spent_tokens VALUES (NEW.id, ''x''); END "
      "IF; RETURN NEW; END';"
      "CREATE TRIGGER race BEFORE INSERT ON spent_tokens FOR EACH ROW EXECUTE FUNCTION spend()");

  EXPECT_THAT(Pass(*one, lease),
              StatusIs(StatusCode::kPermissionDenied, HasSubstr("already been spent")));
  EXPECT_EQ(Must(ReadTask(*one, "t")).state(), v1::TASK_STATE_JUDGING);
}

TEST_F(StoreTest, C3OfAResultAndASweepThatRaceOnlyOneCounts) {
  for (int i = 0; i < 20; ++i) {
    Must(Submit(*one, absl::StrCat("t", i)));
    const v1::Lease lease = Claim(*one, "w").at(0).lease();
    std::atomic<int> counted = 0;

    Together(4, [&](int racer) {
      counted += Pass(Either(racer), lease, /*as_sweep=*/racer < 2).ok() ? 1 : 0;
    });

    ASSERT_EQ(counted, 1);
    ASSERT_THAT(Claim(*one, absl::StrCat("coder", i), 9, absl::Hours(1)), SizeIs(1));
  }
}

TEST_F(StoreTest, AWorkerThatHasFallenSilentIsLeasedNothingUntilItSpeaks) {
  Must(Submit(*one, "t"));
  v1::AttendRequest hello;
  hello.set_worker("frozen");
  Must(StepQueue(*one, *keys, absl::ZeroDuration()).Register(hello));
  EXPECT_THAT(Claim(*one, "frozen"), IsEmpty());

  Must(StepQueue(*one, *keys, absl::Hours(1)).Renew("frozen", {}));

  EXPECT_THAT(Claim(*one, "frozen"), SizeIs(1));
}

TEST_F(StoreTest, C3ASweepSparesALeaseThatWasRenewedAfterItLooked) {
  Must(Submit(*one, "t"));
  for (int i = 0; i < StepQueue::kMaxLeases; ++i) ASSERT_THAT(Claim(*one, "w"), SizeIs(1));
  EXPECT_THAT(Claim(*one, "w"), IsEmpty());
  StepQueue queue(*one, *keys, absl::Hours(1));
  const std::vector<v1::Lease> seen = Must(queue.FindExhausted());
  ASSERT_THAT(seen, SizeIs(1));

  Must(queue.Renew("w", {seen.begin(), seen.end()}));

  EXPECT_THAT(Pass(*two, seen[0], /*as_sweep=*/true), StatusIs(StatusCode::kAborted));
  EXPECT_THAT(Pass(*two, seen[0]), IsOk());
}

TEST_F(StoreTest, EachStepGoesToOneWorkerWithOnlyItsOwnKey) {
  Together(8, [&](int i) {
    while (absl::IsUnavailable(Submit(Either(i), absl::StrCat("t", i / 2)).status())) {
    }
  });
  std::atomic<int> claimed = 0;

  Together(8, [&](int i) {
    for (const v1::Assignment& assignment :
         Claim(Either(i), absl::StrCat("w", i), 2, absl::Hours(1))) {
      ++claimed;
      EXPECT_THAT(assignment.credentials().api_keys(),
                  ElementsAre(::testing::Pair("needed", "one")));
    }
  });

  EXPECT_EQ(claimed, 4);
  EXPECT_THAT(Sql("SELECT 1 FROM audit_events WHERE line LIKE '%task_submitted%'"), SizeIs(4));
}

TEST_F(StoreTest, C4WakeUpsResumeAfterTheListeningConnectionFreezes) {
  Notifier notifier(*one);
  const auto listeners = [&] {
    return Sql(
        "SELECT pid FROM pg_stat_activity WHERE datname = 'store' AND query LIKE 'LISTEN%' AND "
        "state = 'idle'");
  };
  WaitUntil("it listens", [&] { return listeners().size() == 1; });
  const pid_t frozen = std::stoi(listeners()[0]);
  kill(frozen, SIGSTOP);
  EXPECT_NO_THROW(WaitUntil("it listens afresh", [&] { return listeners().size() == 2; }));
  Notifier::Subscription steps(notifier, kStepsTopic);
  while (steps.Wait()) {
  }

  EXPECT_THAT(Submit(*two, "t").status(), IsOk());

  EXPECT_TRUE(steps.Wait() || steps.Wait() || steps.Wait());
  kill(frozen, SIGCONT);
}

TEST_F(StoreTest, ADatabaseFromANewerVersionIsLeftAlone) {
  Sql("INSERT INTO migrations VALUES ('9999_future')");

  EXPECT_THAT(Database::Open(machine.DatabaseAddress("store")).status(),
              StatusIs(StatusCode::kFailedPrecondition, HasSubstr("newer")));
}

TEST_F(StoreTest, AProjectWithABacklogDoesNotHoldUpAnother) {
  Sql("INSERT INTO projects (id, display_name) VALUES ('q', 'q'); INSERT INTO audit_heads "
      "(project_id) VALUES ('q')");
  for (int i = 0; i < 30; ++i) Must(Submit(*one, absl::StrCat("busy", i)));
  Claim(*one, "first", 10, absl::Hours(1));
  for (int i = 0; i < 10; ++i) Must(Submit(*two, absl::StrCat("late", i), "q"));

  std::map<std::string, int> taken;
  for (const v1::Assignment& assignment : Claim(*two, "second", 8, absl::Hours(1)))
    ++taken[assignment.step().project_id()];

  EXPECT_THAT(taken, ElementsAre(::testing::Pair("p", 4), ::testing::Pair("q", 4)));
}

TEST_F(StoreTest, ADatabaseOfTheFirstFormatOpensWithAllThatItHeld) {
  machine.Sql("CREATE DATABASE first");
  const auto run = [&](const std::string& statement) { return machine.Sql(statement, "first"); };
  ChainHead head;
  const std::string line =
      AppendToChain(head, "p", absl::Now(),
                    ProjectEvent("protocol_adopted", {{"protocol_hash", "abc"}, {"by", "ana"}}));
  v1::Step step;
  step.set_id("t.1");
  v1::Task task;
  task.set_spec("As in sess_20260101_prod_000000");
  task.set_session_id("sess_20260102_rev_abcdef");
  run(absl::StrCat(
      Contents(SourceFolder() / "controller/store/migrations/0001_initial.sql"),
      "CREATE TABLE migrations (name text PRIMARY KEY); INSERT INTO migrations VALUES "
      "('0001_initial');"
      "INSERT INTO projects VALUES ('p', 'p', 'abc'); INSERT INTO audit_heads VALUES ('p', 1, '",
      head.hash,
      "');"
      "INSERT INTO audit_events VALUES ('p', 0, '",
      line, "'); INSERT INTO tasks (id, project_id, revision, body) VALUES ('t', 'p', 1, '\\x",
      absl::BytesToHexString(task.SerializeAsString()),
      "');"
      "INSERT INTO steps (id, task_id, labels, body) VALUES ('t.1', 't', '{}', '\\x",
      absl::BytesToHexString(step.SerializeAsString()), "')"));

  const std::unique_ptr<Database> upgraded = Must(Database::Open(machine.DatabaseAddress("first")));

  EXPECT_THAT(Must(ReadAuditPage(*upgraded, "p", {.size = 10})).lines, ElementsAre(line));
  EXPECT_THAT(run("SELECT hash || ' ' || applied_by FROM protocol_versions"),
              ElementsAre("abc ana"));
  EXPECT_THAT(run("SELECT project_id FROM steps"), ElementsAre("p"));
  EXPECT_THAT(run("SELECT session_id FROM tasks"), ElementsAre(task.session_id()));
  EXPECT_THAT(
      upgraded->Ask<Hash>([](snodo::Sql& sql) { return Must(CatchUpTree(sql, "p")).Head().root; }),
      IsOkAndHolds(EventLeaf(head.hash)));
  EXPECT_EQ(Claim(*upgraded, "worker").at(0).step().id(), "t.1");
  EXPECT_THAT(Submit(*upgraded, "new"), IsOk());
}

}  // namespace
}  // namespace snodo::test
