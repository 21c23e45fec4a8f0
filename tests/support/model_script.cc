#include "tests/support/model_script.h"

#include "common/base/text.h"

namespace snodo::test {

ModelAnswer Verdict(const ModelCall& call, const std::string& severity,
                    const std::string& justification) {
  Json verdict = {{"severity", severity}, {"justification", justification}};
  if (!std::ranges::contains(call.tools, "submit_verdict")) return {.text = DumpJson(verdict)};
  verdict["task_id"] = call.task_id;
  return UseTool("submit_verdict", verdict);
}

ModelAnswer UseTool(std::string name, Json arguments) {
  return {.calls = {{std::move(name), std::move(arguments)}}};
}

ModelAnswer WriteFileAnswer(const std::string& path, const std::string& content) {
  return UseTool("write_file", {{"path", path}, {"content", content}});
}

ModelAnswer ShellAnswer(const std::string& command) {
  return UseTool("shell", {{"command", command}});
}

ModelAnswer Agreeable(const ModelCall& call) {
  if (call.role == ModelCall::Role::kJudge) return Verdict(call, "pass");
  if (call.role != ModelCall::Role::kClassifier) return {.text = "Done."};
  return {.text = DumpJson({{"flow_type", "feature"},
                            {"task_summary", "A task"},
                            {"wave_id", "new"},
                            {"feature_description", "A goal"}})};
}

ModelScript CoderDoes(std::vector<ModelAnswer> turns) {
  return [turns = std::move(turns)](const ModelCall& call) {
    return call.role == ModelCall::Role::kCoder && call.turn < std::ssize(turns) ? turns[call.turn]
                                                                                 : Agreeable(call);
  };
}

}  // namespace snodo::test
