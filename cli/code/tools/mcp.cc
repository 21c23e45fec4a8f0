#include "cli/code/tools/mcp.h"

#include <absl/time/clock.h>
#include <re2/re2.h>

#include "common/base/digest.h"
#include "common/base/installation.h"
#include "common/base/text.h"
#include "worker/agent/reading.h"

namespace snodo::code {
namespace {

constexpr const char* kProtocolVersion = "2025-11-25";
constexpr absl::Duration kTimeToStart = absl::Seconds(30);
constexpr absl::Duration kTimeForCall = absl::Minutes(10);
constexpr size_t kMostTools = 100;
// The most that every provider takes.
constexpr size_t kNameBytes = 64;

std::string ToolName(const std::string& server, const std::string& tool) {
  static const RE2 kOther(R"([^\w-])");
  const std::string full = absl::StrCat("mcp__", server, "__", tool);
  std::string name = full;
  const bool altered = RE2::GlobalReplace(&name, kOther, "_") > 0 || name.size() > kNameBytes;
  return altered ? absl::StrCat(name.substr(0, kNameBytes - 7), "_", Sha256Hex(full).substr(0, 6))
                 : name;
}

std::string ContentText(const Json& result) {
  std::string text;
  for (const Json& part : Member(result, "content")) {
    const std::string words = TextMember(part, "text") +
                              TextMember(Member(part, "resource"), "text") +
                              TextMember(part, "uri");
    absl::StrAppend(&text, words.empty() ? "[" + TextMember(part, "type") + ", not shown]" : words,
                    "\n");
  }
  return text.empty() && result.contains("structuredContent")
             ? DumpJson(result["structuredContent"])
             : text;
}

}  // namespace

absl::StatusOr<Json> McpTools::Server::Request(std::string_view method, Json params,
                                               absl::Time deadline,
                                               const Cancellation& cancellation) {
  const absl::StatusOr<Json> response = transport->Send(
      {{"jsonrpc", "2.0"}, {"id", ++last_id}, {"method", method}, {"params", std::move(params)}},
      deadline, cancellation);
  if (method == "tools/call" &&
      (absl::IsCancelled(response.status()) || absl::IsDeadlineExceeded(response.status())))
    Notify("notifications/cancelled", {{"requestId", last_id}}).IgnoreError();
  ABSL_RETURN_IF_ERROR(response.status());
  if (response->contains("error"))
    return FailedPrecondition(FirstLine(TextMember(Member(*response, "error"), "message"), 1000));
  return Member(*response, "result");
}

absl::Status McpTools::Server::Notify(std::string_view method, Json params) const {
  return transport
      ->Send({{"jsonrpc", "2.0"}, {"method", method}, {"params", std::move(params)}},
             absl::Now() + absl::Seconds(5), Cancellation())
      .status();
}

std::vector<absl::Status> McpTools::Connect(const std::map<std::string, McpServer>& servers,
                                            const Path& root, const Cancellation& cancellation) {
  std::vector<absl::Status> problems;
  const auto note = [&](const std::string& name, const absl::Status& status) {
    if (!status.ok())
      problems.push_back(Annotate(status, "the MCP server `" + name + "` is left out"));
  };
  // All are started before any is waited for.
  for (const auto& [name, server] : servers) {
    absl::StatusOr<std::unique_ptr<McpTransport>> transport = McpTransport::Open(server, root);
    note(name, transport.status());
    if (transport.ok()) servers_.push_back({name, *std::move(transport)});
  }
  for (Server& server : servers_) note(server.name, Greet(server, cancellation));
  return problems;
}

absl::Status McpTools::Greet(Server& server, const Cancellation& cancellation) {
  const absl::Time deadline = absl::Now() + kTimeToStart;
  ABSL_ASSIGN_OR_RETURN(
      const Json greeting,
      server.Request("initialize",
                     {{"protocolVersion", kProtocolVersion},
                      {"capabilities", Json::object()},
                      {"clientInfo", {{"name", "snodo-code"}, {"version", Version()}}}},
                     deadline, cancellation));
  ABSL_RETURN_IF_ERROR(server.Notify("notifications/initialized", Json::object()));
  if (!Member(greeting, "capabilities").contains("tools")) return absl::OkStatus();
  std::vector<Json> tools;
  for (Json params = Json::object();;) {
    ABSL_ASSIGN_OR_RETURN(const Json page,
                          server.Request("tools/list", params, deadline, cancellation));
    std::ranges::copy(Member(page, "tools"), std::back_inserter(tools));
    if (specs_.size() + tools.size() > kMostTools)
      return OverLimit("with its tools there would be more than ", kMostTools);
    if (TextMember(page, "nextCursor").empty()) break;
    params = {{"cursor", page["nextCursor"]}};
  }
  for (const Json& tool : tools) Offer(server, tool);
  return absl::OkStatus();
}

void McpTools::Offer(Server& server, const Json& tool) {
  const std::string name = ToolName(server.name, TextMember(tool, "name"));
  if (!routes_.try_emplace(name, &server, TextMember(tool, "name")).second) return;
  Json schema = Member(tool, "inputSchema").is_object() ? tool["inputSchema"] : Json::object();
  schema.erase("$schema");
  schema["type"] = "object";
  if (!schema["properties"].is_object()) schema["properties"] = Json::object();
  specs_.push_back({name, TextMember(tool, "description"), std::move(schema)});
}

absl::StatusOr<std::string> McpTools::Call(const std::string& name, const Json& arguments,
                                           absl::Time deadline, const Cancellation& cancellation) {
  const auto& [server, own_name] = routes_.at(name);
  const absl::StatusOr<Json> result =
      server->Request("tools/call", {{"name", own_name}, {"arguments", arguments}},
                      std::min(deadline, absl::Now() + kTimeForCall), cancellation);
  if (absl::IsCancelled(result.status())) return result.status();
  if (!result.ok())
    return FailedPrecondition("the MCP server `", server->name, "`: ", result.status().message());
  std::string text = ShowBounded("result", ContentText(*result), "ask for less");
  if (Member(*result, "isError") == true) return FailedPrecondition("The tool failed.\n", text);
  return text;
}

}  // namespace snodo::code
