// The Helm chart and runner pods, on a real API server.
#include <absl/strings/match.h>

#include <csignal>

#include "cli/local/layout.h"
#include "common/tls/certificate.h"
#include "tests/support/cluster.h"
#include "tests/support/own_network.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

using ::testing::AnyOf;

using ChartTest = EndToEnd;

constexpr const char* kEveryOption = R"(
image: {pullSecrets: [registry]}
env: [{name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "https://collector.test"}]
controller: {replicas: 3, tlsSecret: served, extraArgs: [--lease=30s], nodeSelector: {disk: fast}}
database: {bundled: {enabled: true, storageClass: fast}}
pools:
  default: {replicas: 0}
  plain: {autoscaling: {kind: hpa}}
  gpu:
    labels: [gpu, big]
    tolerations: [{key: gpu, operator: Exists}]
    autoscaling: {kind: hpa, maxReplicas: 3}
    runner: {image: "tools:1", warm: 0, runtimeClassName: gvisor}
networkPolicy:
  clientsFrom: [{ipBlock: {cidr: 10.0.0.0/8}}]
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  controllerEgress: [{ports: [{port: 443}]}]
  workerEgress: [{ports: [{port: 443}]}]
monitoring: {dashboard: true}
)";

TEST_F(ChartTest, InstallsUnderRestrictedWithNoWarningAndItsPodsAreAdmitted) {
  if (!EnterOwnNetwork()) return;
  const Cluster cluster(machine);
  const auto install = [&](const std::string& values) {
    const Ran helm = cluster.Helm({"upgrade", "--install"}, values);
    EXPECT_THAT(helm, Exits(0));
    EXPECT_EQ(helm.err, "");
    // Helm's own checks let unknown fields through.
    EXPECT_THAT(cluster.Kubectl({"apply", "--server-side", "--force-conflicts", "--dry-run=server",
                                 "--validate=strict", "--warnings-as-errors", "--filename=-"},
                                cluster.Helm({"template"}, values).out),
                Exits(0));
  };
  const auto await_pods = [&](const std::string& selector, size_t count) {
    WaitUntil("the pods of " + selector + " are admitted", [&] {
      return cluster.Kubectl({"get", "pods", "--output=json", "--selector", selector})
                 .json()["items"]
                 .size() >= count;
    });
  };
  ASSERT_THAT(cluster.Kubectl({"run", "unrestricted", "--image=snodo"}).err,
              HasSubstr("violates PodSecurity"));

  install("");
  await_pods("app.kubernetes.io/component=controller", 2);
  await_pods("snodo/pool=default", 2);
  const auto worker_may = [&](const std::string& verb, const std::string& what,
                              const std::string& where) {
    return cluster
        .Kubectl({"auth", "can-i", verb, what, "--namespace", where,
                  "--as=system:serviceaccount:team:snodo-worker"})
        .out;
  };
  EXPECT_EQ(worker_may("create", "pods", Cluster::kRunnerNamespace), "yes\n");
  EXPECT_EQ(worker_may("create", "pods", "team"), "no\n");
  EXPECT_EQ(worker_may("get", "secrets", "team"), "no\n");
  EXPECT_EQ(worker_may("delete", "networkpolicies", Cluster::kRunnerNamespace), "no\n");

  install(kEveryOption);
  await_pods("app.kubernetes.io/component=postgres", 1);
  await_pods("snodo/pool=gpu", 1);
  EXPECT_EQ(
      cluster.Kubectl({"get", "deployment/snodo-worker-default", "-o=jsonpath={.spec.replicas}"})
          .out,
      "0");

  EXPECT_THAT(cluster.Helm({"template"}, "controller: {replica: 3}").err, HasSubstr("replica"));
  EXPECT_THAT(cluster.Helm({"template"}, "runners: {namespace: team}").err,
              HasSubstr("could then mount its Secrets"));
}

class RunnerPodTest : public EndToEnd {
 protected:
  // The local stack's own worker lacks the label, so every step goes to the pool.
  void Install() {
    cluster.emplace(machine);
    ASSERT_THAT(cluster->Helm({"install"}, "pools: {default: {labels: [pods]}}"), Exits(0));
    kubelet = &cluster->StartKubelet();
    machine.StartStack();
  }

  static ScriptProtocol InPods(const std::string& more = "") {
    return {.execution =
                "delivery: local_merge, max_recovery_depth: 0, worker_labels: [pods]" + more};
  }

  static std::string TestOutput(const UserProject& user) {
    return user.Events("verification_executed").back()["output_tail"];
  }

  void AwaitPods(const Words& phases) const {
    WaitUntil("the pods are " + ::testing::PrintToString(phases), [&] {
      Words seen;
      for (const Json& pod : cluster->RunnerPods()) seen.push_back(pod["status"]["phase"]);
      return seen == phases;
    });
  }

  void S1GitSettingsThatTheCoderPlantsNeverRun();
  void S2NoKeyOrTokenIsInThePod();
  void S3TestsCannotWriteOutsideOrReachAnything();
  void S5WildOutputIsBoundedAndHarmless();
  void PreparationReachesOnlyAllowedHostsAndIsReused();
  void ARunnerLetsInNoOtherClient();

  std::optional<Cluster> cluster;
  const Running* kubelet = nullptr;
};

void RunnerPodTest::S1GitSettingsThatTheCoderPlantsNeverRun() {
  const UserProject user(machine, "s1");
  ScriptProtocol protocol = InPods();
  protocol.validators = {
      "{validator_id: after, validator_type: llm, evaluation_phase: post_execute, criteria: [c]}"};
  user.Govern(protocol);
  user.UseModels(models);
  const Path trace = machine.root() / "trace";

  const Json payload = user.RunTask(absl::StrCat(
      "git log --format=%s > log; mkdir -p .git/hooks; printf '#!/bin/sh\\ntouch ", trace.native(),
      "\\ncat\\n' > plant; chmod +x plant; cp plant .git/hooks/post-index-change\n",
      "git config core.fsmonitor ./plant; git config filter.x.clean ./plant\n",
      "echo '* filter=x' > .gitattributes; ln -s ", trace.native(), " link"));

  ASSERT_THAT(payload, EndsAs("landed"));
  EXPECT_EQ(user.Read("log"), "By hand\n");
  EXPECT_THAT(user.Git({"ls-tree", "HEAD", "link", "plant"}),
              AllOf(HasSubstr("120000"), HasSubstr("100755")));
  EXPECT_FALSE(Exists(trace));
}

void RunnerPodTest::S2NoKeyOrTokenIsInThePod() {
  const UserProject user(machine, "s2");
  user.Init("solo",
            {{"search.sh",
              "env; cat /proc/*/environ; ls /var/run/secrets; grep -rsI 'provider[.]key' /snodo "
              "/tmp /etc; echo searched"}},
            "sh search.sh");
  std::string protocol = user.Read(".snodo/protocol.yml");
  const std::string section = "\nexecution:\n";
  protocol.insert(protocol.find(section) + section.size(), "  worker_labels: [pods]\n");
  user.Commit({{".snodo/protocol.yml", protocol}});
  models.Script(
      CoderDoes({WriteFileAnswer("note", "from the worker\n"),
                 ShellAnswer("(cat note; sh search.sh) 2>&1 | tr '\\0' ' ' | tee found")}));

  const Json payload = user.RunTask("Look around");

  ASSERT_THAT(payload, EndsAs("landed"));
  EXPECT_THAT(user.Read("found"),
              AllOf(HasSubstr("from the worker"), HasSubstr("PATH=/opt/snodo/bin"),
                    HasSubstr("/proc/1/environ: Permission denied"), HasSubstr("searched"),
                    Not(HasSubstr("PRIVATE KEY")), Not(HasSubstr("KUBERNETES"))));
  Words seen = {user.Read("found"), DumpJson(payload), user.Snodo({"audit", "export"}).out,
                DumpJson(cluster->RunnerPods())};
  for (const ModelCall& call : models.calls()) seen.push_back(call.system + call.text);
  EXPECT_THAT(seen, Each(Not(AnyOf(HasSubstr(kProviderKey),
                                   HasSubstr(Contents(machine.root() / "cluster/worker/token"))))));
}

void RunnerPodTest::S3TestsCannotWriteOutsideOrReachAnything() {
  const UserProject user(machine, "s3");
  const std::string probe = absl::StrCat(
      "python probe.py ", StackLayout(machine.snodo_home()).controller_socket().native());
  user.Govern(InPods(), {{"probe.py",
                          "import socket, sys\n"
                          "print(socket.socket(socket.AF_UNIX).connect_ex(sys.argv[1]))\n"
                          "print(socket.socket().connect_ex(('127.0.0.1', 6443)))\n"},
                         {"check.sh", absl::StrCat("for f in ", (user.folder() / "x").native(),
                                                   " /x /usr/x /opt/snodo/bin/x; do if touch $f "
                                                   "2>/dev/null; then exit 1; fi; done\n",
                                                   "test ! -e /snodo/objects/x\n", probe, "\n")}});

  ASSERT_THAT(user.RunTask("touch change /snodo/objects/x"), EndsAs("landed"));

  EXPECT_EQ(TestOutput(user), absl::StrCat(ENOENT, "\n", ECONNREFUSED, "\n"));
  EXPECT_EQ(machine.Run({"sh", "-c", probe}, user.folder()).out, "0\n0\n");
  EXPECT_FALSE(user.Has("x"));
}

void RunnerPodTest::S5WildOutputIsBoundedAndHarmless() {
  const UserProject user(machine, "s5");
  user.Govern(
      InPods(),
      {{"check.sh",
        R"(head -c 1000000000 /dev/zero; printf '\0 \342\202 \033[2J\007 the end'; exit 1)"}});

  const Ran ran = user.Snodo({"run", "touch x"});

  EXPECT_THAT(ran, Exits(1));
  for (const std::string& shown : {ran.out, user.Snodo({"audit", "export"}).out}) {
    EXPECT_THAT(shown, AllOf(HasSubstr("the end"), SizeIs(::testing::Lt(100'000U))));
    EXPECT_EQ(shown.find_first_of(std::string_view("\0\033\007", 3)), std::string::npos);
  }
  EXPECT_THAT(user.Snodo({"audit", "verify"}), Exits(0));
}

void RunnerPodTest::PreparationReachesOnlyAllowedHostsAndIsReused() {
  const UserProject user(machine, "prepared");
  std::atomic<int> visits = 0;
  const HttpServer registry([&](const ServedRequest&) {
    ++visits;
    return ServedResponse{.pieces = {"installed\n"}};
  });
  const std::string fetch = absl::StrCat(
      "python -c 'import urllib.request as r; print(r.urlopen(\"", registry.url(), "\").read())'");
  user.Govern(
      InPods(", prepare_command: sh setup.sh"),
      {{"setup.sh", fetch + " > $HOME/dependency"},
       {"check.sh", "if " + fetch + " 2>/dev/null; then exit 1; fi; cat $HOME/dependency"}});

  EXPECT_THAT(user.RunTask("touch one"), EndsAs("environment_error"));
  EXPECT_EQ(visits, 0);
  user.Snodo(
      {"config", "set", "sandbox.allowed_hosts", absl::StrCat("127.0.0.1:", registry.port())});
  EXPECT_THAT(user.RunTask("touch two"), EndsAs("landed"));

  EXPECT_THAT(TestOutput(user), HasSubstr("installed"));
  EXPECT_EQ(visits, 1);
}

void RunnerPodTest::ARunnerLetsInNoOtherClient() {
  const Json pod = cluster->RunnerPods().at(0);
  const std::string address = pod["status"]["podIP"];
  const TlsIdentity other = Must(MakeSelfSigned({"worker"}));
  WriteFiles(machine.root(), {{"runner.crt", pod["spec"]["containers"][0]["env"][0]["value"]},
                              {"other.pem", other.certificate + other.key}});
  const std::string dial = R"(
import socket, ssl, sys
tls = ssl.create_default_context(cafile="runner.crt")
tls.set_alpn_protocols(["h2"])
if sys.argv[2:]: tls.load_cert_chain(sys.argv[2])
link = tls.wrap_socket(socket.create_connection((sys.argv[1], 17443)), server_hostname="runner")
try: greeting = link.recv(1)
except OSError: greeting = b""
print("let in" if greeting else "turned away"))";

  EXPECT_EQ(machine.Run({"python", "-c", dial, address}, machine.root()).all(), "turned away\n");
  EXPECT_EQ(machine.Run({"python", "-c", dial, address, "other.pem"}, machine.root()).all(),
            "turned away\n");
}

// One test, since a control plane is slow to start.
TEST_F(RunnerPodTest, TheSandboxCasesHoldAndNoPodIsLeft) {
  if (!EnterOwnNetwork()) return;
  machine.environment["ANTHROPIC_API_KEY"] = kProviderKey;
  ASSERT_NO_FATAL_FAILURE(Install());
  Running worker = cluster->StartWorker("worker");

  S1GitSettingsThatTheCoderPlantsNeverRun();
  S2NoKeyOrTokenIsInThePod();
  S3TestsCannotWriteOutsideOrReachAnything();
  S5WildOutputIsBoundedAndHarmless();
  PreparationReachesOnlyAllowedHostsAndIsReused();

  AwaitPods({"Running", "Running"});
  ARunnerLetsInNoOtherClient();
  worker.process.Signal(SIGTERM);
  EXPECT_EQ(worker.process.Wait(), 0) << worker.output();
  EXPECT_THAT(cluster->RunnerPods(), IsEmpty());
  // Each of the six tasks took at least one pod, and no pod served two.
  EXPECT_GT(std::ranges::count(kubelet->output(), '\n'), 6) << kubelet->output();
}

TEST_F(RunnerPodTest, S4NothingRunsWithoutASoundPodAndACrashLeavesNone) {
  if (!EnterOwnNetwork()) return;
  ASSERT_NO_FATAL_FAILURE(Install());
  project.Govern(InPods());
  const auto refusal = [&](const Words& flags) {
    Running worker = cluster->StartWorker("worker", flags);
    const Json payload = project.RunTask("touch x");
    EXPECT_THAT(payload, EndsAs("environment_error"));
    if (flags[0] != "--warm_runners=0") {
      WaitUntil("the worker logs it",
                [&] { return absl::StrContains(worker.output(), "could not start"); });
    }
    worker.process.Signal(SIGTERM);
    worker.process.Wait();
    EXPECT_THAT(cluster->RunnerPods(), IsEmpty());
    return TextMember(payload, "reason");
  };

  Running crashing = cluster->StartWorker("crashing", {"--warm_runners=0"});
  Running run = project.StartSnodo({"run", "touch /tmp/running first; sleep 5"});
  WaitUntil("the coder runs", [&] {
    return std::ranges::any_of(cluster->RunnerPods(), [&](const Json& pod) {
      return Exists(machine.root() / "cluster" / TextMember(pod["metadata"], "name") /
                    "tmp/running");
    });
  });
  crashing.process.Signal(SIGKILL);
  AwaitPods({"Succeeded"});
  // Other workers leave an ended pod for this long, so that its own can read why.
  absl::SleepFor(absl::Seconds(15));
  {
    const Running other = cluster->StartWorker("other", {"--warm_runners=0"});
    EXPECT_EQ(run.process.Wait(), 0) << run.output();
    AwaitPods({});
  }

  EXPECT_THAT(refusal({"--runner_namespace=team"}),
              AllOf(HasSubstr("forbidden"), HasSubstr("service account must be able to")));
  EXPECT_THAT(refusal({"--runner_image=absent:1"}),
              AllOf(HasSubstr("ImagePullBackOff"), HasSubstr("absent:1")));
  ASSERT_THAT(cluster->Kubectl(
                  {"delete", "networkpolicies", "--all", "--namespace", Cluster::kRunnerNamespace}),
              Exits(0));
  EXPECT_THAT(refusal({"--warm_runners=0"}), HasSubstr("network policy is not in force"));
  EXPECT_FALSE(project.Has("x"));
}

}  // namespace
}  // namespace snodo::test
