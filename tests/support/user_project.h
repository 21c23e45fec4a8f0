// A git repository on a Machine, and the commands that its user would type there.
#pragma once

#include <string>

#include "tests/support/machine.h"
#include "tests/support/model_server.h"

namespace snodo::test {

// A protocol that needs no model: the coder runs the spec as a shell script, a `command`
// validator admits every proposal, and `sh check.sh` is the tests.
struct ScriptProtocol {
  std::string Yaml() const;

  // Lines of `execution`, as in flow style: `delivery: local_merge, max_retries: 1`.
  std::string execution = "delivery: local_merge, max_recovery_depth: 0";
  // Further validators, each a mapping in flow style that begins with its id.
  Words validators;
  // Further keys of `coder_config` and of the tests' `tooling`, each after a comma.
  std::string coder_config;
  std::string tooling;
  // Further top-level YAML.
  std::string more;
};

class UserProject {
 public:
  // An empty repository, unless the folder is already one.
  explicit UserProject(Machine& machine, const std::string& name = "project");

  const Path& folder() const { return folder_; }

  Ran Snodo(const Words& arguments, const std::string& input = "") const;
  Running StartSnodo(const Words& arguments) const;
  // Throws unless it succeeds. Returns its output, trimmed.
  std::string Git(Words arguments) const;
  std::string Head() const { return Git({"rev-parse", "HEAD"}); }

  void Write(const Files& files) const { WriteFiles(folder_, files); }
  void Commit(const Files& files) const;
  std::string Read(const std::string& path) const { return Contents(folder_ / path); }
  bool Has(const std::string& path) const { return Exists(folder_ / path); }

  // Commits the protocol, a `check.sh` that passes unless `files` has another, and `files`.
  void Govern(const ScriptProtocol& protocol, Files files = {}) const;
  // Commits `files`, and initialises from a template.
  void Init(const std::string& name, const Files& files,
            const std::string& test_command = "") const;
  // Points the configuration at `server`. `more` is further YAML.
  void UseModels(const ModelServer& server, const std::string& more = "",
                 const std::string& model = "claude-sonnet-5-6") const;

  // The halt payload of `snodo run --json`, with its `exit_code`.
  Json RunTask(const std::string& spec, Words flags = {}) const;
  // The same for any command that follows a task.
  Json Payload(Words arguments) const;
  // The `data` of the audit events of one type.
  std::vector<Json> Events(const std::string& type) const;

 private:
  Machine& machine_;
  Path folder_;
};

// Matches a halt payload by its raw type, with `completed` split into `landed`, `unmerged` and
// `completed`. Shows the payload if it does not match.
::testing::Matcher<const Json&> EndsAs(const std::string& ending);

// The fixture of most end-to-end tests.
class EndToEnd : public ::testing::Test {
 protected:
  ModelServer models;
  Machine machine;
  UserProject project{machine};
};

}  // namespace snodo::test
