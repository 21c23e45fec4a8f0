// The files in deploy/, read by the programs that they are for.
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <set>

#include "common/net/http.h"
#include "tests/support/own_network.h"
#include "tests/support/paths.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

class DeployTest : public EndToEnd {
 protected:
  static Path Program(const std::string& name) { return BuildFolder() / "programs/bin" / name; }

  static std::set<std::string> Matches(std::string_view text, const RE2& pattern) {
    std::set<std::string> found;
    for (std::string match; RE2::FindAndConsume(&text, pattern, &match);) found.insert(match);
    return found;
  }

  Ran Render(const std::string& values) const {
    return machine.Run({Program("helm"), "template", "snodo", chart, "--namespace=team",
                        "--set=image.repository=snodo", "--values=-"},
                       machine.root(), values);
  }

  const Path deploy = SourceFolder() / "deploy";
  const Path chart = deploy / "helm/snodo";
};

TEST_F(DeployTest, ComposeGivesWorkersNeitherTheKeysNorTheDatabase) {
  const Words config = {Program("docker-compose"), "config", "--format=json"};
  EXPECT_THAT(machine.Run(config, deploy).err, HasSubstr("choose a password"));
  machine.environment["SNODO_DATABASE_PASSWORD"] = "made-up";

  const Json services = machine.Run(config, deploy).json()["services"];

  EXPECT_THAT(DumpJson(services["worker"]),
              AllOf(HasSubstr(R"("worker-keys")"), Not(HasSubstr(R"("keys")")),
                    Not(HasSubstr("made-up")), Not(HasSubstr("database"))));
  EXPECT_EQ(services["controller"]["ports"][0]["host_ip"], "127.0.0.1");
}

TEST_F(DeployTest, SystemdAcceptsTheUnits) {
  if (!Exists("/usr/bin/systemd-analyze")) GTEST_SKIP() << "needs systemd-analyze";
  for (const std::string name : {"snodo-controller.service", "snodo-worker.service"}) {
    WriteFiles(machine.root(),
               {{name, absl::StrReplaceAll(Contents(deploy / "systemd" / name),
                                           {{"/usr/local", BuildFolder().native()}})}});

    const Ran verified = machine.Run({"systemd-analyze", "verify", "./" + name}, machine.root());

    EXPECT_THAT(verified, Exits(0));
    EXPECT_THAT(verified.all(), Not(HasSubstr(name)));
  }
}

TEST_F(DeployTest, EveryFlagThatIsPassedIsOneThatTheProgramsHave) {
  std::string help;
  for (const char* program : {"snodo-controller", "snodo-worker"})
    help += machine.Run({BuildFolder() / "bin" / program, "--help"}, "/").out;
  const std::string used = Render("controller: {tlsSecret: served}").out +
                           absl::StrReplaceAll(Contents(deploy / "compose.yaml"),
                                               {{"--host=", ""}, {"--username=", ""}}) +
                           Contents(deploy / "systemd/snodo-controller.service") +
                           Contents(deploy / "systemd/snodo-worker.service");
  const RE2 flag(R"(--([a-z_]+))");

  EXPECT_THAT(Matches(used, flag), AllOf(::testing::Contains("runner_image"),
                                         ::testing::IsSubsetOf(Matches(help, flag))));
}

TEST_F(DeployTest, PrometheusLoadsTheAlertsAndAnswersTheDashboardAndTheAutoscaler) {
  if (!EnterOwnNetwork()) return;
  // Two controllers, each reporting the whole queue, and no worker.
  const auto metrics = [](const ServedRequest&) {
    return ServedResponse{.content_type = "text/plain", .pieces = {R"(snodo_database_up 1
snodo_workers 0
snodo_steps_queued{labels=""} 1
snodo_steps_queued{labels="gpu"} 10
snodo_steps_queued{labels="big,gpu"} 100
snodo_steps_queued{labels="gpu,mac"} 1000
)"}};
  };
  const HttpServer one(metrics);
  const HttpServer two(metrics);
  WriteFiles(
      machine.root(),
      {{"prometheus.yml",
        absl::StrCat("global: {scrape_interval: 200ms, evaluation_interval: 200ms}\nrule_files: ['",
                     (chart / "files/alerts.yaml").native(),
                     "']\nscrape_configs: [{job_name: snodo, static_configs: [{labels: "
                     "{namespace: team}, targets: ['127.0.0.1:",
                     one.port(), "', '127.0.0.1:", two.port(), "']}]}]\n")}});
  const Running prometheus =
      machine.Start({Program("prometheus"), "--web.listen-address=127.0.0.1:9090"}, machine.root());
  const auto ask = [](const std::string& query) {
    const absl::StatusOr<HttpResponse> response =
        HttpFetch({.url = "http://127.0.0.1:9090/api/v1/query?query=" + UrlEscape(query),
                   .silence = absl::Seconds(30),
                   .method = "GET"},
                  Cancellation());
    return response.ok() ? response->body : "";
  };

  WaitUntil("both are scraped, and exactly the right alert is raised", [&] {
    return absl::StrContains(ask("sum(up)"), R"("2"])") &&
           Matches(ask("ALERTS"), R"re("alertname":"(\w+)")re") ==
               std::set<std::string>{"SnodoNoWorkers"};
  });
  const Json dashboard = Must(ParseJson(Contents(chart / "files/dashboard.json")));
  for (const Json& panel : dashboard["panels"]) {
    EXPECT_THAT(ask(absl::StrReplaceAll(TextMember(panel["targets"][0], "expr"),
                                        {{"$namespace", ".*"}, {"$__rate_interval", "1m"}})),
                HasSubstr(R"("status":"success")"))
        << panel["title"];
  }
  std::string depths;
  for (const std::string& query :
       Matches(Render("{pools: {gpu: {labels: [gpu, big]}}, workerDefaults: {autoscaling: {kind: "
                      "keda}}, monitoring: {prometheusUrl: 'http://p', podMonitor: true, "
                      "prometheusRule: true}}")
                   .out,
               R"(query: (".*snodo_steps_queued.*"))"))
    depths += ask(Must(ParseJson(query)));
  EXPECT_THAT(Matches(depths, R"re(,"(\d+)"\])re"), ElementsAre("1", "110"));
}

}  // namespace
}  // namespace snodo::test
