#include "tests/support/code_agent.h"

#include <absl/strings/str_split.h>

namespace snodo::test {

CodeAgent::CodeAgent() {
  project.UseModels(models, "", "claude-haiku-4-5");
  project.Commit({{"a.txt", "one\ntwo\n"}, {".gitignore", "*.log\n"}});
  machine.environment["SNO_AUTONOMOUS_CONFIRMED"] = "1";
  machine.environment["KEY"] = kProviderKey;
}

void CodeAgent::Script(std::vector<ModelAnswer> answers) {
  models.Script([answers = std::move(answers),
                 next = std::make_shared<std::atomic<size_t>>()](const ModelCall& call) {
    const size_t index = call.role == ModelCall::Role::kCoder ? (*next)++ : answers.size();
    return index < answers.size() ? answers[index] : Agreeable(call);
  });
}

Ran CodeAgent::Code(Words arguments, const std::string& input) const {
  arguments.insert(arguments.begin(), "code");
  return project.Snodo(arguments, input);
}

Json CodeAgent::Prompt(const std::string& prompt, Words flags) const {
  flags.insert(flags.begin(), {"code", "-p", prompt});
  return project.Payload(std::move(flags));
}

std::unique_ptr<Tmux> CodeAgent::Open(Words flags) const {
  flags.insert(flags.begin(), "code");
  auto terminal = std::make_unique<Tmux>(Tmux::Options{.argv = machine.SnodoWords(flags),
                                                       .environment = machine.environment,
                                                       .folder = project.folder(),
                                                       .rows = 50});
  terminal->WaitFor("/help.\n>");
  return terminal;
}

Path CodeAgent::LastLog() const {
  return TextMember(Code({"sessions", "list", "--json"}).json()["sessions"][0], "path");
}

ModelAnswer ReadFileAnswer(const std::string& path) {
  return UseTool("read_file", {{"path", path}});
}

ModelAnswer Together(const std::vector<ModelAnswer>& answers) {
  ModelAnswer all;
  for (const ModelAnswer& answer : answers) all.calls.push_back(answer.calls[0]);
  return all;
}

std::vector<Json> JsonLines(const std::string& text) {
  std::vector<Json> values;
  for (const std::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty()))
    values.push_back(Must(ParseJson(line)));
  return values;
}

}  // namespace snodo::test
