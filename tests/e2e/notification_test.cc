// What people are told about tasks, and where.
#include <csignal>

#include "cli/local/layout.h"
#include "snodo/v1/notification_service.grpc.pb.h"
#include "tests/support/doubter.h"
#include "tests/support/notice_targets.h"
#include "tests/support/team.h"

namespace snodo::test {
namespace {

std::string EventOf(const Received& got) { return TextMember(got.body, "event"); }

Words EventsOf(const std::vector<Received>& received) {
  Words events;
  std::ranges::transform(received, std::back_inserter(events), EventOf);
  return events;
}

class NotificationTest : public EndToEnd {
 protected:
  NotificationTest() { project.Govern({.validators = {kDoubter}}); }

  // `more` is further keys of the section, each after a comma.
  void Configure(const std::string& list, const std::string& more = "") {
    WriteFiles(machine.snodo_home(),
               {{"config.yml", "notifications: {targets: [" + list + "]" + more + "}\n"}});
  }
  std::string EveryType() const {
    return absl::StrJoin(
        Words{"ntfy", "webhook", "slack", "discord", "teams"}, ", ",
        [&](std::string* out, const std::string& type) { *out += targets.Yaml(type); });
  }
  void AwaitEmptyOutbox() const {
    WaitUntil("the outbox is empty", [&] { return machine.Sql("SELECT id FROM outbox").empty(); });
  }

  NoticeTargets targets;
};

TEST_F(NotificationTest, EveryTypeGetsTheDecisionWithItsLinkAndShowsTextAsText) {
  const std::string text = "<!channel> @everyone **b** [x](http://x.test) <at>a</at> & X-Click: no";
  machine.StartStack();
  WriteFiles(machine.snodo_home(), {{"stack/console.url", "http://127.0.0.1:4000/\n"}});
  Configure(EveryType());

  const Json payload = project.RunTask(
      "# " + text +
      " ```\r\nprintf '``` @here \\033[2J\\r\\nX-Title: %01000d' 0 | tr 0 '&' > doubtful");

  ASSERT_THAT(payload, EndsAs("escalated"));
  const std::string id = payload["task_id"];
  std::set<std::string> types;
  for (const Received& got : targets.Await(5)) {
    SCOPED_TRACE(got.type);
    types.insert(got.type);
    EXPECT_THAT(got.literal, AllOf(HasSubstr(text), HasSubstr("doubter"), HasSubstr("@here")));
    EXPECT_THAT(got.interpreted,
                AllOf(Not(HasSubstr("@")), Not(HasSubstr("channel")), Not(HasSubstr("&"))));
    EXPECT_THAT(got.literal + got.interpreted,
                AllOf(HasSubstr(id + " needs a decision"), HasSubstr("snodo authorize " + id)));
    EXPECT_THAT(got.request.body, Not(HasSubstr("\x1b")));
    EXPECT_EQ(got.link, "http://127.0.0.1:4000/#/tasks/" + id);
  }
  EXPECT_THAT(types, SizeIs(5));
}

TEST_F(NotificationTest, EachJobIsAnnouncedOnceAsTheMostParticularEventThatIsWanted) {
  Configure(targets.Yaml("webhook", ", token: tk_1, headers: {X-Team: blue}"));
  const std::string landed = project.RunTask("touch a")["task_id"];
  targets.Await(1);
  project.RunTask("echo false > check.sh");
  targets.Await(2);
  const std::string doubted = project.RunTask("touch doubtful")["task_id"];
  targets.Await(3);
  ASSERT_THAT(project.Payload({"authorize", doubted, "--yes"}), EndsAs("landed"));
  targets.Await(4);
  EXPECT_THAT(project.Snodo({"validate", "touch b"}), Exits(0));
  Configure(targets.Yaml("webhook"), ", events: [Task_Halted]");
  ASSERT_THAT(project.RunTask("touch b"), EndsAs("escalated"));
  ASSERT_THAT(project.RunTask("rm doubtful"), EndsAs("landed"));
  AwaitEmptyOutbox();

  const std::vector<Received> got = targets.received();
  ASSERT_THAT(EventsOf(got), ElementsAre("job_finished", "task_halted", "authorization_needed",
                                         "job_finished", "task_halted"));
  EXPECT_EQ(TextMember(got[0].body, "task_id"), landed);
  EXPECT_EQ(got[0].body["status"], "landed");
  EXPECT_EQ(got[0].body["title"], "touch a");
  EXPECT_EQ(got[0].body["url"], Json());
  EXPECT_EQ(got[0].request.headers.at("authorization"), "Bearer tk_1");
  EXPECT_EQ(got[0].request.headers.at("x-team"), "blue");
  EXPECT_EQ(got[1].body["status"], "blocker");
  EXPECT_THAT(got[1].literal, HasSubstr("tests"));
}

TEST_F(NotificationTest, ATargetThatFailsIsTriedAgainAndKeepsAnIdleStackUp) {
  machine.environment["SNODO_IDLE_TIME"] = "2s";
  Configure(targets.Yaml("webhook"));
  targets.FailWith({{.status = 503}, {.status = 429, .headers = {{"Retry-After", "1"}}}});

  ASSERT_THAT(project.RunTask("touch a"), EndsAs("landed"));

  EXPECT_THAT(EventsOf(targets.Await(1)), ElementsAre("job_finished"));
  EXPECT_EQ(targets.requests(), 3);
  WaitUntil("the stack stops",
            [&] { return LockFile(StackLayout(machine.snodo_home()).lock(), false).ok(); });
  EXPECT_THAT(Contents(StackLayout(machine.snodo_home()).log()),
              AllOf(HasSubstr("HTTP 503"), Not(HasSubstr(NoticeTargets::kSecret))));
}

TEST_F(NotificationTest, ATargetThatHangsHoldsUpNoTaskAndAKilledControllerLosesNothing) {
  Configure(targets.Yaml("webhook"));
  targets.FailWith(
      {{.status = 503, .pieces = {"wait"}, .ending = ServedResponse::Ending::kFallSilent}});
  const std::string first = project.RunTask("touch a")["task_id"];
  WaitUntil("it is being sent", [&] { return targets.requests() == 1; });
  kill(machine.StackProcess("snodo-controller"), SIGKILL);
  EXPECT_THAT(
      machine.Sql("SELECT encode(sealed, 'escape') FROM outbox"),
      ElementsAre(AllOf(Not(HasSubstr(NoticeTargets::kSecret)), Not(HasSubstr("touch a")))));

  machine.Sql("UPDATE outbox SET due = now()");

  EXPECT_EQ(TextMember(targets.Await(1)[0].body, "task_id"), first);
}

TEST_F(NotificationTest, ARefusalIsNotTriedAgain) {
  Configure(targets.Yaml("webhook"));
  targets.FailWith({{.status = 403}});

  ASSERT_THAT(project.RunTask("touch a"), EndsAs("landed"));

  AwaitEmptyOutbox();
  EXPECT_EQ(targets.requests(), 1);
}

TEST_F(NotificationTest, ASilentJobIsReportedOnceAndItsWorkerNeverLearnsTheTarget) {
  project.Govern({.execution = "delivery: local_merge, worker_labels: [mute]"});
  Configure(targets.Yaml("webhook"), ", silence_threshold_seconds: 1");
  const std::string id = project.Payload({"run", "touch a", "--background"})["task_id"];
  v1::AttendRequest hello;
  hello.set_worker("mute");
  hello.set_slots(1);
  hello.add_labels("mute");
  std::string assigned;
  machine.Connect()
      .Read(&WorkerStub::Attend, hello,
            [&](const v1::AttendResponse& news) {
              assigned = news.SerializeAsString();
              return news.assignments().empty() ? absl::OkStatus() : absl::CancelledError();
            })
      .IgnoreError();

  EXPECT_THAT(assigned, AllOf(HasSubstr(id), Not(HasSubstr(NoticeTargets::kSecret))));
  EXPECT_THAT(targets.Await(1)[0].literal, HasSubstr(id + " has been silent for 1s"));
  ASSERT_THAT(project.Snodo({"job", "cancel", id}), Exits(0));
  AwaitEmptyOutbox();
  EXPECT_THAT(EventsOf(targets.received()), ElementsAre("job_silent", "job_finished"));
}

TEST_F(NotificationTest, AJobThatHasBeenHeardFromIsNotSilent) {
  project.Govern({.execution = "delivery: local_merge, worker_labels: [absent]"});
  Configure(targets.Yaml("webhook"));
  ASSERT_THAT(project.Snodo({"run", "touch a", "--background"}), Exits(0));

  // As if it had begun long ago, and had only now written its log.
  machine.Sql("UPDATE outbox SET due = now() - interval '1 minute'");

  WaitUntil("it is put off", [&] {
    return !machine.Sql("SELECT id FROM outbox WHERE due > now() + interval '10 minutes'").empty();
  });
  EXPECT_EQ(targets.requests(), 0);
}

TEST_F(NotificationTest, NotifyTestTriesEveryTargetAndNamesThoseThatFail) {
  EXPECT_THAT(project.Snodo({"config", "--notify-test"}).err,
              HasSubstr("there is no notification target"));
  const Ran set =
      project.Snodo({"config", "set", "notifications.targets", "[" + EveryType() + "]"});
  EXPECT_THAT(set.out,
              AllOf(HasSubstr("slack (slack): ****"), Not(HasSubstr(NoticeTargets::kSecret))));
  EXPECT_THAT(project.Snodo({"config", "--notify-test"}), Exits(0));
  EXPECT_THAT(targets.received(), SizeIs(5));

  Configure(targets.Yaml("slack") + ", {type: ntfy, name: phone, url: '" + targets.Url("gone") +
            "'}");
  const Ran ran = project.Snodo({"config", "--notify-test"});

  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.out, AllOf(HasSubstr("slack (slack): sent"),
                             HasSubstr("phone (ntfy): failed: it answered HTTP 404"),
                             Not(HasSubstr(NoticeTargets::kSecret))));
}

TEST_F(NotificationTest, AFaultyTargetIsNamedAndStopsNeitherTheTaskNorTheOthers) {
  Configure("{type: slak, url: 'http://127.0.0.1:1/'}, {type: ntfy, url: ntfy}, " +
            targets.Yaml("webhook"));

  const Json payload = project.RunTask("touch a");

  EXPECT_THAT(payload, EndsAs("landed"));
  EXPECT_THAT(TextMember(payload, "progress"),
              AllOf(HasSubstr("slak"), HasSubstr("not an http or https address")));
  EXPECT_THAT(EventsOf(targets.Await(1)), ElementsAre("job_finished"));
  EXPECT_THAT(project.Snodo({"config", "validate"}), Exits(1));
  EXPECT_THAT(project.Snodo({"config", "set", "notifications.events", "job_done"}).err,
              HasSubstr("there is no event `job_done`"));
}

TEST(TeamNotificationTest, TheServerUsesItsOwnTargetsAndNeverACallers) {
  if (!EnterSwitchedNetwork()) return;
  const NoticeTargets targets;
  Team team;
  team.AddWorker();
  team.admin().Govern({.execution = "delivery: merge_queue", .validators = {kDoubter}});
  team.Share();
  team.Admin({"config", "set", "notifications.targets", "[" + targets.Yaml("slack") + "]"});
  team.Admin({"config", "set", "console.url", "https://console.test"});
  const Teammate& ana = team.Add("ana");

  const std::string id = ana.project->RunTask("touch doubtful")["task_id"];
  EXPECT_THAT(targets.Await(1)[0].interpreted, HasSubstr("snodo authorize " + id));
  EXPECT_EQ(targets.received()[0].link, "https://console.test/#/tasks/" + id);
  ASSERT_THAT(team.admin().Payload({"authorize", id, "--yes"}), EndsAs("landed"));
  EXPECT_THAT(targets.Await(2)[1].interpreted, HasSubstr(id + " ended: landed"));

  v1::TestNotificationsRequest request;
  v1::NotificationTarget& own = *request.mutable_notifications()->add_targets();
  own.set_type("webhook");
  own.set_url(targets.Url("webhook"));
  Must(team.Connect(Contents(team.keys() / "admin.token"))
           .Call(&v1::NotificationService::Stub::TestNotifications, request));
  EXPECT_THAT(targets.received(),
              AllOf(SizeIs(3), Each(::testing::Field(&Received::type, "slack"))));
  EXPECT_THAT(team.Sql("SELECT line FROM audit_events"),
              Each(Not(HasSubstr(NoticeTargets::kSecret))));
}

}  // namespace
}  // namespace snodo::test
