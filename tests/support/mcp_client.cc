#include "tests/support/mcp_client.h"

#include <unistd.h>

#include "common/base/text.h"
#include "tests/support/paths.h"

namespace snodo::test {

Words McpScript(const std::string& name) {
  return {"node", SourceFolder() / "tests/e2e/mcp" / name, BuildFolder() / "node_modules"};
}

McpClient::McpClient(const Machine& machine, const UserProject& project, const Words& flags,
                     const McpRoute& route) {
  ProcessSpec node{
      .argv = McpScript("client.mjs"), .environment = Words(), .directory = project.folder()};
  for (const Words& words :
       {Words{route.era, route.transport}, machine.SnodoWords({"serve"}), flags})
    node.argv.insert(node.argv.end(), words.begin(), words.end());
  for (const auto& [name, value] : machine.environment)
    node.environment->push_back(absl::StrCat(name, "=", value));
  Pipe orders = Must(Pipe::Create());
  Pipe answers = Must(Pipe::Create());
  node.fds = {orders.read.get(), answers.write.get(), STDERR_FILENO};
  node_.emplace(Must(Process::Start(node)));
  orders_ = std::move(orders.write);
  answers_ = std::move(answers.read);
}

McpClient::~McpClient() {
  orders_ = Fd();
  node_->Wait(absl::Seconds(30));
}

Json McpClient::Order(const std::string& order, Json details) {
  details["order"] = order;
  Must(WriteAll(orders_.get(), DumpJson(details) + "\n"));
  std::string line;
  ReadAll(answers_.get(), [&](std::string_view bytes) {
    return line.append(bytes).ends_with('\n') ? absl::CancelledError() : absl::OkStatus();
  }).IgnoreError();
  return Must(ParseJson(line));
}

void McpClient::Start(const std::string& tool, const Json& arguments) {
  Order("start", {{"name", tool}, {"arguments", arguments}});
}

Json McpClient::Finish() {
  const Json result = Order("finish");
  if (result.contains("thrown")) return "Error: " + TextMember(result, "thrown");
  const std::string text = result["content"][0]["text"];
  const Json value = ParseJson(text).value_or(Json(text));
  EXPECT_EQ(result["isError"] == true, text.starts_with("Error: ") || Member(value, "ok") == false)
      << text;
  return value.is_structured() ? value : Json(text);
}

Json McpClient::Call(const std::string& tool, const Json& arguments) {
  Start(tool, arguments);
  return Finish();
}

std::string McpClient::Say(const std::string& tool, const Json& arguments) {
  const Json result = Call(tool, arguments);
  return result.is_string() ? result.get<std::string>() : DumpJson(result);
}

void McpClient::Validate(const std::string& spec) {
  const Json result = Call("validate_task", {{"task_id", "work"}, {"task_spec", spec}});
  if (Member(result, "token_issued") != true) throw std::runtime_error(DumpJson(result));
}

Json McpClient::Follow(const Json& job_id) {
  return Call("watch_job", {{"job_id", job_id}, {"timeout", 120}});
}

}  // namespace snodo::test
