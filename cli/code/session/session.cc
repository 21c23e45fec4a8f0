#include "cli/code/session/session.h"

#include <absl/strings/escaping.h>

#include "cli/code/tree/project_type.h"
#include "common/base/installation.h"
#include "common/base/text.h"
#include "worker/prompts/prompts.h"

namespace snodo::code {
namespace {

std::vector<std::string> FoldersIn(const Path& folder) {
  std::vector<std::string> names = ListFolder(folder).value_or(std::vector<std::string>());
  std::erase_if(names, [&](const std::string& name) { return !IsFolder(folder / name); });
  return names;
}

Guidance ReadUsersGuidance(const UserTree& tree) {
  const GuidanceSource personal{
      [](const std::string& path) { return ReadFile(SnoHome() / path, kGuidanceFileBytes); },
      [](const std::string& folder) { return FoldersIn(SnoHome() / folder); }};
  const GuidanceSource project{
      [&](const std::string& path) { return tree.Read(path, kGuidanceFileBytes); },
      [&](const std::string& folder) { return FoldersIn(tree.place().root / folder); }};
  return ReadGuidance(&personal, project, tree.place().subdirectory);
}

}  // namespace

Json WorktreeJson(const Place& place) {
  if (!place.is_worktree()) return nullptr;
  return {
      {"path", place.root.native()}, {"branch", place.branch}, {"base_branch", place.base_branch}};
}

Bench::Bench(Place place, const SessionOptions& options)
    : tree(std::move(place)),
      project_type(options.project_type.empty() ? DetectProjectType(tree) : options.project_type),
      guidance(ReadUsersGuidance(tree)),
      system_prompt(absl::StrCat(
          options.instructions.empty() ? Prompt("coder_terminal") : options.instructions + "\n",
          "\n", Prompt("data"),
          "\n# This project\n\n- Its root: ", PrintablePath(tree.place().root.native()),
          "\n- The current folder: ", PrintablePath(tree.place().folder().native()),
          "\n- Its type: ", project_type, ". ", HintsFor(project_type), "\n", guidance.prompt)) {}

absl::StatusOr<Snapshots*> Bench::snapshots() {
  if (!snapshots_) {
    ABSL_ASSIGN_OR_RETURN(Snapshots opened, Snapshots::Open(tree));
    snapshots_.emplace(std::move(opened));
  }
  return &*snapshots_;
}

Session::Session(Setup given, SessionOptions chosen, View& shown_on)
    : setup(std::move(given)),
      options(std::move(chosen)),
      view(shown_on),
      permissions(options.mode, setup.settings.allowed_commands),
      budget(setup.settings.limits,
             [this](const std::string& warning) { view.ShowWarning(warning); }),
      log_(ConversationLog::Begin(setup.place.store())) {}

absl::StatusOr<std::unique_ptr<Session>> Session::Open(Setup setup, SessionOptions options,
                                                       View& view,
                                                       const Cancellation& cancellation) {
  ABSL_RETURN_IF_ERROR(setup.place.CheckIsProject());
  std::unique_ptr<Session> session(new Session(std::move(setup), std::move(options), view));
  ABSL_RETURN_IF_ERROR(session->Resolve(session->model()).status());
  ABSL_ASSIGN_OR_RETURN(Place place,
                        session->options.resume.empty() ? session->setup.place : session->Resume());
  session->MoveTo(std::move(place));
  for (const std::string& warning : session->bench->guidance.warnings) view.ShowWarning(warning);
  session->heartbeat_.emplace(session->id(), session->place().folder());
  if (!session->options.wants_worktree) session->StartServers(cancellation);
  return session;
}

void Session::StartServers(const Cancellation& cancellation) {
  if (setup.settings.mcp_servers.empty()) return;
  view.SetBusy("Starting MCP servers");
  for (const absl::Status& problem :
       mcp.Connect(setup.settings.mcp_servers, place().root, cancellation))
    view.ShowWarning(problem.message());
  view.SetBusy("");
}

absl::StatusOr<Place> Session::Resume() {
  ABSL_ASSIGN_OR_RETURN(log_, ConversationLog::Resume(options.resume, [&](const Json& event) {
                          history_.Take(event);
                        }));
  Place place = setup.place;
  const Json& worktree = history_.worktree();
  if (worktree.is_null()) return place;
  place.root = TextMember(worktree, "path");
  place.branch = TextMember(worktree, "branch");
  place.base_branch = TextMember(worktree, "base_branch");
  if (IsFolder(place.folder())) return place;
  return FailedPrecondition("the conversation's worktree is gone; `git worktree add ",
                            ShellQuote(place.root.native()), " ", ShellQuote(place.branch),
                            "` brings it back");
}

void Session::MoveTo(Place place) { bench = std::make_unique<Bench>(std::move(place), options); }

absl::Status Session::Record(std::string_view kind, Json fields) {
  if (!unrecorded_calls_.empty()) fields["usage"] = std::exchange(unrecorded_calls_, Json::array());
  ABSL_ASSIGN_OR_RETURN(const Json event, log_.Append(kind, fields));
  history_.Take(event);
  view.ShowEvent(event);
  return absl::OkStatus();
}

absl::Status Session::RecordNote(std::string text, Json more) {
  ABSL_RETURN_IF_ERROR(CloseOpenCalls());
  more.update({{"note", true}, {"text", std::move(text)}});
  return Record("user", std::move(more));
}

absl::Status Session::RecordChange(const Change& change, std::string_view action) {
  Json fields = {{"action", action}, {"before", change.before}, {"after", change.after}};
  // Escaped, since a name may not be UTF-8.
  for (const std::string& path : change.spared) fields["spared"].push_back(absl::CEscape(path));
  return Record("git_snapshot", std::move(fields));
}

absl::Status Session::RecordTitle(const std::string& title) {
  if (title.empty() && unrecorded_calls_.empty()) return absl::OkStatus();
  return Record("summary", {{"title", title.empty() ? history_.title() : title}});
}

absl::Status Session::CloseOpenCalls() {
  for (const ToolCall& call : history_.unanswered()) {
    ABSL_RETURN_IF_ERROR(
        Record("tool_result", {{"call_id", call.id},
                               {"text",
                                "This call was interrupted.\nIt may have done part of its work, so "
                                "look before you make it again."},
                               {"is_error", true}}));
  }
  return absl::OkStatus();
}

void Session::Charge(const v1::ModelCall& call) {
  if (call.unserved()) return;
  unrecorded_calls_.push_back(CallToJson(call));
  usage_.Add(unrecorded_calls_.back());
  budget.Charge(call);
}

absl::StatusOr<const v1::ModelSettings*> Session::Resolve(const std::string& name) {
  if (!resolved_.contains(name)) {
    ABSL_ASSIGN_OR_RETURN(v1::ModelSettings settings, setup.models.Resolve(name, credentials_));
    resolved_[name] = std::move(settings);
  }
  return &resolved_[name];
}

const std::string& Session::model() const {
  return permissions.mode() == Mode::kPlan && !setup.models.think.empty() ? setup.models.think
                                                                          : setup.models.main;
}

absl::Status Session::SetModel(const std::string& typed) {
  const std::string name = setup.models.Qualify(typed);
  ABSL_RETURN_IF_ERROR(Resolve(name).status());
  setup.models.main = name;
  setup.models.think.clear();
  return absl::OkStatus();
}

std::string Session::StatusLine() const {
  return absl::StrCat("snodo code ", Version(), " | ", bench->project_type, " | profile ",
                      setup.models.profile.empty() ? "none" : setup.models.profile, " | ", model(),
                      " | mode ", NameOf(permissions.mode()));
}

}  // namespace snodo::code
