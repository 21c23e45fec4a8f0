// A user's machine: a private home folder and environment, in which the real programs run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "common/base/process.h"
#include "common/client/client.h"
#include "tests/support/testing.h"

namespace snodo::test {

using Words = std::vector<std::string>;

struct Ran {
  Json json() const;
  std::string all() const { return out + err; }

  int code = 0;
  std::string out;
  std::string err;
};

// Matches a command's exit code, and shows its output if that is another.
::testing::Matcher<const Ran&> Exits(int code);
void PrintTo(const Ran& ran, std::ostream* stream);

// A command that is still running.
struct Running {
  // What it has printed so far, on both streams.
  std::string output() const { return Contents(log); }

  Process process;
  Path log;
};

// Stops the local stack on destruction.
class Machine {
 public:
  Machine();
  // `folder` is made anew, and removed on destruction.
  explicit Machine(Path folder);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  const Path& root() const { return root_; }
  Path snodo_home() const { return environment.at("SNODO_HOME"); }

  Ran Run(const Words& argv, const Path& folder, const std::string& input = "") const;
  Running Start(const Words& argv, const Path& folder) const;
  // The whole command line for a snodo command.
  Words SnodoWords(Words arguments) const;

  void StartStack() const;
  std::string DatabaseAddress(const std::string& name = "postgres") const;
  // The first column of each row.
  Words Sql(const std::string& statement, const std::string& database = "postgres") const;
  Client Connect() const;
  // One of the local stack's own processes, such as `snodo-worker`; 0 if it is not running.
  pid_t StackProcess(const std::string& name) const;

  std::map<std::string, std::string> environment;
  // The words that start `snodo`.
  Words snodo;

 private:
  Words Variables() const;

  Path root_;
};

}  // namespace snodo::test
