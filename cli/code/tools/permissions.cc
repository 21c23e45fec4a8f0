#include "cli/code/tools/permissions.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "common/base/text.h"

namespace snodo::code {
namespace {

// Whether the answer was for always.
absl::StatusOr<bool> Consult(const Permissions::Ask& ask, const std::string& question) {
  if (!ask) {
    return absl::PermissionDeniedError(
        "Refused: this needs the user's permission, and there is no terminal to ask on.\nSay what "
        "you "
        "would have done; another --mode allows it.");
  }
  const std::optional<char> answer = ask(question);
  if (!answer) return absl::CancelledError();
  if (*answer == 'n')
    return absl::PermissionDeniedError(
        "Refused by the user.\nDo not try it another way; ask what they want.");
  return *answer == 'a';
}

std::string Indented(std::string_view text) {
  return "    " + absl::StrReplaceAll(text, {{"\n", "\n    "}});
}

}  // namespace

bool RuleCovers(std::string_view rule, std::string_view command) {
  static const RE2 kSimple(R"((?:[\w \t@%+=:,./^~*?-]|'[^'\n]*'|"[^"$`\\\n]*")*)");
  const auto words = [](std::string_view text) -> std::vector<std::string_view> {
    return absl::StrSplit(text, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  };
  const std::vector<std::string_view> allowed = words(rule);
  return !allowed.empty() && RE2::FullMatch(command, kSimple) &&
         std::ranges::mismatch(allowed, words(command)).in1 == allowed.end();
}

absl::Status Permissions::CheckMayAct() const {
  if (mode_ != Mode::kPlan) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "Refused: in `plan` mode nothing may be changed or run.\nDescribe it in your plan.");
}

absl::Status Permissions::AllowEdit(const std::string& path,
                                    const std::function<absl::Status(bool)>& preview,
                                    const Ask& ask) {
  ABSL_RETURN_IF_ERROR(CheckMayAct());
  ABSL_RETURN_IF_ERROR(preview(mode_ == Mode::kAsk && ask));
  if (mode_ != Mode::kAsk) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(
      const bool always,
      Consult(ask, absl::StrCat("Change ", PrintablePath(path), "? [y]es, [n]o, [a]ll edits")));
  if (always) mode_ = Mode::kAutoEdits;
  return absl::OkStatus();
}

absl::Status Permissions::AllowCommand(const std::string& command, const Ask& ask) {
  return AllowRunning(
      std::ranges::any_of(rules_,
                          [&](const std::string& rule) { return RuleCovers(rule, command); }),
      "command " + command, Indented(command) + "\nRun this? [y]es, [n]o, [a]lways this command",
      ask);
}

absl::Status Permissions::AllowTool(const std::string& name, const std::string& arguments,
                                    const Ask& ask) {
  return AllowRunning(
      Contains(rules_, name), "tool " + name,
      absl::StrCat(Indented(arguments), "\nCall ", name, "? [y]es, [n]o, [a]lways this tool"), ask);
}

absl::Status Permissions::AllowRunning(bool by_rule, const std::string& grant,
                                       const std::string& question, const Ask& ask) {
  ABSL_RETURN_IF_ERROR(CheckMayAct());
  if (mode_ == Mode::kAutonomous || by_rule || granted_.contains(grant)) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const bool always, Consult(ask, question));
  if (always) granted_.insert(grant);
  return absl::OkStatus();
}

}  // namespace snodo::code
