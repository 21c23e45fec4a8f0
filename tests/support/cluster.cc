#include "tests/support/cluster.h"

#include "cli/local/layout.h"
#include "common/base/digest.h"
#include "common/tls/certificate.h"
#include "tests/support/paths.h"

namespace snodo::test {
namespace {

Path Program(const std::string& name) { return BuildFolder() / "programs/bin" / name; }

std::string Output(const Ran& ran) {
  if (ran.code != 0) throw std::runtime_error(ran.all());
  return ran.out;
}

}  // namespace

Cluster::Cluster(Machine& machine) : machine_(machine), folder_(machine.root() / "cluster") {
  const TlsIdentity identity = Must(MakeSelfSigned({"127.0.0.1"}));
  const std::string token = RandomHex(32);
  WriteFiles(folder_, {{"ca.crt", identity.certificate},
                       {"key", identity.key},
                       {"admin.token", token},
                       {"tokens.csv", token + ",admin,1,system:masters\n"},
                       {"config", absl::StrCat(R"(
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin, namespace: team}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: ca.crt}}]
users: [{name: admin, user: {token: ")",
                                               token, "\"}}]\n")}});
  std::filesystem::permissions(folder_ / "config", std::filesystem::perms::owner_read);
  machine.environment["KUBECONFIG"] = folder_ / "config";

  running_.push_back(
      machine.Start({Program("etcd"), "--data-dir=etcd", "--unsafe-no-fsync"}, folder_));
  const Running& server = running_.emplace_back(machine.Start(
      {Program("kube-apiserver"), "--etcd-servers=http://127.0.0.1:2379",
       "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
       "--endpoint-reconciler-type=none", "--tls-cert-file=ca.crt", "--tls-private-key-file=key",
       "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
       "--service-account-issuer=https://cluster.test", "--service-account-key-file=ca.crt",
       "--service-account-signing-key-file=key", "--service-cluster-ip-range=10.0.0.0/24"},
      folder_));
  WaitUntil(
      "the API server is ready; see " + server.log.native(),
      [&] {
        absl::SleepFor(absl::Milliseconds(300));
        return Kubectl({"get", "--raw=/readyz"}).code == 0;
      },
      absl::Minutes(3));
  running_.push_back(machine.Start(
      {Program("kube-controller-manager"), "--kubeconfig=config", "--secure-port=0",
       "--leader-elect=false",
       "--controllers=deployment,replicaset,statefulset,serviceaccount,resourcequota"},
      folder_));
  Output(Kubectl({"create", "--filename=-"},
                 R"({apiVersion: v1, kind: Namespace, metadata: {name: team,
      labels: {pod-security.kubernetes.io/enforce: restricted,
               pod-security.kubernetes.io/warn: restricted}}})"));
}

Ran Cluster::Kubectl(Words arguments, const std::string& input) const {
  arguments.insert(arguments.begin(), Program("kubectl"));
  return machine_.Run(arguments, folder_, input);
}

Ran Cluster::Helm(const Words& command, const std::string& values) const {
  Words argv = {Program("helm")};
  argv.insert(argv.end(), command.begin(), command.end());
  argv.insert(argv.end(), {"snodo", SourceFolder() / "deploy/helm/snodo", "--namespace=team",
                           "--set=image.repository=snodo", "--values=-"});
  return machine_.Run(argv, folder_, values);
}

Json Cluster::RunnerPods() const {
  return Kubectl({"get", absl::StrCat("--raw=/api/v1/namespaces/", kRunnerNamespace, "/pods")})
      .json()["items"];
}

const Running& Cluster::StartKubelet() {
  WaitUntil("the runners' namespace takes pods", [&] {
    return Kubectl({"get", "serviceaccount/default", "--namespace", kRunnerNamespace}).code == 0;
  });
  return running_.emplace_back(
      machine_.Start({"python", SourceFolder() / "tests/support/kubelet.py", kRunnerNamespace,
                      BuildFolder(), folder_},
                     folder_));
}

Running Cluster::StartWorker(const std::string& name, const Words& flags) const {
  const Json pod = Kubectl({"get", "deployment/snodo-worker-default", "--output=json"})
                       .json()["spec"]["template"]["spec"];
  const Path own = folder_ / name;
  WriteFiles(own, {{"token", Output(Kubectl({"create", "token", pod["serviceAccountName"]}))},
                   {"ca.crt", Contents(folder_ / "ca.crt")}});
  const Json& container = pod["containers"][0];
  Words argv = {"env", "KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=6443",
                BuildFolder() / "bin" / container["command"][0].get<std::string>()};
  for (const Json& argument : container["args"]) argv.push_back(argument);
  argv.insert(argv.end(),
              {"--server=unix:" + StackLayout(machine_.snodo_home()).controller_socket().native(),
               "--service_account_dir=" + own.native(), "--data_dir=" + (own / "data").native(),
               "--http_listen=127.0.0.1:0"});
  argv.insert(argv.end(), flags.begin(), flags.end());
  return machine_.Start(argv, "/");
}

}  // namespace snodo::test
