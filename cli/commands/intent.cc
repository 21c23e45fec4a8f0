#include "cli/checkout/project.h"
#include "cli/commands/commands.h"
#include "cli/flow/views.h"
#include "cli/plans/intents.h"
#include "cli/shell/input.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"

namespace snodo {
namespace {

Outcome RecordNewIntent(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Find());
  Intent draft{.issue = args.Text("--issue"), .supersedes = args.Text("--supersedes")};
  ABSL_ASSIGN_OR_RETURN(draft.text, ValueOrInput(args.Text("TEXT")));
  ABSL_ASSIGN_OR_RETURN(const Intent intent, Intent::Record(project.root, std::move(draft)));
  return args.Show(
      {{"intent", intent.ToJson()}},
      absl::StrCat("Recorded ", intent.id,
                   ".\nPlan it with: snodo plan create \"DESCRIPTION\" --intent-ref ", intent.id));
}

Outcome ShowIntent(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Find());
  ABSL_ASSIGN_OR_RETURN(const Intent intent, Intent::Load(project.root, args.Text("ID")));
  return args.Show(
      {{"intent", intent.ToJson()}},
      absl::StrCat("Intent:      ", intent.id, "\nRecorded:    ", intent.created_at,
                   intent.issue.empty() ? "" : "\nIssue:       " + intent.issue,
                   intent.supersedes.empty() ? "" : "\nSupersedes:  " + intent.supersedes, "\n\n",
                   intent.text));
}

Outcome ListIntents(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Find());
  ABSL_ASSIGN_OR_RETURN(const std::vector<Intent> intents, Intent::List(project.root));
  Json listed = Json::array();
  std::vector<std::vector<std::string>> rows = {{"INTENT", "RECORDED", "SUPERSEDES", "TEXT"}};
  for (const Intent& intent : intents) {
    if (IsFull(args, listed.size())) break;
    listed.push_back(intent.ToJson());
    rows.push_back({intent.id, intent.created_at.substr(0, 10), intent.supersedes,
                    FirstLine(intent.text, 60)});
  }
  return args.Show({{"intents", listed}},
                   Table(rows, "No intents yet; `snodo intent record` keeps one."));
}

}  // namespace

Command IntentCommand() {
  return {.name = "intent",
          .help = "Keep what was asked for, unchanged, for plans to cite",
          .subcommands = {
              {"record",
               "Keep one",
               {{"TEXT", kRequired, "What is wanted, or - to read that from standard input"},
                {"--issue", kText, "The issue that it comes from"},
                {"--supersedes", kText, "The intent that it replaces"}},
               RecordNewIntent},
              {"show", "Show one", {{"ID", kRequired, "The intent"}}, ShowIntent},
              {"list", "List them, newest first", {LimitOption()}, ListIntents}}};
}

}  // namespace snodo
