#include "tests/support/user_project.h"

#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "common/base/text.h"

namespace snodo::test {

std::string ScriptProtocol::Yaml() const {
  std::string ids = "admit, tests";
  std::string declared;
  for (const std::string& validator : validators) {
    std::string id;
    RE2::PartialMatch(validator, R"(validator_id: ([\w-]+))", &id);
    ids += ", " + id;
    declared += "  - " + validator + "\n";
  }
  // Only the spec's first paragraph is a script; a fix attempt's findings follow it.
  return absl::StrCat(R"(protocol_id: script
name: Script
initial_mode: work
execution: {)",
                      execution, R"(}
modes:
  - mode_id: work
    name: Work
    tools: [edit, dispatch, merge]
    validators: [)",
                      ids, R"(]
    coder: command
    coder_config: {command: "cat >/tmp/input; sed '/^$/q' /tmp/input >/tmp/script; sh -e /tmp/script")",
                      coder_config, R"(}
validators:
  - {validator_id: admit, validator_type: command, tooling: {command: "true"}}
  - {validator_id: tests, validator_type: quality, evaluation_phase: post_execute, tooling: {test_command: sh -e check.sh)",
                      tooling, R"(}}
  - {validator_id: spare, validator_type: llm, evaluation_phase: post_execute}
)",
                      declared, R"(global_constraints:
  - {constraint_id: no_secrets, description: No secrets, expression: none, predicate: no_secrets_in_diff}
)",
                      more);
}

UserProject::UserProject(Machine& machine, const std::string& name)
    : machine_(machine), folder_(machine.root() / name) {
  Must(MakeFolders(folder_));
  if (!Has(".git")) Git({"init", "--quiet"});
}

Ran UserProject::Snodo(const Words& arguments, const std::string& input) const {
  return machine_.Run(machine_.SnodoWords(arguments), folder_, input);
}

Running UserProject::StartSnodo(const Words& arguments) const {
  return machine_.Start(machine_.SnodoWords(arguments), folder_);
}

std::string UserProject::Git(Words arguments) const {
  arguments.insert(arguments.begin(), "git");
  const Ran git = machine_.Run(arguments, folder_);
  if (git.code != 0) throw std::runtime_error("git: " + git.all());
  return CleanText(git.out);
}

void UserProject::Commit(const Files& files) const {
  Write(files);
  Git({"add", "--all"});
  Git({"commit", "--quiet", "--allow-empty", "--message", "By hand"});
}

void UserProject::Govern(const ScriptProtocol& protocol, Files files) const {
  files.insert({{".snodo/protocol.yml", protocol.Yaml()},
                {".snodo/.gitignore", "project.json\n"},
                {"check.sh", "true\n"}});
  Commit(files);
}

void UserProject::Init(const std::string& name, const Files& files,
                       const std::string& test_command) const {
  Commit(files);
  const Ran init = Snodo({"init", "--template", name, "--yes", "--test-command", test_command});
  if (init.code != 0) throw std::runtime_error(init.all());
}

void UserProject::UseModels(const ModelServer& server, const std::string& more,
                            const std::string& model) const {
  const std::string block =
      absl::StrCat("{base_url: '", server.base_url(), "', api_key: ", kProviderKey, "}\n");
  WriteFiles(machine_.snodo_home(),
             {{"config.yml", absl::StrCat("model: ", model, "\nproviders:\n  anthropic: ", block,
                                          "  openai: ", block, more)}});
}

Json UserProject::RunTask(const std::string& spec, Words flags) const {
  flags.insert(flags.begin(), {"run", spec});
  return Payload(std::move(flags));
}

Json UserProject::Payload(Words arguments) const {
  arguments.emplace_back("--json");
  const Ran ran = Snodo(arguments);
  Json payload = ran.json();
  payload["exit_code"] = ran.code;
  payload["progress"] = ran.err;
  return payload;
}

std::vector<Json> UserProject::Events(const std::string& type) const {
  const std::string log = Snodo({"audit", "export"}).out;
  std::vector<Json> events;
  for (const std::string_view line : absl::StrSplit(log, '\n', absl::SkipEmpty())) {
    const Json event = Must(ParseJson(line));
    if (event["event_type"] == type) events.push_back(event["data"]);
  }
  return events;
}

namespace {

MATCHER_P(EndingIs, ending, "ends as " + ending) {
  *result_listener << "\n" << TextMember(arg, "progress") << TextMember(arg, "error");
  const bool passed = ending == "landed" || ending == "completed" || ending == "unmerged";
  return TextMember(arg, passed ? "state" : "raw_halt_type") == ending &&
         IntMember(arg, "exit_code") == (ending == "unmerged" ? 2
                                         : passed             ? 0
                                                              : 1);
}

}  // namespace

::testing::Matcher<const Json&> EndsAs(const std::string& ending) { return EndingIs(ending); }

}  // namespace snodo::test
