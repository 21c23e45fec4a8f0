// A team server as an operator would run it: PostgreSQL, controllers and workers over TCP, a shared
// git remote, and people with their own machines.
#pragma once

#include <deque>
#include <list>
#include <optional>
#include <string>

#include "tests/support/git_server.h"
#include "tests/support/network.h"

namespace snodo::test {

// A program that runs on a host of its own.
struct Node {
  void Start();
  // As `kill -9` would.
  void Kill() { running.reset(); }
  std::string log() const { return running ? running->output() : ""; }

  Host host;
  Words argv;
  int port = 0;
  std::optional<Running> running;
};

struct Teammate {
  Host host;
  std::optional<UserProject> project;
  std::string token;
};

class Team {
 public:
  // Starts the database, and the controllers with these further flags.
  explicit Team(int controller_count = 1, const Words& flags = {});
  ~Team();

  Node& AddWorker(const Words& flags = {});
  // Pushes the administrator's project, adds it to the server, and applies its protocol.
  void Share();
  // A signed-in person or agent with a clone. `grant` is for `snodo admin grant`.
  Teammate& Add(const std::string& name, const Words& grant = {}, const Words& add = {"person"});
  // Throws unless `snodo admin ...` succeeds. Returns its JSON.
  Json Admin(const Words& arguments) const;
  void UseModels(const ModelServer& server) const;

  const UserProject& admin() const { return *teammates_.front().project; }
  std::string project_id() const;
  // With several controllers, a name that stands for all of them.
  std::string url() const;
  std::string certificate() const { return Contents(keys_.path() / "tls.crt"); }
  const Path& keys() const { return keys_.path(); }
  ServerAddress AddressFor(const std::string& token, size_t controller = 0) const;
  Client Connect(const std::string& token, size_t controller = 0) const;
  void AwaitController(size_t index) const;

  std::string DatabaseAddress(const std::string& name = "postgres") const;
  // The first column of each row.
  Words Sql(const std::string& statement) const;

  GitServer git;
  Node database;
  std::deque<Node> controllers;
  std::deque<Node> workers;

 private:
  void StartDatabase();
  // Gives the host its own copy of what it needs to find and trust the server.
  void Introduce(const Host& host) const;
  void SignIn(Teammate& teammate) const;

  TempFolder keys_ = NewFolder();
  std::list<Teammate> teammates_;
};

}  // namespace snodo::test
