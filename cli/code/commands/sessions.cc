// Stored conversations: `sessions list`, `sessions show` and `stats`.
#include "cli/code/commands/commands.h"
#include "cli/code/record/history.h"
#include "cli/code/record/log.h"
#include "cli/code/record/registry.h"
#include "cli/code/screen/view.h"
#include "cli/shell/warning.h"
#include "common/base/text.h"

namespace snodo::code {
namespace {

constexpr int kListedByDefault = 20;

absl::StatusOr<std::vector<StoredConversation>> Chosen(const Args& args) {
  if (args.Has("--all")) return ListConversations("");
  ABSL_ASSIGN_OR_RETURN(const Place place, Place::Find());
  return ListConversations(place.store());
}

Outcome ListSessions(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(std::vector<StoredConversation> stored, Chosen(args));
  const size_t total = stored.size();
  stored.resize(std::min<size_t>(total, args.Number("--limit", kListedByDefault)));
  std::vector<std::vector<std::string>> rows = {{"ID", "UPDATED", "STATE", "COST", "TITLE"}};
  Json sessions = Json::array();
  for (const auto& [path, updated] : stored) {
    History history;
    std::string folder;
    PrintWarning(ReadEvents(path, [&](const Json& event) {
                   history.Take(event);
                   if (event.contains("folder")) folder = TextMember(event, "folder");
                 }).status());
    const std::string id = path.stem();
    const std::string state(StateOf(id));
    // The start of an id is its time, which many share.
    rows.push_back({std::string(Tail(id, 8)), LocalTime(updated), state,
                    history.usage().DescribeCost(), FirstLine(history.title(), 40)});
    Json session = {{"id", id},         {"title", history.title()},
                    {"state", state},   {"updated", Timestamp(updated)},
                    {"folder", folder}, {"path", path.native()}};
    session.update(history.usage().ToJson());
    sessions.push_back(std::move(session));
  }
  return args.Show({{"sessions", sessions}, {"total", total}},
                   Table(rows, "There is no conversation here.") +
                       (total > stored.size() ? absl::StrCat("\nand ", total - stored.size(),
                                                             " more; --limit shows them")
                                              : ""));
}

std::string DescribeEvent(const Json& event) {
  const std::string kind = TextMember(event, "kind");
  std::string text = TextMember(event, "text");
  if (kind == "user") return "\n> " + Hang(text, 2);
  if (kind == "assistant") return text;
  if (kind == "summary") return text.empty() ? "" : "\n[Summary] " + text;
  return (kind == "tool_use" ? "* " : "") + DescribeToolEvent(event);
}

Outcome ShowSession(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Path path, FindConversation("", args.Text("ID")));
  History history;
  Json events = Json::array();
  std::string text;
  ABSL_RETURN_IF_ERROR(ReadEvents(path, [&](const Json& event) {
                         history.Take(event);
                         if (args.json()) events.push_back(event);
                         if (const std::string line = DescribeEvent(event); !line.empty())
                           absl::StrAppend(&text, line, "\n");
                       }).status());
  Json fields = {
      {"id", path.stem().native()}, {"title", history.title()}, {"events", std::move(events)}};
  fields.update(history.usage().ToJson());
  return args.Show(fields, absl::StrCat(path.stem().native(), ": ", history.title(), "\n", text,
                                        "\n", history.usage().Describe()));
}

Outcome Stats(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<StoredConversation> stored, Chosen(args));
  Usage total;
  std::map<std::string, Usage> models;
  std::map<std::string, int64_t> tools;
  for (const StoredConversation& conversation : stored) {
    PrintWarning(ReadEvents(conversation.path, [&](const Json& event) {
                   if (TextMember(event, "kind") == "tool_use") ++tools[TextMember(event, "name")];
                   for (const Json& call : Member(event, "usage")) {
                     total.Add(call);
                     models[TextMember(call, "model")].Add(call);
                   }
                 }).status());
  }
  Json fields = {
      {"conversations", stored.size()}, {"models", Json::object()}, {"tool_calls", tools}};
  fields.update(total.ToJson());
  std::vector<std::vector<std::string>> rows = {
      {"MODEL", "CALLS", "TOKENS IN", "TOKENS OUT", "COST"}};
  for (const auto& [model, usage] : models) {
    fields["models"][model] = usage.ToJson();
    rows.push_back({model, absl::StrCat(usage.calls), usage.DescribeTokens(usage.input_tokens),
                    usage.DescribeTokens(usage.output_tokens), usage.DescribeCost()});
  }
  std::vector<std::vector<std::string>> tool_rows = {{"TOOL", "CALLS"}};
  tool_rows.reserve(tools.size() + 1);
  for (const auto& [tool, count] : tools) tool_rows.push_back({tool, absl::StrCat(count)});
  return args.Show(
      fields, CleanText(absl::StrCat(Count(stored.size(), "conversation"), ": ", total.Describe(),
                                     "\n\n", Table(rows, ""), "\n\n", Table(tool_rows, ""))));
}

Option AllProjects() { return {"--all", kFlag, "Of every project, and not only this one"}; }

}  // namespace

Command SessionsCommand() {
  return {.name = "sessions",
          .help = "Stored conversations",
          .subcommands = {{"list",
                           "List them, the latest first",
                           {AllProjects(), {"--limit", kNumber, "How many; 20 by default"}},
                           ListSessions},
                          {"show",
                           "Print one",
                           {{"ID", kRequiredArgument, "Its id, or the start or end of that"}},
                           ShowSession}}};
}

Command StatsCommand() {
  return {"stats", "Sum the conversations' tokens, cost and tool calls", {AllProjects()}, Stats};
}

}  // namespace snodo::code
