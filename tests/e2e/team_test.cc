// People working together through a team server.
#include "tests/support/team.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "tests/support/plans.h"

namespace snodo::test {
namespace {

TEST(TeamTest, AControllerDeliversWhatAnotherAdmittedWithItsOwnCertificates) {
  if (!EnterSwitchedNetwork()) return;
  Team team(2);
  team.admin().Govern({.execution = "delivery: merge_queue"});
  team.Share();
  team.controllers[1].Kill();
  Running run = team.admin().StartSnodo({"run", "touch a"});
  WaitUntil("it is submitted", [&] { return absl::StrContains(run.output(), "Task task_"); });

  team.controllers[0].Kill();
  team.controllers[1].Start();
  team.AddWorker();

  EXPECT_EQ(run.process.Wait(), 0) << run.output();
  EXPECT_THAT(team.git.Git({"ls-tree", "main", "a"}), HasSubstr("blob"));
}

TEST(TeamTest, HostsThatShareNothingCarryATaskFromProducerToReviewerToTheRemote) {
  if (!EnterSwitchedNetwork()) return;
  ModelServer models;
  const ModelScript coder = CoderDoes({WriteFileAnswer("docs/note.md", "A note.\n")});
  models.Script([&](const ModelCall& call) {
    return call.validator == "conventions" ? Verdict(call, "warn", "the name is vague")
                                           : coder(call);
  });
  Team team(2);
  for (int i = 0; i < 3; ++i) team.AddWorker();
  team.UseModels(models);
  team.admin().Init("2+n", {{"docs/index.md", "Docs.\n"}, {"check.sh", "test -s docs/index.md\n"}},
                    "sh check.sh");
  team.admin().Commit({});
  team.Share();
  const UserProject& producer =
      *team.Add("ana", {}, {"person", "--email", "ana@example.com"}).project;
  const UserProject& reviewer = *team.Add("ben").project;
  WaitUntil("all workers are there",
            [&] { return team.Admin({"worker", "status"})["workers"].size() == 3; });

  const Json escalated = producer.RunTask("Add a note to the docs");
  ASSERT_THAT(escalated, EndsAs("escalated"));
  const std::string task = escalated["task_id"];
  EXPECT_THAT(producer.Snodo({"authorize", task, "--yes"}).err,
              HasSubstr("you cannot authorise your own task"));
  ASSERT_THAT(reviewer.Payload({"authorize", task, "--yes"}), EndsAs("completed"));
  EXPECT_THAT(producer.Snodo({"task", "land", task, "--mode", "reviewer"}).err,
              HasSubstr("you cannot land your own task"));
  EXPECT_THAT(reviewer.Snodo({"mode", "change", "reviewer"}), Exits(0));
  EXPECT_EQ(producer.Payload({"mode", "show"})["mode"], "producer");
  // The rest goes through whichever controller is left.
  team.controllers[0].Kill();

  EXPECT_THAT(reviewer.Payload({"task", "land", task}), EndsAs("landed"));

  EXPECT_EQ(team.git.Git({"show", "main:docs/note.md"}), "A note.");
  EXPECT_EQ(team.git.Git({"log", "-1", "--format=%an %ae", "main"}), "ana ana@example.com");
  EXPECT_EQ(reviewer.Events("decision_record_issued").at(0)["resolved_by"], "ben");
  EXPECT_THAT(producer.Snodo({"audit", "verify"}), Exits(0));
  EXPECT_THAT(producer.Snodo({"notes", "fetch"}), Exits(0));
  producer.Git({"fetch", "--quiet"});
  EXPECT_THAT(producer.Snodo({"why", "origin/main"}).out,
              AllOf(HasSubstr("\ngoverned\n"), HasSubstr("ben signed `proceed`"),
                    HasSubstr("mode reviewer")));
  const Host& worker = team.workers[0].host;
  EXPECT_THAT(
      worker.machine.Run(worker.On({"test", "-e", team.controllers[1].host.machine.root()}), "/"),
      Exits(1));
}

class OneServerTest : public ::testing::Test {
 protected:
  OneServerTest() { team.AddWorker(); }

  Team team;
};

TEST_F(OneServerTest, ApprovalsAreOfOneCommitByDifferentPeopleWhoHadNoHandInIt) {
  team.admin().Govern({.execution = "delivery: merge_queue, approvals: 2"});
  team.Share();
  const UserProject& ana = *team.Add("ana").project;
  const UserProject& ben = *team.Add("ben").project;
  const UserProject& bot = *team.Add("bot", {}, {"agent", "--sponsor", "ana"}).project;
  const std::string task = bot.RunTask("echo one >> note")["task_id"];

  EXPECT_THAT(bot.Snodo({"authorize", task, "--yes"}).err, HasSubstr("only for people"));
  EXPECT_THAT(ana.Snodo({"authorize", task, "--yes"}).err,
              HasSubstr("cannot approve your own task"));
  EXPECT_THAT(ben.Payload({"authorize", task, "--yes"}), EndsAs("escalated"));
  EXPECT_THAT(ben.Snodo({"authorize", task, "--yes"}).err,
              HasSubstr("approved this commit already"));
  bot.Payload({"run", "--retry", task});
  EXPECT_EQ(ben.Payload({"authorize"})["pending"][0]["decisions"][0]["approvals_wanted"], 2);
  EXPECT_THAT(team.admin().Payload({"authorize", task, "--yes"}), EndsAs("escalated"));
  EXPECT_EQ(team.git.Git({"rev-list", "--count", "main"}), "1");

  EXPECT_THAT(ben.Payload({"authorize", task, "--yes"}), EndsAs("landed"));
  EXPECT_EQ(team.git.Git({"show", "main:note"}), "one\none");
}

TEST_F(OneServerTest, RolesLimitModesAndAPlanRunsUnderThem) {
  team.admin().Govern({.execution = "delivery: merge_queue", .more = R"(roles:
  - {role_id: writer, name: Writer, permissions: [edit, dispatch]}
  - {role_id: lander, name: Lander, permissions: [merge, anything_else]}
)"});
  team.Share();
  const UserProject& ana = *team.Add("ana", {"--roles", "writer"}).project;
  WritePlan(ana, "p", {{"", {{"1.1_a", "touch a"}}}, {"1", {{"2.1_b", "cp a b"}}}});

  EXPECT_THAT(ana.Snodo({"run", "touch x"}).err, HasSubstr("needs a role with merge"));
  EXPECT_THAT(ana.Snodo({"plan", "run", "p"}).err, HasSubstr("needs a role with merge"));
  EXPECT_THAT(team.admin().Snodo({"admin", "grant", "ana", "--roles", "boss"}).err,
              HasSubstr("its roles are writer, lander"));
  team.Admin({"grant", "ana", "--roles", "writer,lander"});

  EXPECT_THAT(ana.Snodo({"plan", "run", "p"}), Exits(0));
  EXPECT_EQ(team.git.Git({"diff", "--name-only", "main~2", "main"}), "a\nb");
  EXPECT_THAT(ana.Snodo({"whoami"}).out, HasSubstr("member, as writer, lander"));
}

TEST_F(OneServerTest, OnlyAnAdministratorChangesTheProtocolAndIsShownWhatItLoosens) {
  const UserProject& admin = team.admin();
  admin.Govern({.execution = "delivery: merge_queue, max_recovery_depth: 0"},
               {{"check.sh", "test ! -e bad\n"}});
  team.Share();
  const UserProject& ana = *team.Add("ana").project;
  const Files lax = {{".snodo/protocol.yml", absl::StrReplaceAll(admin.Read(".snodo/protocol.yml"),
                                                                 {{"[admit, tests]", "[admit]"},
                                                                  {"name: Script", "name: Lax"}})}};
  ana.Write(lax);
  admin.Write(lax);

  const Json refused = ana.RunTask("touch bad");
  EXPECT_THAT(refused, EndsAs("blocked"));
  EXPECT_THAT(TextMember(refused, "progress"), HasSubstr("the server's protocol applies"));
  EXPECT_THAT(ana.Snodo({"protocol", "apply", "--yes"}).err, HasSubstr("lacks admin access"));
  EXPECT_THAT(ana.Snodo({"protocol", "diff"}), Exits(1));
  const Ran declined = admin.Snodo({"protocol", "apply"}, "n\n");
  EXPECT_THAT(declined, Exits(1));
  EXPECT_THAT(declined.out,
              HasSubstr("Admits nothing more:\n  name: Script becomes Lax\nMay admit what was "
                        "refused before:\n  modes[work].validators: removed tests"));
  EXPECT_THAT(admin.Snodo({"protocol", "apply"}, "y\n"), Exits(0));

  EXPECT_THAT(ana.Snodo({"protocol", "diff"}), Exits(0));
  const Json versions = ana.Payload({"protocol", "history"})["versions"];
  ASSERT_THAT(versions, SizeIs(2));
  EXPECT_EQ(versions[0]["applied_by"], "admin");
  EXPECT_EQ(versions[0]["loosenings"], ana.Events("protocol_adopted").at(1)["loosenings"]);
  EXPECT_THAT(ana.Snodo({"protocol", "diff", "--against",
                         TextMember(versions[1], "protocol_hash").substr(0, 8)})
                  .out,
              HasSubstr("removed tests"));
  EXPECT_THAT(ana.RunTask("touch bad"), EndsAs("landed"));
}

TEST_F(OneServerTest, TheServerPushesOverSshWithItsOwnKeyAndGatesOutsideBranches) {
  team.admin().Govern({.execution = "delivery: merge_queue"});
  team.Share();
  const UserProject& ana = *team.Add("ana").project;
  team.Admin({"project", "add", "--remote", team.git.SshUrl()});
  ASSERT_THAT(team.admin().Snodo({"admin", "config", "set", "code_hosts.git.ssh_key", "-"},
                                 Contents(team.git.ssh_key())),
              Exits(0));
  EXPECT_THAT(ana.Snodo({"run", "touch x"}).err, HasSubstr("Host key verification failed"));
  team.Admin({"config", "set", "code_hosts.git.known_hosts", Contents(team.git.known_hosts())});
  ana.Git({"switch", "--quiet", "--create", "mine"});
  ana.Commit({{"by_hand", ""}});

  EXPECT_THAT(ana.Snodo({"validate", "--base", "main"}), Exits(0));
  EXPECT_THAT(ana.Payload({"submit"}), EndsAs("landed"));

  EXPECT_EQ(team.git.Git({"diff", "--name-only", "main~1", "main"}), "by_hand");
  EXPECT_EQ(team.Admin({"config", "show"})["settings"]["code_hosts.git.ssh_key"], "****");
}

TEST_F(OneServerTest, DoctorNamesWhatIsWrong) {
  const HttpServer provider([](const ServedRequest& request) {
    const bool known = request.path == "/v1/models" &&
                       request.headers.contains("anthropic-version") &&
                       request.headers.at("x-api-key") == "right";
    return ServedResponse{.status = known ? 200 : 401, .pieces = {"{}"}};
  });
  team.admin().Govern(
      {.execution = "delivery: merge_queue, worker_labels: [gpu]",
       .validators = {"{validator_id: judge, validator_type: llm, criteria: [c]}"}});
  team.Share();
  EXPECT_THAT(team.admin().Snodo({"doctor"}).out, HasSubstr("no API key for `anthropic`"));
  team.Admin({"provider", "add", "anthropic", "--base-url", provider.url(), "--key", "wrong"});

  const Ran sick = team.admin().Snodo({"doctor"});

  EXPECT_THAT(sick, Exits(1));
  EXPECT_THAT(sick.out, AllOf(HasSubstr("the key is not accepted"),
                              HasSubstr("0 workers with the labels gpu")));
  team.Admin({"provider", "add", "anthropic", "--key", "right"});
  team.AddWorker({"--labels", "gpu"});
  WaitUntil("all is well", [&] { return team.admin().Snodo({"doctor"}).code == 0; });
}

}  // namespace
}  // namespace snodo::test
