// The tools of the MCP servers that the configuration names.
#pragma once

#include <list>
#include <map>
#include <string>
#include <vector>

#include "cli/code/tools/mcp_transport.h"
#include "worker/llm/conversation.h"

namespace snodo::code {

// Not thread-safe.
class McpTools {
 public:
  // Returns, for each server that cannot be used, why. The others serve.
  std::vector<absl::Status> Connect(const std::map<std::string, McpServer>& servers,
                                    const Path& root, const Cancellation& cancellation);

  // Named `mcp__SERVER__TOOL`.
  const std::vector<ToolSpec>& specs() const { return specs_; }
  // A failure of the tool or its server is one for the model to hear of.
  absl::StatusOr<std::string> Call(const std::string& name, const Json& arguments,
                                   absl::Time deadline, const Cancellation& cancellation);

 private:
  struct Server {
    absl::StatusOr<Json> Request(std::string_view method, Json params, absl::Time deadline,
                                 const Cancellation& cancellation);
    absl::Status Notify(std::string_view method, Json params) const;

    std::string name;
    std::unique_ptr<McpTransport> transport;
    int64_t last_id = 0;
  };

  absl::Status Greet(Server& server, const Cancellation& cancellation);
  void Offer(Server& server, const Json& tool);

  std::list<Server> servers_;
  std::vector<ToolSpec> specs_;
  // By our name for a tool: its server, and its name there.
  std::map<std::string, std::pair<Server*, std::string>> routes_;
};

}  // namespace snodo::code
