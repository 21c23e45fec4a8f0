// The audit chain against whoever runs the database, its file on a laptop, and its copy on a team
// server.
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "common/audit/chain.h"
#include "common/base/text.h"
#include "tests/support/paths.h"
#include "tests/support/team.h"

namespace snodo::test {
namespace {

constexpr const char* kLog = ".snodo/audit.log";

Words LinesOf(const std::string& text) { return absl::StrSplit(text, '\n', absl::SkipEmpty()); }

// A log of `count` events, as another program might have left it.
std::string OldLog(int count) {
  ChainHead head;
  std::string text;
  while (head.event_count < count)
    text += AppendToChain(head, "old", absl::Now(), {"note", {{"n", head.event_count}}}) + "\n";
  return text;
}

// As a careful forger would: every hash is made good, and the tree is left to be built again.
void StoreChain(const Machine& machine, const Words& lines) {
  ChainHead head;
  std::string script = "DELETE FROM audit_events; DELETE FROM audit_tiles;";
  for (const std::string& line : lines) {
    const Json event = Must(ParseJson(line));
    absl::Time time;
    absl::ParseTime(absl::RFC3339_full, TextMember(event, "timestamp"), &time, nullptr);
    const std::string made = AppendToChain(head, TextMember(event, "project_id"), time,
                                           {event["event_type"], event["data"]});
    absl::StrAppend(&script, "INSERT INTO audit_events SELECT id, ", head.event_count - 1,
                    ", $line$", made, "$line$ FROM projects;");
  }
  machine.Sql(absl::StrCat(script, "UPDATE audit_heads SET event_count = ", head.event_count,
                           ", hash = '", head.hash, "'"));
}

class HistoryTest : public EndToEnd {
 protected:
  HistoryTest() { project.Govern({}); }

  std::string Export() const { return project.Snodo({"audit", "export"}).out; }
  Json Verify(Words flags = {}) const {
    flags.insert(flags.begin(), {"audit", "verify"});
    return project.Payload(flags);
  }
  void Save(const std::string& name, const Words& command) const {
    const Ran ran = project.Snodo(command);
    ASSERT_THAT(ran, Exits(0));
    WriteFiles(machine.root(), {{name, ran.out}});
  }
};

TEST_F(HistoryTest, C2ACutOrRewrittenChainFailsAgainstAnEarlierCheckpointWhichSaysWhatIsMissing) {
  project.RunTask("touch x");
  const std::string log = Export();
  const Words lines = LinesOf(log);
  Save("key", {"audit", "key"});
  Save("checkpoint", {"audit", "checkpoint"});
  const Words offline = {"--file", "../log", "--checkpoint", "../checkpoint", "--key", "../key"};
  const auto verify_export = [&] {
    Save("log", {"audit", "export"});
    return Verify(offline);
  };
  ASSERT_EQ(verify_export()["valid"], true);

  StoreChain(machine, {lines.begin(), lines.end() - 2});
  for (const Json& found : {Verify(), verify_export()}) {
    EXPECT_EQ(found["exit_code"], 1);
    EXPECT_EQ(found["reason"], "history_truncated");
    EXPECT_THAT(TextMember(found, "detail"),
                HasSubstr(absl::StrCat("events ", lines.size() - 2, " to ", lines.size() - 1,
                                       " are missing")));
  }
  EXPECT_THAT(project.Snodo({"task", "list"}).err,
              AllOf(HasSubstr("ALARM"), HasSubstr("are missing")));

  StoreChain(machine, LinesOf(absl::StrReplaceAll(log, {{"touch x", "touch y"}})));
  EXPECT_THAT(project.Snodo({"run", "touch z"}).err, HasSubstr("ALARM"));
  EXPECT_EQ(Verify()["reason"], "history_rewritten");
  EXPECT_EQ(verify_export()["reason"], "history_rewritten");
  EXPECT_EQ(Verify({"--file", "../log"})["valid"], true);
  EXPECT_EQ(project.Read(kLog), log);

  EXPECT_THAT(project.Snodo({"audit", "trust"}), Exits(0));
  EXPECT_THAT(project.Snodo({"task", "list"}).err,
              AllOf(Not(HasSubstr("ALARM")), HasSubstr("holds another chain")));
  EXPECT_EQ(project.Snodo({"task", "list"}).err, "");
  EXPECT_EQ(project.Read(kLog), log);

  Must(RemoveTree(project.folder() / kLog));
  machine.Sql("DELETE FROM audit_events; DELETE FROM audit_heads");
  EXPECT_EQ(Verify()["reason"], "history_truncated");
}

TEST_F(HistoryTest, EventsRewrittenUnderTheOldTreeShowEvenToAMachineThatRemembersNothing) {
  project.RunTask("touch x");
  const std::string log = Export();
  machine.Sql("CREATE TABLE kept AS TABLE audit_tiles");
  StoreChain(machine, LinesOf(absl::StrReplaceAll(log, {{"touch x", "touch y"}})));
  machine.Sql("INSERT INTO audit_tiles TABLE kept");
  Must(RemoveTree(machine.snodo_home() / "checkpoints"));

  EXPECT_EQ(Verify()["reason"], "tree_mismatch");
  EXPECT_THAT(project.Snodo({"audit", "checkpoint"}), Exits(1));
  EXPECT_THAT(project.Snodo({"audit", "trust"}), Exits(1));
}

TEST_F(HistoryTest, ACommandThatSucceedsSaysSoIfOnlyItsCheckpointIsRefused) {
  project.RunTask("touch x");
  machine.Sql("ALTER TABLE signing_keys RENAME TO kept");
  for (const char* state : {"53000", "57000"}) {
    machine.Sql(absl::StrCat(
        "CREATE OR REPLACE FUNCTION refuse() RETURNS SETOF kept LANGUAGE plpgsql AS $$BEGIN RAISE "
        "SQLSTATE '",
        state, "'; END$$; CREATE OR REPLACE VIEW signing_keys AS SELECT * FROM refuse()"));
    const Ran listed = project.Snodo({"task", "list"});
    EXPECT_THAT(listed, Exits(0));
    EXPECT_THAT(listed.err, HasSubstr("the audit history was not checked")) << state;
  }
  EXPECT_EQ(project.Snodo({"down"}).err, "");
}

TEST_F(HistoryTest, ARotatedKeyIsFollowedAndASwappedOneIsNot) {
  const std::string start = project.Head();
  project.RunTask("touch x");
  Save("old", {"audit", "key"});
  Save("both", {"audit", "key", "--rotate"});
  EXPECT_EQ(project.Snodo({"run", "touch y"}).err, "");
  const auto bypassed = [&](const std::string& key) {
    return project.Payload({"verify", start + "..", "--key", key})["bypassed"];
  };

  EXPECT_EQ(bypassed("../both"), 0);
  EXPECT_EQ(bypassed("../old"), 1);
  EXPECT_THAT(project.Events("signing_key_rotated"), SizeIs(1));

  machine.Sql("DELETE FROM signing_keys");
  EXPECT_EQ(Verify()["reason"], "key_changed");
  EXPECT_THAT(project.Snodo({"audit", "key"}), Exits(1));
  machine.Sql("INSERT INTO signing_keys VALUES (2, 'my own')");
  EXPECT_THAT(project.Snodo({"audit", "trust"}).err, HasSubstr("--rotate"));
  project.Snodo({"audit", "key", "--rotate"});
  EXPECT_THAT(project.Snodo({"audit", "trust"}), Exits(0));
  EXPECT_EQ(Verify()["valid"], true);
}

TEST_F(HistoryTest, TheOriginalsLogIsImportedContinuedAndVerifiedByPython) {
  SKIP_WITHOUT_CORPUS();
  const std::string original = Contents(CorpusFolder() / "audit/peer-audit.log");
  project.Write({{kLog, original}});

  EXPECT_THAT(project.RunTask("echo Grüße 👋 > x"), EndsAs("landed"));

  const std::string log = Export();
  ASSERT_THAT(LinesOf(original), SizeIs(53));
  EXPECT_THAT(log, AllOf(StartsWith(original), HasSubstr("task_merged")));
  EXPECT_EQ(project.Read(kLog), log);
  Save("proof", {"audit", "prove", "51", "--json"});
  const Ran python = machine.Run({"python3", "-c", R"(
import base64, hashlib, json, sys
previous, leaves = "0" * 64, []
for number, line in enumerate(sys.stdin):
    event = json.loads(line)
    claimed = event.pop("event_hash")
    assert (event["sequence"], event["previous_hash"]) == (number, previous)
    previous = hashlib.sha256(json.dumps(event, sort_keys=True).encode()).hexdigest()
    assert previous == claimed
    leaves.append(hashlib.sha256(b"\0" + bytes.fromhex(claimed)).digest())
def root(nodes):
    if len(nodes) == 1: return nodes[0]
    split = 1 << (len(nodes) - 1).bit_length() - 1
    return hashlib.sha256(b"\1" + root(nodes[:split]) + root(nodes[split:])).digest()
proof = json.load(open("proof"))
assert base64.b64decode(proof["checkpoint"].split("\n")[2]) == root(leaves)
assert base64.b64decode(proof["proof"][0]) == leaves[50]
print(len(leaves))
)"},
                                 machine.root(), log);
  EXPECT_THAT(python, Exits(0));
  EXPECT_EQ(CleanText(python.out), absl::StrCat(LinesOf(log).size()));
}

TEST_F(HistoryTest, ABrokenOldLogStopsTheFirstRunAndOneThatAnEditorSavedDoesNot) {
  const std::string old = OldLog(5000);
  project.Write({{kLog, absl::StrReplaceAll(old, {{"\"n\": 4321", "\"n\": 0"}})}});
  const Ran refused = project.Snodo({"run", "touch x"});
  EXPECT_THAT(refused, Exits(1));
  EXPECT_THAT(refused.err, AllOf(HasSubstr("broken at event 4321"), HasSubstr("move it away")));
  EXPECT_THAT(machine.Sql("SELECT 1 FROM audit_events"), IsEmpty());

  const std::string saved = "\xEF\xBB\xBF" + absl::StrJoin(LinesOf(old), "\r\n\r\n");
  project.Write({{kLog, saved}});
  EXPECT_THAT(project.Snodo({"run", "touch x"}).err, HasSubstr("Imported 5000 events"));

  const std::string log = Export();
  ASSERT_TRUE(log.starts_with(old));
  EXPECT_TRUE(project.Read(kLog) == saved + "\n" + log.substr(old.size()));
  // A writer that was killed in mid-line.
  project.Write({{kLog, log.substr(0, log.size() - 100)}});
  EXPECT_EQ(project.Snodo({"task", "list"}).err, "");
  EXPECT_TRUE(project.Read(kLog) == log);
}

TEST_F(HistoryTest, AChainFromBeforeTheTreeGetsOneAndAnUnrelatedFileIsLeftAlone) {
  project.RunTask("touch x");
  EXPECT_EQ(project.Git({"status", "--porcelain"}), "");
  const Json before = project.Payload({"audit", "checkpoint"});
  machine.Sql(
      "DROP TABLE audit_tiles, signing_keys, attestations; DELETE FROM migrations WHERE name = "
      "'0005_evidence';"
      "ALTER TABLE audit_heads ADD FOREIGN KEY (project_id) REFERENCES projects");
  project.Snodo({"down"});
  Must(RemoveTree(machine.snodo_home() / "checkpoints"));
  const std::string unrelated = OldLog(100);
  project.Write({{kLog, unrelated}});

  const Ran after = project.Snodo({"audit", "checkpoint", "--json"});

  EXPECT_EQ(after.json()["root"], before["root"]);
  EXPECT_THAT(after.err, HasSubstr("is left as it is"));
  EXPECT_EQ(project.Snodo({"run", "touch y"}).err, "");
  EXPECT_EQ(Verify()["valid"], true);
  EXPECT_EQ(project.Read(kLog), unrelated);
}

TEST_F(HistoryTest, TheLogIsFilteredAndFollowed) {
  project.Write({{kLog, OldLog(2300)}});
  const std::string first = project.RunTask("echo Grüße > x")["task_id"];
  const std::string second = project.RunTask("touch y")["task_id"];
  const auto found = [&](Words flags) {
    flags.insert(flags.begin(), {"audit", "log"});
    Words events;
    for (const Json& event : Json(project.Payload(flags)["events"])) {
      const Json& data = event["data"];
      events.push_back(data.contains("n")
                           ? DumpJson(data["n"])
                           : TextMember(event, "event_type") + " " + TextMember(data, "task_ref"));
    }
    return events;
  };

  EXPECT_THAT(found({}), SizeIs(50));
  EXPECT_THAT(found({"--type", "NOTE", "-n", "0"}), SizeIs(2300));
  EXPECT_THAT(found({"--type", "note", "-n", "2"}), ElementsAre("2298", "2299"));
  EXPECT_THAT(found({"--type", "task_submitted,task_merged", "--task", second}),
              ElementsAre("task_submitted " + second, "task_merged " + second));
  EXPECT_THAT(found({"--grep", "Grüße", "--type", "task_merged", "--since", "1d"}),
              ElementsAre("task_merged " + first));
  EXPECT_THAT(found({"--until", "2020-01-01"}), IsEmpty());
  EXPECT_THAT(project.Snodo({"audit", "log", "--since", "lately"}), Exits(2));

  const Running follow =
      project.StartSnodo({"audit", "log", "--follow", "--type", "task_merged", "-n", "1"});
  WaitUntil("the last one is shown", [&] { return absl::StrContains(follow.output(), second); });
  const std::string third = project.RunTask("touch z")["task_id"];
  WaitUntil("the new one is shown", [&] { return absl::StrContains(follow.output(), third); });
  EXPECT_THAT(LinesOf(follow.output()), ElementsAre(HasSubstr(second), HasSubstr(third)));
}

TEST(CloudTest, ATeamServerContinuesAnOldLogKeepsALaptopsCopyAndRefusesAFork) {
  Team team;
  team.admin().Govern({}, {{".snodo/.gitignore", "project.json\naudit.log\n"}});
  const std::string old = OldLog(3);
  team.admin().Write({{kLog, old}});
  team.Share();
  EXPECT_THAT(team.admin().Snodo({"audit", "export"}).out,
              AllOf(StartsWith(old), HasSubstr("protocol_adopted")));
  const Teammate& ana = team.Add("ana");
  const UserProject& laptop = *ana.project;
  const auto copy = [&] {
    return team.admin().Snodo({"audit", "export", "--copy", "ana/desk"}).out;
  };
  EXPECT_THAT(laptop.Snodo({"cloud", "connect", ana.token, "--url", "https://api.snodo.dev"}).err,
              HasSubstr("nothing is sent"));
  EXPECT_THAT(laptop.Snodo({"cloud", "connect", "wrong", "--url", team.url()}), Exits(1));
  EXPECT_EQ(laptop.Payload({"cloud", "status"})["connected"], false);
  laptop.Snodo({"context", "use", "local"});
  ASSERT_THAT(
      laptop.Snodo({"cloud", "connect", "-", "--url", team.url(), "--name", "desk"}, ana.token),
      Exits(0));

  const auto wait_for_copy = [&] {
    WaitUntil("the events are copied", [&] {
      return laptop.Payload({"cloud", "status"})["last_synced_sequence"] ==
             LinesOf(laptop.Read(kLog)).size() - 1;
    });
  };
  ASSERT_THAT(laptop.RunTask("touch x"), EndsAs("landed"));
  wait_for_copy();
  // Events that were seen but not copied go with the next command, though it adds none.
  ASSERT_THAT(laptop.Snodo({"config", "set", "cloud.sync_enabled", "false"}), Exits(0));
  laptop.RunTask("touch w");
  laptop.Snodo({"config", "set", "cloud.sync_enabled", "true"});
  laptop.Snodo({"task", "list"});
  wait_for_copy();
  const std::string log = laptop.Read(kLog);
  const Words lines = LinesOf(log);

  EXPECT_EQ(copy(), log);
  EXPECT_THAT(team.admin().Snodo({"audit", "verify", "--copy", "ana/desk"}), Exits(0));
  EXPECT_THAT(team.admin().Snodo({"audit", "log", "--copy", "ana"}).err,
              HasSubstr("it has ana/desk"));
  EXPECT_EQ(laptop.Payload({"cloud", "sync"})["sent"], 0);
  EXPECT_THAT(laptop.Snodo({"cloud", "status"}).out, Not(HasSubstr(ana.token)));

  const Words rewritten =
      LinesOf(absl::StrReplaceAll(log + lines.back(), {{"touch x", "touch y"}}));
  for (const Words& fork : {rewritten, Words(rewritten.begin(), rewritten.end() - 1),
                            Words(lines.begin(), lines.end() - 2)}) {
    StoreChain(ana.host.machine, fork);
    EXPECT_THAT(laptop.Snodo({"cloud", "sync"}),
                AllOf(Exits(1), ::testing::Field(&Ran::err, HasSubstr("fork"))));
  }
  EXPECT_THAT(laptop.Snodo({"cloud", "status"}).out, HasSubstr("The last sync failed"));
  EXPECT_EQ(copy(), log);

  EXPECT_THAT(laptop.Snodo({"cloud", "disconnect"}), Exits(0));
  EXPECT_THAT(Contents(ana.host.machine.snodo_home() / "config.yml"), Not(HasSubstr(ana.token)));
  EXPECT_THAT(laptop.Snodo({"cloud", "sync"}).err, HasSubstr("cloud connect"));
}

}  // namespace
}  // namespace snodo::test
