#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/commands/install.h"
#include "cli/local/contexts.h"
#include "cli/local/stack.h"
#include "cli/mcp/transports.h"
#include "cli/shell/terminal.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/config/config.h"
#include "common/protocol/rules.h"

namespace snodo {
namespace {

constexpr int kMcpPort = 8080;
constexpr int kLastPort = 65'535;

// Nothing if the flags ask for a server.
std::optional<Outcome> ManageEntries(const Args& args) {
  const auto asks = [&](const std::string& verb) {
    if (args.Has("--" + verb))
      PrintError("Warning: --" + verb + " is deprecated; use `snodo install` or `snodo uninstall`",
                 v1::SEVERITY_WARN);
    return args.Has("--" + verb) || args.Has("--mcp-" + verb);
  };
  const bool install = asks("install");
  const bool all = asks("uninstall-all");
  const bool uninstall = asks("uninstall") || all || args.Has("--orphans") || args.Has("--purge");
  const bool list = args.Has("--mcp-list");
  if (std::ranges::count(std::array{install, uninstall, list}, true) > 1)
    return UsageError("install, uninstall or list entries, one at a time");
  if (install) return Install(args);
  if (uninstall) return Uninstall(args, all);
  if (list) return ListInstalled(args);
  return std::nullopt;
}

// So that a mistake is told now, rather than at each call. A team server has a protocol of its own.
absl::Status CheckProtocol(const Path& path, const std::string& mode) {
  ABSL_ASSIGN_OR_RETURN(const auto server, ChooseServer());
  if (server) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const ProtocolFile file, ProtocolFile::Load(path));
  return mode.empty() ? absl::OkStatus() : ResolveRules(file.protocol, mode, "").status();
}

// Tools run as commands do: from the project's folder. This process and those that it starts call
// as an agent. No other thread has started yet.
absl::Status EnterProject(const Project& project) {
  setenv("SNODO_HOME", SnodoHome().c_str(), /*replace=*/1);
  setenv(kAgentVariable, "1", /*replace=*/1);
  return chdir(project.root.c_str()) == 0 ? absl::OkStatus() : FileError("enter", project.root);
}

absl::Status ServeOverHttp(mcp::Server& server, const Args& args) {
  mcp::HttpOptions options{.old_sse = args.Text("--transport") == "sse",
                           .port = args.Number("--port", kMcpPort),
                           .token = GetEnv("SNODO_MCP_TOKEN")};
  if (options.port > kLastPort) return UsageError("--port is at most 65535");
  std::string source = "SNODO_MCP_TOKEN";
  if (options.token.empty()) {
    source = SnodoHome() / "mcp.token";
    ABSL_RETURN_IF_ERROR(MakeFolders(SnodoHome(), 0700));
    ABSL_ASSIGN_OR_RETURN(options.token,
                          ReadOrCreateFile(source, [] { return RandomHex(64) + "\n"; }));
  }
  options.token = CleanText(options.token);
  if (options.token.empty() || !std::ranges::all_of(options.token, absl::ascii_isgraph))
    return InvalidArgument(source, " must hold a token: one word of ASCII");
  // No tool may wait for what is typed here.
  if (freopen("/dev/null", "r", stdin) == nullptr) return FileError("open", "/dev/null");
  options.announce = [&](const std::string& url) {
    args.Show({{"url", url}, {"token_source", source}},
              absl::StrCat("Serving MCP at ", url,
                           "\nSend `Authorization: Bearer` and the token in ", source));
  };
  return mcp::ServeHttp(server, options);
}

Outcome ServeMcp(const Args& args) {
  if (const std::optional<Outcome> managed = ManageEntries(args)) return *managed;
  const bool stdio = args.Text("--transport", "stdio") == "stdio";
  if (stdio && args.Has("--port"))
    return UsageError("--port needs --transport streamable-http, or sse");
  ABSL_ASSIGN_OR_RETURN(const ServedFiles files, FindServedFiles(args));
  ABSL_RETURN_IF_ERROR(CheckProtocol(files.protocol, args.Text("--mode")));
  ABSL_RETURN_IF_ERROR(EnterProject(files.project));
  OutliveReaders();
  if (stdio && IsInteractive())
    PrintError(
        "Serving MCP on standard input and output. `snodo install` sets up a client; Ctrl-D ends "
        "this.");

  mcp::ServedProject served(files.project, files.protocol, args.Text("--mode"), RootCommand());
  mcp::Server server(served, args.Has("--verbose"));
  ABSL_RETURN_IF_ERROR(stdio ? mcp::ServeStdio(server) : ServeOverHttp(server, args));
  return 0;
}

}  // namespace

Command ServeCommand() {
  return {"serve",
          "Serve one mode's tools to an agent, over MCP",
          {{"--protocol", kText, "Use this protocol file, and the project that holds it"},
           {"--mode", kText, "Serve this mode instead of the current one"},
           {"--transport",
            kText,
            "stdio by default; the other two listen on 127.0.0.1",
            {"stdio", "streamable-http", "sse"}},
           {"--port", kNumber, "8080 by default; 0 for a free one"},
           {"--mcp-list", kFlag, "List snodo's entries in the clients on this machine"},
           {"--mcp-install", kFlag, "As `snodo install`"},
           {"--mcp-uninstall", kFlag, "As `snodo uninstall`"},
           {"--mcp-uninstall-all", kFlag, "As `snodo uninstall --all`"},
           {"--orphans", kFlag, "As `snodo uninstall --orphans`"},
           {"--purge", kFlag, "As `snodo uninstall --purge`"},
           {"--yes,-y", kFlag, "With those two: do not ask"},
           {"--project-name", kText, "As for `snodo install`"},
           {"--install", kFlag, "Deprecated: --mcp-install"},
           {"--uninstall", kFlag, "Deprecated: --mcp-uninstall"},
           {"--uninstall-all", kFlag, "Deprecated: --mcp-uninstall-all"}},
          ServeMcp};
}

}  // namespace snodo
