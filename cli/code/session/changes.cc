#include "cli/code/session/changes.h"

#include "cli/code/tree/worktree.h"
#include "common/base/text.h"
#include "worker/agent/reading.h"

namespace snodo::code {
namespace {

absl::StatusOr<std::string> Revert(Session& session, const std::vector<Change>& changes,
                                   std::string_view action) {
  ABSL_ASSIGN_OR_RETURN(Snapshots * snapshots, session.bench->snapshots());
  ABSL_ASSIGN_OR_RETURN(const Snapshots::Reverted reverted, snapshots->Revert(changes));
  ABSL_RETURN_IF_ERROR(session.RecordChange(reverted.change, action));
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> paths, snapshots->Paths(reverted.change));
  std::string report =
      paths.empty() ? "No file was restored." : absl::StrCat("Restored: ", ListPaths(paths, 50));
  if (!reverted.kept.empty())
    absl::StrAppend(&report, "\nChanged since, and so left alone: ", ListPaths(reverted.kept, 50));
  if (!reverted.spared.empty())
    absl::StrAppend(&report,
                    "\nKept, as each may be the only copy of an ignored or very large file: ",
                    ListPaths(reverted.spared, 50));
  ABSL_RETURN_IF_ERROR(session.RecordNote(
      absl::StrCat("[The user ran /", action, " on your changes. ", report, "]")));
  return report;
}

// An earlier submission may have staged a file that has since gone back to what it was.
absl::StatusOr<std::vector<std::string>> PathsToStage(Session& session) {
  ABSL_ASSIGN_OR_RETURN(std::vector<std::string> paths, ChangedPaths(session));
  ABSL_ASSIGN_OR_RETURN(Snapshots * snapshots, session.bench->snapshots());
  std::set<std::string> touched;
  for (const Change& change : session.history().work().changes) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> own, snapshots->Paths(change));
    touched.insert(own.begin(), own.end());
  }
  ABSL_ASSIGN_OR_RETURN(const std::vector<UserTree::Status> statuses,
                        session.bench->tree.ReadStatus(/*untracked=*/false));
  for (const UserTree::Status& status : statuses) {
    if (status.staged != ' ' && touched.contains(status.path)) paths.push_back(status.path);
  }
  return paths;
}

std::string DescribeWork(const History& history) {
  std::string prompts;
  for (const auto& [text, undone] : history.work().prompts) {
    if (!undone) absl::StrAppend(&prompts, prompts.empty() ? "" : "\n\n", text);
  }
  return ToUtf8(prompts.empty() ? history.title() : prompts);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ChangedPaths(Session& session) {
  const std::vector<Change>& changes = session.history().work().changes;
  if (changes.empty()) return std::vector<std::string>();
  ABSL_ASSIGN_OR_RETURN(Snapshots * snapshots, session.bench->snapshots());
  ABSL_ASSIGN_OR_RETURN(const Change total, snapshots->Total(changes));
  return snapshots->Paths(total);
}

absl::StatusOr<std::string> DiffOfChanges(Session& session) {
  ABSL_ASSIGN_OR_RETURN(Snapshots * snapshots, session.bench->snapshots());
  ABSL_ASSIGN_OR_RETURN(const Change total, snapshots->Total(session.history().work().changes));
  return snapshots->Render(total);
}

absl::StatusOr<std::string> Undo(Session& session) {
  const std::vector<History::Work::Step>& undoable = session.history().work().undoable;
  if (undoable.empty()) return "There is nothing to undo.";
  return Revert(session, undoable.back().changes, "undo");
}

absl::StatusOr<std::string> Redo(Session& session) {
  const std::optional<History::Work::Step>& redoable = session.history().work().redoable;
  if (!redoable) return "There is nothing to redo.";
  return Revert(session, redoable->changes, "redo");
}

absl::StatusOr<Submitted> SubmitChanges(Session& session, std::string spec) {
  if (spec.empty()) spec = DescribeWork(session.history());
  if (spec.empty())
    return FailedPrecondition("there is nothing to submit: the conversation has not begun");
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> paths, PathsToStage(session));
  ABSL_ASSIGN_OR_RETURN(Submitted submitted,
                        Submit(session.bench->tree, paths, spec,
                               [&](const std::string& line) { session.view.ShowNotice(line); }));
  // It never reached the gate, and has said why.
  if (!submitted.payload.contains("task_id")) return submitted;
  std::string findings;
  for (const Json& verdict : Member(submitted.payload, "validator_results")) {
    if (TextMember(verdict, "severity") == "pass") continue;
    absl::StrAppend(&findings, TextMember(verdict, "severity"), " from ",
                    TextMember(verdict, "validator_id"), ": ", TextMember(verdict, "justification"),
                    "\n");
  }
  ABSL_RETURN_IF_ERROR(session.RecordNote(
      absl::StrCat(
          "[The user submitted the change to the project's gate.]\n",
          ShowBounded("outcome", absl::StrCat(DescribeSubmission(submitted), "\n", findings),
                      "ask the user")),
      {{"landed", TextMember(submitted.payload, "state") == "landed"}}));
  return submitted;
}

std::string DescribeSubmission(const Submitted& submitted) {
  const Json& payload = submitted.payload;
  const std::string task = TextMember(payload, "task_id");
  if (task.empty()) return "Nothing was submitted.";
  const std::string state = TextMember(payload, "state");
  std::string text = state.empty() ? absl::StrCat("Task ", task, " goes on in the background.")
                                   : absl::StrCat("Task ", task, ": ", state, ".");
  for (const char* name : {"reason", "hint"}) {
    if (!TextMember(payload, name).empty()) absl::StrAppend(&text, "\n", TextMember(payload, name));
  }
  return text;
}

absl::Status SaveWork(Session& session) {
  if (!session.place().is_worktree()) return absl::OkStatus();
  return SaveWorktree(session.bench->tree, DescribeWork(session.history()));
}

}  // namespace snodo::code
