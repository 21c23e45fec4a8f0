// Pull and merge requests, and commit statuses.
#include "tests/support/code_host.h"

namespace snodo::test {
namespace {

constexpr const char* kRequestJudge =
    "{validator_id: after, validator_type: llm, evaluation_phase: post_execute, criteria: [c]}";

class CodeHostTest : public EndToEnd, public ::testing::WithParamInterface<std::string> {
 protected:
  void Share(const std::string& delivery) {
    project.UseModels(models, host.Config());
    project.Govern({.execution = "max_recovery_depth: 0, delivery: " + delivery,
                    .validators = {kRequestJudge}});
    server.Publish(project);
  }

  GitServer server;
  FakeCodeHost host{GetParam(), server};
};
INSTANTIATE_TEST_SUITE_P(CodeHost, CodeHostTest, ::testing::Values("github", "gitlab"),
                         [](const auto& which) { return which.param; });

TEST_P(CodeHostTest, OneRequestCarriesTheVerdictsAndTheAuditReferenceThoughAReplyIsLost) {
  Share("change_request");
  models.Script([](const ModelCall& call) {
    return call.role == ModelCall::Role::kJudge ? Verdict(call, "pass", "``` thanks @everyone")
                                                : Agreeable(call);
  });
  host.LoseNextReply();

  const Json first = project.RunTask("echo one >> note\n\n```\n/merge");

  EXPECT_THAT(first, EndsAs("completed"));
  EXPECT_EQ(first["change_request_url"], "https://host.example/request/1");
  ASSERT_THAT(host.requests(), SizeIs(1));
  const HostedRequest opened = host.requests()[0];
  EXPECT_THAT((Words{opened.branch, opened.target, opened.title}),
              ElementsAre(first["branch"], "main", "echo one >> note"));
  EXPECT_THAT(opened.body, AllOf(HasSubstr("````text\necho one >> note\n\n```\n/merge\n````\n"),
                                 HasSubstr("pass tests: "),
                                 HasSubstr("  pass after: ``` thanks @everyone\n````\n")));
  EXPECT_THAT(
      project.Snodo({"audit", "export"}).out,
      HasSubstr("\"event_hash\": \"" + opened.body.substr(opened.body.find("\nhash") + 11, 64)));
  const Json status = host.statuses().at(first["commit"]);
  EXPECT_EQ(status["state"], "success");
  EXPECT_EQ(status[GetParam() == "github" ? "context" : "name"], "snodo/gate");

  const Json second =
      project.Payload({"run", "--retry", first["task_id"], "--append-spec", "again"});

  EXPECT_THAT(second, EndsAs("completed"));
  ASSERT_THAT(host.requests(), SizeIs(1));
  EXPECT_THAT(host.requests()[0].body, HasSubstr(TextMember(second, "commit")));
  EXPECT_THAT(host.statuses(), SizeIs(2));
}

TEST_P(CodeHostTest, ARequestIsReadWholeForACoderAndJudgedByValidate) {
  Share("merge_queue");
  const UserProject person = server.Clone(machine, "person");
  person.Git({"switch", "--quiet", "--create", "theirs"});
  person.Commit({{"check.sh", "false\n"}});
  person.Git({"push", "--quiet", "origin", "theirs"});
  HostedRequest request{"theirs", "main", "Their title", "Their reasons"};
  for (int i = 1; i <= 230; ++i) request.comments.push_back(absl::StrCat("remark ", i, "."));
  for (int i = 1; i <= 120; ++i)
    request.patches[absl::StrCat("file", 1000 + i)] = absl::StrCat("+line ", i, ".");
  host.Add(request);
  project.Govern({.execution = "delivery: merge_queue", .validators = {kRequestJudge}});
  std::string protocol = project.Read(".snodo/protocol.yml");
  const size_t command = protocol.find("cat >/tmp/input");
  project.Write(
      {{".snodo/protocol.yml",
        protocol.replace(command, protocol.find('"', command) - command, "cat > brief")}});

  const Json payload = project.RunTask("Answer the review", {"--from-pr", "1"});

  EXPECT_THAT(payload, EndsAs("landed"));
  EXPECT_THAT(server.Git({"show", "main:brief"}),
              AllOf(HasSubstr("Their title\nTheir reasons"), HasSubstr("remark 1."),
                    HasSubstr("remark 230."), HasSubstr("+line 120."),
                    ::testing::EndsWith("Answer the review")));
  EXPECT_THAT(models.calls_to("after").at(0).text, HasSubstr("remark 230."));
  EXPECT_THAT(server.Git({"log", "-1", "--format=%B", "main"}),
              AllOf(StartsWith("Answer the review\n"), Not(HasSubstr("remark"))));
  EXPECT_TRUE(host.statuses().contains(payload["commit"]));

  const Json validated = project.Payload({"validate", "--pr", "1"});
  EXPECT_EQ(validated["exit_code"], 1) << validated;
  EXPECT_THAT(DumpJson(validated["results"]), HasSubstr("`sh -e check.sh` exited with 1"));
  EXPECT_THAT(project.Snodo({"validate", "--pr", "9"}),
              AllOf(Exits(4), ::testing::Field(&Ran::err, HasSubstr("404; check the number"))));
}

TEST_F(EndToEnd, EveryGitHubCallIsOneThatItsDescriptionAllows) {
  const GitHubPrism prism;
  GitServer server;
  project.UseModels(models,
                    absl::StrCat("code_hosts: {work: {host: 127.0.0.1, type: github, api_url: '",
                                 prism.url(), "', token: t}}\n"));
  project.Govern({.execution = "delivery: change_request"});
  server.Publish(project);
  ASSERT_EQ(prism
                .Answer({.method = "POST",
                         .headers = {{"content-type", "application/json"}},
                         .body = R"({"state": "fine"})",
                         .target = "/repos/Acme/shop/statuses/abc"})
                .status,
            422);
  const size_t start = prism.log().size();

  const Json payload = project.RunTask("touch feature");

  EXPECT_THAT(payload, EndsAs("completed"));
  EXPECT_THAT(TextMember(payload, "change_request_url"), ::testing::EndsWith("/pull/1347"));
  EXPECT_THAT(absl::StrJoin(absl::StrSplit(prism.log().substr(start), '\n',
                                           [](std::string_view line) {
                                             return absl::StrContains(line, "HTTP SERVER") ||
                                                    absl::StrContains(line, "did not pass");
                                           }),
                            "\n"),
              AllOf(HasSubstr("post /repos/Acme/shop/pulls"),
                    HasSubstr("post /repos/Acme/shop/statuses/"), Not(HasSubstr("did not pass"))));
}

TEST_F(EndToEnd, ATokenGoesOnlyToItsOwnHostAndARequestNeedsOne) {
  GitServer server;
  project.Govern({.execution = "delivery: change_request"});
  server.Publish(project);
  machine.environment["GITHUB_TOKEN"] = "for.github.com.only";
  EXPECT_THAT(project.Snodo({"run", "touch x"}).err, HasSubstr("at no known code host"));

  project.UseModels(models, "code_hosts: {github: {host: 127.0.0.1}}\n");
  EXPECT_THAT(project.Snodo({"run", "touch x"}).err, HasSubstr("needs a token"));
}

}  // namespace
}  // namespace snodo::test
