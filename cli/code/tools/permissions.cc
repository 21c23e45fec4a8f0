#include "cli/code/tools/permissions.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <array>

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

// Whether a word of a git command, as typed, could make it write a file or run a program.
bool MayEmpowerGit(std::string_view typed) {
  // A pattern could expand to a file that is named like an option.
  static const RE2 kPattern(R"(^(?:''|"")*(?:[*?]|['"]?-.*[*?]))");
  static const RE2 kShort("^-[A-Za-z0-9]*[cCoOx]");
  static const RE2 kLong("^--([a-z-]+)");
  constexpr auto kOptions = std::to_array<std::string_view>(
      {"config-env", "exec-path", "ext-diff", "extcmd", "filters", "git-dir", "open-files-in-pager",
       "output-directory", "receive-pack", "template", "textconv", "tool", "upload-pack",
       "work-tree"});
  const std::string word = absl::StrReplaceAll(typed, {{"'", ""}, {"\"", ""}});
  std::string name;
  // Git takes any start of an option's name. So these stand for `--config`, `--exec` and `--output`
  // too.
  return RE2::PartialMatch(typed, kPattern) || RE2::PartialMatch(word, kShort) ||
         (RE2::PartialMatch(word, kLong, &name) &&
          std::ranges::any_of(kOptions,
                              [&](std::string_view option) { return option.starts_with(name); }));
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
  const std::vector<std::string_view> given = words(command);
  const auto [unmatched, rest] = std::ranges::mismatch(allowed, given);
  return !allowed.empty() && unmatched == allowed.end() && RE2::FullMatch(command, kSimple) &&
         (Path(allowed[0]).filename() != "git" || std::none_of(rest, given.end(), MayEmpowerGit));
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
      std::ranges::contains(rules_, name), "tool " + name,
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
