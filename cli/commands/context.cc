#include "cli/commands/commands.h"
#include "cli/local/contexts.h"
#include "cli/shell/terminal.h"

namespace snodo {
namespace {

Outcome ListContexts(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(Contexts contexts, Contexts::Load());
  contexts.by_name[kLocalContext] = {};
  Json listed = Json::array();
  std::vector<std::vector<std::string>> rows = {{"", "CONTEXT", "SERVER"}};
  for (const auto& [name, context] : contexts.by_name) {
    listed.push_back(
        {{"name", name}, {"url", TextOrNull(context.url)}, {"signed_in", !context.token.empty()}});
    rows.push_back({name == contexts.InUse() ? "*" : "", name,
                    context.url.empty()
                        ? "this machine"
                        : context.url + (context.token.empty() ? " (signed out)" : "")});
  }
  return args.Show({{"current", contexts.InUse()}, {"contexts", listed}}, Table(rows, ""));
}

Outcome Use(const Args& args) {
  ABSL_RETURN_IF_ERROR(Contexts::Change([&](Contexts& contexts) {
    contexts.current = args.Text("NAME");
    return contexts.current == kLocalContext ? absl::OkStatus()
                                             : contexts.Find(contexts.current).status();
  }));
  return ListContexts(args);
}

}  // namespace

Command ContextCommand() {
  return {.name = "context",
          .help = "Choose among the servers that you have signed in to",
          .subcommands = {
              {"list", "List them", {}, ListContexts},
              {"use", "Make one current", {{"NAME", kRequired, "A context, or `local`"}}, Use}}};
}

}  // namespace snodo
