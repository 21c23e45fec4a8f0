// The official MCP client, connected to `snodo serve` in a user's project.
#pragma once

#include "tests/support/user_project.h"

namespace snodo::test {

struct McpRoute {
  // `legacy` or `modern`.
  std::string era = "legacy";
  std::string transport = "stdio";
};

class McpClient {
 public:
  // `flags` are for `snodo serve`.
  McpClient(const Machine& machine, const UserProject& project, const Words& flags = {},
            const McpRoute& route = {});
  // Disconnects, and waits for the client to end.
  ~McpClient();

  // One of the orders of tests/e2e/mcp/client.mjs.
  Json Order(const std::string& order, Json details = Json::object());

  void Start(const std::string& tool, const Json& arguments);
  // What the call last started gave: its text, parsed if that is JSON. Text that tells of a failure
  // begins with `Error: `.
  Json Finish();
  Json Call(const std::string& tool, const Json& arguments = Json::object());
  // The same, as text.
  std::string Say(const std::string& tool, const Json& arguments = Json::object());

  // Throws unless it earns a token.
  void Validate(const std::string& spec = "true");
  // Returns the job's status once it has ended.
  Json Follow(const Json& job_id);

 private:
  Fd orders_;
  Fd answers_;
  std::optional<Process> node_;
};

// A script of tests/e2e/mcp, up to its own arguments.
Words McpScript(const std::string& name);

}  // namespace snodo::test
