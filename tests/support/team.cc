#include "tests/support/team.h"

#include <iostream>
#include <pqxx/pqxx>

#include "common/base/text.h"
#include "common/config/code_hosts.h"
#include "tests/support/paths.h"

namespace snodo::test {
namespace {

constexpr const char* kName = "snodo.test";

Words Join(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Ran Succeeds(Ran ran) {
  if (ran.code != 0) throw std::runtime_error(ran.all());
  return ran;
}

// PostgreSQL refuses to run as root. Its processes all end with this one.
Words AsDatabaseUser(const std::string& program) {
  const Path programs = canonical(BuildFolder() / "lib/snodo/bin");
  return {programs / "bwrap", "--unshare-user",    "--uid",           "65534", "--gid", "65534",
          "--unshare-pid",    "--unshare-ipc",     "--dev-bind",      "/",     "/",     "--tmpfs",
          "/dev/shm",         "--die-with-parent", programs / program};
}

}  // namespace

void Node::Start() { running.emplace(host.machine.Start(host.On(argv), host.machine.root())); }

Team::Team(int controller_count, const Words& flags) {
  StartDatabase();
  controllers.resize(controller_count);
  Words names = {kName};
  for (const Node& controller : controllers) names.push_back(controller.host.address());
  const Path program = BuildFolder() / "bin/snodo-controller";
  Succeeds(database.host.machine.Run(
      {program, "--make_keys", "--key_dir", keys(), "--hostnames", absl::StrJoin(names, ",")},
      "/"));
  const int shared_port = FreePort();
  for (Node& controller : controllers) {
    Machine& machine = controller.host.machine;
    std::filesystem::copy(keys(), machine.root() / "keys");
    WriteFiles(machine.root(), {{"authorities.pem", Contents(git.certificate())}});
    machine.environment["SSL_CERT_FILE"] = machine.root() / "authorities.pem";
    machine.environment["SNODO_DATABASE"] = DatabaseAddress();
    controller.port = controller.host.address() == "127.0.0.1" ? FreePort() : shared_port;
    controller.argv =
        Join({program, "--listen", absl::StrCat(controller.host.address(), ":", controller.port),
              "--key_dir", "keys", "--cache_dir", machine.root() / "cache"},
             flags);
    controller.Start();
  }
  for (size_t i = 0; i < controllers.size(); ++i) AwaitController(i);
  Teammate& first = teammates_.emplace_back();
  first.token = Contents(keys() / "admin.token");
  first.project.emplace(first.host.machine);
  SignIn(first);
}

Team::~Team() {
  if (!::testing::Test::HasFailure() && std::uncaught_exceptions() == 0) return;
  for (const std::deque<Node>* nodes : {&controllers, &workers}) {
    for (const Node& node : *nodes)
      std::cerr << "--- " << node.argv[0] << "\n" << Tail(node.log(), 1500);
  }
}

void Team::StartDatabase() {
  const Machine& machine = database.host.machine;
  const Path data = machine.root() / "data";
  Succeeds(machine.Run(
      Join(AsDatabaseUser("initdb"), {"--pgdata", data, "--username=snodo", "--auth=trust",
                                      "--encoding=UTF8", "--locale=C", "--no-sync"}),
      machine.root()));
  WriteFiles(data, {{"pg_hba.conf", "host all snodo samenet trust\n"}});
  database.port = FreePort();
  database.argv =
      Join(AsDatabaseUser("postgres"), {"-D", data, "--listen_addresses=" + database.host.address(),
                                        absl::StrCat("--port=", database.port),
                                        "--unix_socket_directories=", "--shared_buffers=32MB",
                                        "--io_method=sync", "--jit=off"});
  database.Start();
}

std::string Team::DatabaseAddress(const std::string& name) const {
  return absl::StrCat("postgresql://snodo@", database.host.address(), ":", database.port, "/",
                      name);
}

Words Team::Sql(const std::string& statement) const {
  pqxx::connection connection(DatabaseAddress());
  Words values;
  for (const auto row : pqxx::nontransaction(connection).exec(statement))
    values.emplace_back(row[0].view());
  return values;
}

std::string Team::url() const {
  const Node& first = controllers.front();
  return absl::StrCat("https://", first.host.address() == "127.0.0.1" ? "127.0.0.1" : kName, ":",
                      first.port);
}

std::string Team::project_id() const { return NormalizeRemote(git.https_url()); }

ServerAddress Team::AddressFor(const std::string& token, size_t controller) const {
  const Node& node = controllers[controller];
  return {absl::StrCat("https://", node.host.address(), ":", node.port), certificate(),
          [token] { return CleanText(token); }};
}

Client Team::Connect(const std::string& token, size_t controller) const {
  return Must(Client::Create(AddressFor(token, controller),
                             [](const absl::Status& error, absl::Duration) { return error; }));
}

void Team::AwaitController(size_t index) const {
  WaitUntil("a controller answers: " + controllers[index].log(), [&] {
    return absl::IsUnauthenticated(
        Connect("", index).Call(&LoginStub::WhoAmI, v1::WhoAmIRequest()).status());
  });
}

void Team::Introduce(const Host& host) const {
  // Each host tries the controllers in another order.
  static size_t turn = 0;
  std::string hosts;
  ++turn;
  for (size_t i = 0; i < controllers.size(); ++i)
    absl::StrAppend(&hosts, controllers[(turn + i) % controllers.size()].host.address(), " ", kName,
                    "\n");
  WriteFiles(host.machine.root(), {{"hosts", hosts}, {"secrets/tls.crt", certificate()}});
}

void Team::SignIn(Teammate& teammate) const {
  Introduce(teammate.host);
  Succeeds(
      teammate.project->Snodo({"login", url(), "--ca-file",
                               teammate.host.machine.root() / "secrets/tls.crt", "--token", "-"},
                              teammate.token));
}

Node& Team::AddWorker(const Words& flags) {
  Node& worker = workers.emplace_back();
  const Path& root = worker.host.machine.root();
  Introduce(worker.host);
  WriteFiles(root, {{"secrets/token", Contents(keys() / "worker.token")}});
  worker.argv = Join(
      {BuildFolder() / "bin/snodo-worker", "--server", url(), "--ca_file", root / "secrets/tls.crt",
       "--token_file", root / "secrets/token", "--data_dir", root / "data"},
      flags);
  worker.Start();
  return worker;
}

Json Team::Admin(const Words& arguments) const {
  return Succeeds(admin().Snodo(Join(Join({"admin"}, arguments), {"--json"}))).json();
}

void Team::UseModels(const ModelServer& server) const {
  Admin({"provider", "add", "anthropic", "--base-url", server.base_url(), "--key", kProviderKey});
}

void Team::Share() {
  git.Publish(admin());
  Must(RemoveTree(admin().folder() / ".snodo/project.json"));
  Admin({"config", "set", "code_hosts.git.host", ServerAddressHere()});
  Admin({"config", "set", "code_hosts.git.token", kHostToken});
  Admin({"project", "add"});
  Succeeds(admin().Snodo({"protocol", "apply"}));
}

Teammate& Team::Add(const std::string& name, const Words& grant, const Words& add) {
  Admin(Join({add[0], "add", name}, {add.begin() + 1, add.end()}));
  Admin(Join({"grant", name}, grant));
  Teammate& teammate = teammates_.emplace_back();
  teammate.token = TextMember(Admin({"token", "create", name}), "token");
  const UserProject& project = teammate.project.emplace(git.Clone(teammate.host.machine, "clone"));
  WriteFiles(teammate.host.machine.root(), {{"git.crt", Contents(git.certificate())}});
  project.Git({"remote", "set-url", "origin", git.https_url()});
  project.Git({"config", "http.sslCAInfo", teammate.host.machine.root() / "git.crt"});
  project.Git({"config", "credential.helper", admin().Git({"config", "credential.helper"})});
  project.Git({"config", "user.name", name});
  SignIn(teammate);
  return teammate;
}

}  // namespace snodo::test
