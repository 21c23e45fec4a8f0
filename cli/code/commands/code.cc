// `snodo code` itself: one prompt, or a conversation.
#include "cli/code/commands/commands.h"
#include "cli/code/commands/converse.h"
#include "cli/code/commands/setup.h"
#include "cli/code/screen/interrupt.h"
#include "cli/code/screen/keyboard.h"
#include "cli/code/session/changes.h"
#include "cli/code/session/turn.h"
#include "cli/code/tree/project_type.h"
#include "cli/shell/input.h"
#include "cli/shell/warning.h"
#include "common/base/installation.h"
#include "common/base/text.h"

namespace snodo::code {
namespace {

std::string FormatOf(const Args& args) {
  return args.Text("--output-format", args.json() ? "json" : "text");
}

bool Resumes(const Args& args) { return args.Has("--resume") || args.Has("--continue"); }

absl::StatusOr<Mode> ModeOf(const Args& args) {
  std::set<Mode> named;
  if (args.Has("--mode")) named.insert(*ModeNamed(args.Text("--mode")));
  if (args.Has("--plan")) named.insert(Mode::kPlan);
  if (args.Has("--autonomous")) named.insert(Mode::kAutonomous);
  if (named.size() > 1)
    return UsageError("--mode, --plan and --autonomous name different modes; give one");
  return named.empty() ? Mode::kAsk : *named.begin();
}

// Empty for a conversation on the terminal.
absl::StatusOr<std::string> PromptOf(const Args& args) {
  if (args.Has("--prompt")) {
    ABSL_ASSIGN_OR_RETURN(std::string prompt, ValueOrInput(args.Text("--prompt")));
    if (prompt.empty()) return UsageError("the prompt is empty");
    return prompt;
  }
  if (!IsInteractive()) {
    absl::StatusOr<std::string> piped = ValueOrInput("-");
    if (!absl::IsInvalidArgument(piped.status())) return piped;
    if (Resumes(args)) return "Carry on.";
    return UsageError(
        "there is no terminal, and standard input is empty or is not UTF-8; give a prompt with -p");
  }
  if (FormatOf(args) != "text" || !HasTerminal())
    return UsageError("this needs a prompt; give one with -p");
  return "";
}

absl::StatusOr<Path> ConversationOf(const Args& args, const Place& place) {
  if (args.Has("--resume")) return FindConversation(place.store(), args.Text("--resume"));
  if (!args.Has("--continue")) return Path();
  const std::vector<StoredConversation> stored = ListConversations(place.store());
  if (stored.empty()) return NotFound("this project has no conversation to continue");
  return stored[0].path;
}

absl::StatusOr<SessionOptions> OptionsOf(const Args& args, const Place& place) {
  if (args.Has("--resume") && args.Has("--continue"))
    return UsageError("give --resume or --continue, not both");
  if (Resumes(args) && args.Has("--worktree"))
    return UsageError("a conversation goes on in the tree where it began; leave out --worktree");
  SessionOptions options{.project_type = args.Text("--project-type"),
                         .wants_worktree = args.Has("--worktree"),
                         .can_ask = HasTerminal(),
                         .quiet = IsQuiet(args)};
  ABSL_ASSIGN_OR_RETURN(options.mode, ModeOf(args));
  ABSL_ASSIGN_OR_RETURN(options.resume, ConversationOf(args, place));
  if (args.Has("--system-prompt-file")) {
    ABSL_ASSIGN_OR_RETURN(const std::string bytes,
                          ReadFile(args.Text("--system-prompt-file"), kGuidanceFileBytes));
    options.instructions = ToUtf8(CleanText(DecodeText(bytes).value_or("")));
    if (options.instructions.empty())
      return InvalidArgument("the system prompt's file is empty, or is not text");
  }
  return options;
}

absl::Status CheckMayStart(const Args& args, const Place& place, const SessionOptions& options) {
  if (args.Has("--submit")) ABSL_RETURN_IF_ERROR(CheckCanSubmit(place));
  if (options.wants_worktree && !place.in_git)
    return FailedPrecondition("--worktree needs a git repository; `git init` makes one");
  if (options.wants_worktree) {
    ABSL_RETURN_IF_ERROR(CheckCommitted(args, place, "the worktree would not have them"));
  } else if (!Resumes(args) && (options.mode >= Mode::kAutoEdits || args.Has("--submit"))) {
    ABSL_RETURN_IF_ERROR(CheckCommitted(args, place, "the agent's would be mixed with them"));
  }
  return options.mode == Mode::kAutonomous ? ConfirmAutonomous() : absl::OkStatus();
}

// A batch run's JSON ends with one of these, whatever happens.
void PrintResult(const std::string& format, bool ok, const Json& fields) {
  Json result = {{"schema", "snodo.code.v1"}, {"kind", "result"}, {"ok", ok}};
  result.update(fields);
  Print(DumpJson(result, format == "json" ? 2 : -1));
}

class Run {
 public:
  explicit Run(const Args& args) : args_(args), format_(FormatOf(args)), quiet_(IsQuiet(args)) {}

  Outcome Start() {
    ABSL_ASSIGN_OR_RETURN(const std::string prompt, PromptOf(args_));
    ABSL_ASSIGN_OR_RETURN(Setup setup, LoadSetup(args_, /*offer_trust=*/prompt.empty()));
    ABSL_ASSIGN_OR_RETURN(SessionOptions options, OptionsOf(args_, setup.place));
    ABSL_RETURN_IF_ERROR(CheckMayStart(args_, setup.place, options));
    streams_ = format_ == "text" && (prompt.empty() || CanRedraw());
    view_ = format_ == "stream-json"   ? MakeJsonView()
            : streams_ && UsesColour() ? MakeLiveView(quiet_)
                                       : MakePlainView({.streams = streams_, .quiet = quiet_});
    const Interruptible interruptible;
    ABSL_ASSIGN_OR_RETURN(session_, Session::Open(std::move(setup), std::move(options), *view_,
                                                  interruptible.cancellation()));
    if (!quiet_) PrintError(session_->StatusLine());
    return prompt.empty() ? Interact() : Batch(prompt, interruptible.cancellation());
  }

 private:
  Outcome Interact() {
    if (const History& history = session_->history(); session_->is_stored()) {
      view_->ShowNotice("Carrying on: " + history.title());
      if (!history.last_reply().empty()) view_->ShowText(history.last_reply());
      view_->SetBusy("");
    }
    view_->ShowNotice("Type a request, or /help.");
    Converse(session_);
    if (!session_->is_stored()) return 0;
    Conclude();
    view_->ShowNotice("To carry on: snodo code --resume " + session_->id());
    return args_.Has("--submit") && !IsTerminating() && !session_->history().work().changes.empty()
               ? SubmitNow()
               : 0;
  }

  Outcome Batch(const std::string& prompt, const Cancellation& cancellation) {
    const PromptResult result = [&] {
      const HiddenTyping hidden;
      return RunPrompt(*session_, prompt, cancellation);
    }();
    if (format_ == "text" && !streams_ && !result.text.empty()) Print(result.text);
    if (!result.completed())
      PrintError((result.stop_reason == "error" ? "Error: " : "Stopped: ") + result.problem);
    fields_ = {{"result", result.text},
               {"conversation_id", session_->id()},
               {"turns", result.turns},
               {"stop_reason", result.stop_reason},
               {"model", session_->model()}};
    fields_.update(session_->usage().ToJson());
    fields_["files_changed"] = ChangedPaths(*session_).value_or(std::vector<std::string>());
    fields_["worktree"] = WorktreeJson(session_->place());
    if (!result.completed()) fields_["error"] = result.problem;
    Conclude();
    int code = result.completed() ? 0 : result.stop_reason == "interrupted" ? kInterruptedCode : 1;
    if (code == 0 && args_.Has("--submit")) code = SubmitNow();
    if (format_ != "text") PrintResult(format_, code == 0, fields_);
    return code;
  }

  void Conclude() {
    const absl::Status saved = SaveWork(*session_);
    PrintWarning(saved);
    if (saved.ok() && session_->place().is_worktree())
      view_->ShowNotice(absl::StrCat("The work is on ", session_->place().branch, ", in ",
                                     session_->place().root.native()));
  }

  int SubmitNow() {
    const absl::StatusOr<Submitted> submitted = SubmitChanges(*session_, "");
    const std::string outcome =
        submitted.ok() ? DescribeSubmission(*submitted) : std::string(submitted.status().message());
    PrintError((submitted.ok() ? "" : "Error: ") + outcome);
    const int code = submitted.ok() ? submitted->exit_code : 1;
    if (submitted.ok()) fields_["submission"] = submitted->payload;
    if (code != 0) fields_["error"] = outcome;
    return code;
  }

  const Args& args_;
  const std::string format_;
  const bool quiet_;
  bool streams_ = false;
  std::unique_ptr<View> view_;
  std::unique_ptr<Session> session_;
  Json fields_;
};

Outcome ShowVersion(const Args& args) {
  return args.Show({{"version", Version()}}, absl::StrCat("snodo code ", Version()));
}

Outcome RunCode(const Args& args) {
  if (args.Has("--version")) return ShowVersion(args);
  if (args.json() && FormatOf(args) != "json")
    return UsageError("--json is the same as --output-format json; give one");
  Outcome outcome = Run(args).Start();
  // Under --json the shell prints the failure.
  if (!outcome.ok() && FormatOf(args) != "text" && !args.json())
    PrintResult(FormatOf(args), false,
                {{"stop_reason", "error"}, {"error", outcome.status().message()}});
  return outcome;
}

}  // namespace

Command CodeCommand() {
  return {.name = "code",
          .help =
              "Work on the code with an agent, in the terminal. /submit sends its change through "
              "the gate",
          .options = WithRunOptions(
              {{"--prompt,-p", kText,
                "Run this one prompt to its end; `-` reads it from standard input"},
               {"--output-format",
                kText,
                "How one prompt's outcome is printed",
                {"text", "json", "stream-json"}},
               {"--mode", kText, "What needs your permission; `ask` by default", ModeNames()},
               {"--plan", kFlag, "Only read, as --mode plan"},
               {"--autonomous", kFlag, "Ask nothing, as --mode autonomous"},
               {"--worktree", kFlag, "Work on a new branch, in a worktree of its own"},
               {"--submit", kFlag, "At the end, send the change through the gate and land it"},
               {"--continue,-c", kFlag, "Carry on the project's latest conversation"},
               {"--resume,-r", kText, "Carry on the conversation with this id"},
               {"--project-type", kText, "In place of the type that is detected", ProjectTypes()},
               {"--system-prompt-file", kText, "Instructions in place of the built-in ones"},
               {"--version", kFlag, "Print the version"}}),
          .run = RunCode,
          .subcommands = {InitCommand(),
                          ListCommand(),
                          UseCommand(),
                          CurrentCommand(),
                          ConfigCommand(),
                          TrustCommand(),
                          LoginCommand(),
                          LogoutCommand(),
                          SessionsCommand(),
                          StatsCommand(),
                          PipelineCommand(),
                          DoctorCommand(),
                          OtelCommand(),
                          {"version", "Print the version", {}, ShowVersion}},
          .runs_alone = true};
}

}  // namespace snodo::code
