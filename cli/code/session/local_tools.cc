#include "cli/code/session/local_tools.h"

#include <absl/time/clock.h>

#include "cli/code/screen/keyboard.h"
#include "cli/code/tools/semantic_search.h"
#include "cli/code/tools/synoema.h"
#include "common/base/digest.h"
#include "common/base/text.h"
#include "worker/agent/site_tools.h"

namespace snodo::code {
namespace {

constexpr size_t kUnaskedDiffLines = 60;

std::string FirstLines(const std::string& text, size_t most) {
  size_t end = 0;
  for (size_t line = 0; line < most && end < text.size(); ++line) end = text.find('\n', end) + 1;
  const size_t rest = std::ranges::count(std::string_view(text).substr(end), '\n');
  return rest == 0 ? text
                   : absl::StrCat(text.substr(0, end), "... ", Count(rest, "more line"), "\n");
}

Permissions::Ask Asker(Session& session, const Cancellation& cancellation) {
  if (!session.options.can_ask) return nullptr;
  return [&](const std::string& question) {
    session.view.SetBusy("");
    const std::optional<char> answer = AskKey(question, "yna", cancellation);
    session.view.SetBusy("Working");
    return answer;
  };
}

class LocalSite final : public Site {
 public:
  LocalSite(Session& session, const Cancellation& cancellation)
      : session_(session), bench_(*session.bench), cancellation_(cancellation) {}

  Path root() const override { return session_.place().root; }
  Aside aside() const override { return {Shell::kAside, session_.aside()}; }

  absl::StatusOr<std::string> Read(const std::string& path) const override {
    return bench_.tree.Read(path, kReadableFileBytes);
  }

  absl::Status Walk(const std::string& path, const FileVisitor& visit) const override {
    ABSL_RETURN_IF_ERROR(bench_.tree.Walk(path, [&](const std::string& file, ReadBytes read) {
      return !cancellation_.cancelled() && visit(file, read);
    }));
    return cancellation_.cancelled() ? absl::CancelledError() : absl::OkStatus();
  }

  absl::Status Write(const std::string& given, const std::string& contents,
                     const std::string* expected) override {
    ABSL_RETURN_IF_ERROR(session_.permissions.CheckMayAct());
    ABSL_ASSIGN_OR_RETURN(const std::string path, bench_.tree.Writable(given));
    ABSL_ASSIGN_OR_RETURN(Snapshots * snapshots, bench_.snapshots());
    ABSL_ASSIGN_OR_RETURN(const Change change, snapshots->Propose(path, contents));
    if (change.empty()) return absl::OkStatus();
    const auto preview = [&](bool asking) -> absl::Status {
      if (!asking && session_.options.quiet) return absl::OkStatus();
      ABSL_ASSIGN_OR_RETURN(const std::string diff, snapshots->Render(change));
      session_.view.ShowDiff(asking ? diff : FirstLines(diff, kUnaskedDiffLines));
      return absl::OkStatus();
    };
    ABSL_RETURN_IF_ERROR(
        session_.permissions.AllowEdit(path, preview, Asker(session_, cancellation_)));
    // The user may have saved the file while they were being asked.
    ABSL_ASSIGN_OR_RETURN(const Change now, snapshots->Propose(path, contents));
    if (now.before != change.before || bench_.tree.Writable(given).value_or("") != path ||
        (expected != nullptr && Read(path).value_or("") != *expected))
      return FailedPrecondition(PrintablePath(path),
                                " has changed meanwhile, and was left as it is; read it again");
    ABSL_RETURN_IF_ERROR(session_.RecordChange(change, "edit"));
    return bench_.tree.Write(path, contents);
  }

  absl::StatusOr<v1::CommandRun> Run(SandboxCommand command) override {
    ABSL_RETURN_IF_ERROR(
        session_.permissions.AllowCommand(command.script, Asker(session_, cancellation_)));
    if (!bench_.shell) {
      ABSL_ASSIGN_OR_RETURN(
          bench_.shell, Shell::Start(bench_.tree, session_.setup.models.config, session_.aside()));
    }
    ABSL_ASSIGN_OR_RETURN(Snapshots * snapshots, bench_.snapshots());
    const absl::StatusOr<Snapshots::Survey> before = snapshots->Look();
    command.timeout = std::min(command.timeout, session_.budget.deadline() - absl::Now());
    std::vector<std::string> warnings;
    const bool had_none = session_.place().CheckNoNewRepository().ok();
    absl::StatusOr<v1::CommandRun> run =
        bench_.shell->Run(std::move(command), cancellation_, warnings);
    if (const absl::Status made = session_.place().CheckNoNewRepository(); had_none && !made.ok())
      session_.view.ShowWarning(made.message());
    for (const std::string& warning : warnings) session_.view.ShowWarning(warning);

    const absl::StatusOr<Change> change = before.ok() ? snapshots->Since(*before) : before.status();
    if (!change.ok()) {
      session_.view.ShowWarning(absl::StrCat(
          "what the command changed cannot be undone or submitted: ", change.status().message()));
    } else if (!change->empty()) {
      ABSL_RETURN_IF_ERROR(session_.RecordChange(*change, "command"));
    }
    return run;
  }

 private:
  Session& session_;
  Bench& bench_;
  const Cancellation& cancellation_;
};

Tool McpTool(const ToolSpec& spec, Session& session, const Cancellation& cancellation) {
  return {spec, [&](const Json& arguments) -> absl::StatusOr<std::string> {
            ABSL_RETURN_IF_ERROR(session.permissions.AllowTool(spec.name, DumpJson(arguments),
                                                               Asker(session, cancellation)));
            return session.mcp.Call(spec.name, arguments, session.budget.deadline(), cancellation);
          }};
}

}  // namespace

std::vector<Tool> LocalTools(Session& session, Caller& caller) {
  const auto site = std::make_shared<LocalSite>(session, caller.cancellation());
  std::vector<Tool> tools = SiteTools(site);
  std::ranges::move(SynoemaTools(session.bench->project_type, site), std::back_inserter(tools));
  if (const std::string& model = session.setup.models.embed; !model.empty()) {
    tools.push_back(SemanticSearchTool(
        site, session.place().store() / "vectors" / Sha256Hex(model).substr(0, 16),
        std::bind_front(&Caller::Embed, &caller)));
  }
  for (const ToolSpec& spec : session.mcp.specs())
    tools.push_back(McpTool(spec, session, caller.cancellation()));
  return tools;
}

}  // namespace snodo::code
