#include "cli/code/commands/converse.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include "cli/code/commands/setup.h"
#include "cli/code/screen/interrupt.h"
#include "cli/code/screen/keyboard.h"
#include "cli/code/session/changes.h"
#include "cli/code/session/turn.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"

namespace snodo::code {
namespace {

using Answer = absl::StatusOr<std::string>;

class Dialogue {
 public:
  explicit Dialogue(std::unique_ptr<Session>& session) : session_(session) {}

  void Run() {
    std::vector<std::string> names;
    for (const SlashCommand& command : Commands()) names.push_back(absl::StrCat("/", command.name));
    LineEditor editor(SnoHome() / "history", names);
    while (!leaving_ && !IsTerminating()) {
      const std::optional<std::string> text = editor.Read();
      if (!text) break;
      if (text->empty()) continue;
      // A prompt may well begin with a path.
      static const RE2 kCommand(R"((?s)/(\w+)(?:\s+(.*))?)");
      std::string name;
      std::string rest;
      const Answer answer = RE2::FullMatch(*text, kCommand, &name, &rest)
                                ? Obey(absl::AsciiStrToLower(name), rest)
                                : Prompt(*text);
      if (!answer.ok())
        PrintError(absl::StrCat("Error: ", answer.status().message()), v1::SEVERITY_BLOCKER);
      if (answer.ok() && !answer->empty()) Print(*answer);
      if (!leaving_) PrintError("");
    }
  }

 private:
  struct SlashCommand {
    std::string name;
    std::string argument;
    std::string help;
    Answer (Dialogue::*run)(const std::string& rest);
  };

  static std::vector<SlashCommand> Commands() {
    return {
        {"help", "", "Show this", &Dialogue::Help},
        {"model", "[NAME]", "Show or change the model", &Dialogue::ChangeModel},
        {"mode", "[MODE]", absl::StrJoin(ModeNames(), ", "), &Dialogue::ChangeMode},
        {"cost", "", "Tokens and cost so far", &Dialogue::Cost},
        {"diff", "", "What the conversation has changed", &Dialogue::Diff},
        {"undo", "", "Take back the last prompt's changes", &Dialogue::UndoLast},
        {"redo", "", "Take back the last /undo", &Dialogue::RedoLast},
        {"submit", "[SPEC]", "Send the change through the gate, and land it", &Dialogue::SubmitAll},
        {"compact", "", "Go on from a summary", &Dialogue::Compact},
        {"clear", "", "Begin a new conversation", &Dialogue::Clear},
        {"exit", "", "Leave, as Ctrl-D does", &Dialogue::Leave}};
  }

  Answer Obey(const std::string& name, const std::string& rest) {
    std::vector<std::string> names;
    for (const SlashCommand& command : Commands()) {
      names.push_back(command.name);
      if (command.name != (name == "quit" ? "exit" : name)) continue;
      if (command.argument.empty() && !rest.empty())
        return InvalidArgument("/", name, " takes nothing after it");
      return (this->*command.run)(rest);
    }
    const std::string likely = NearMiss(name, names);
    return NotFound(
        "there is no /", name,
        likely.empty() ? "; /help lists the commands" : "; did you mean /" + likely + "?");
  }

  Answer Prompt(const std::string& text) {
    const Interruptible interruptible;
    const HiddenTyping hidden;
    const PromptResult result = RunPrompt(*session_, text, interruptible.cancellation());
    if (result.stop_reason == "error") return FailedPrecondition(result.problem);
    if (!result.completed()) PrintError("Stopped: " + result.problem, v1::SEVERITY_WARN);
    return "";
  }

  Answer Help(const std::string&) {
    std::vector<std::vector<std::string>> rows;
    for (const SlashCommand& command : Commands())
      rows.push_back({absl::StrCat("/", command.name, " ", command.argument), command.help});
    return Table(rows, "") +
           "\n\nAlt-Enter, Ctrl-J or a closing \\ starts another line. Ctrl-C stops the turn.\n"
           "Up and Ctrl-R search what you have typed. Tab completes a command.";
  }

  Answer ChangeModel(const std::string& name) {
    if (!name.empty()) ABSL_RETURN_IF_ERROR(session_->SetModel(name));
    return "The model is " + session_->model();
  }

  Answer ChangeMode(const std::string& name) {
    const std::optional<Mode> mode = name.empty() ? session_->permissions.mode() : ModeNamed(name);
    if (!mode) return InvalidArgument("the modes are ", absl::StrJoin(ModeNames(), ", "));
    if (mode == Mode::kAutonomous && mode != session_->permissions.mode()) {
      const Interruptible interruptible;
      ABSL_RETURN_IF_ERROR(ConfirmAutonomous());
    }
    session_->permissions.set_mode(*mode);
    return "The mode is " + NameOf(*mode);
  }

  Answer Cost(const std::string&) { return session_->history().usage().Describe(); }

  Answer Diff(const std::string&) {
    ABSL_ASSIGN_OR_RETURN(const std::string diff, DiffOfChanges(*session_));
    if (diff.empty()) return "Nothing has changed.";
    session_->view.ShowDiff(diff);
    return "";
  }

  // Ctrl-C is held off, so that these do not stop halfway.
  Answer UndoLast(const std::string&) {
    const Interruptible held_off;
    return Undo(*session_);
  }
  Answer RedoLast(const std::string&) {
    const Interruptible held_off;
    return Redo(*session_);
  }

  Answer SubmitAll(const std::string& spec) {
    // `snodo submit` takes Ctrl-C to mean that the task should go on in the background.
    const Interruptible held_off;
    ABSL_ASSIGN_OR_RETURN(const Submitted submitted, SubmitChanges(*session_, spec));
    return DescribeSubmission(submitted);
  }

  Answer Compact(const std::string&) {
    const Interruptible interruptible;
    const absl::StatusOr<bool> shorter = CompactNow(*session_, interruptible.cancellation());
    if (absl::IsCancelled(shorter.status())) return "Stopped.";
    ABSL_RETURN_IF_ERROR(shorter.status());
    return *shorter ? "" : "There is nothing to summarise.";
  }

  Answer Clear(const std::string&) {
    const Interruptible interruptible;
    ABSL_RETURN_IF_ERROR(SaveWork(*session_));
    Setup setup = session_->setup;
    setup.place = session_->place();
    SessionOptions options = session_->options;
    options.mode = session_->permissions.mode();
    options.resume.clear();
    options.wants_worktree &= !setup.place.is_worktree();
    ABSL_ASSIGN_OR_RETURN(session_, Session::Open(std::move(setup), std::move(options),
                                                  session_->view, interruptible.cancellation()));
    return "This is a new conversation. The files are as they were.";
  }

  Answer Leave(const std::string&) {
    leaving_ = true;
    return "";
  }

  std::unique_ptr<Session>& session_;
  bool leaving_ = false;
};

}  // namespace

void Converse(std::unique_ptr<Session>& session) { Dialogue(session).Run(); }

}  // namespace snodo::code
