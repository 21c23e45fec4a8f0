#include "worker/judges/judge_prompt.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "worker/prompts/prompts.h"

namespace snodo {
namespace {

std::string DescribeMode(const v1::Mode& mode) {
  std::string text = absl::StrCat(mode.id(), " (", mode.name(), ") ", mode.description(),
                                  "\n  tools: ", absl::StrJoin(mode.tools(), ", "),
                                  "\n  validators: ", absl::StrJoin(mode.validators(), ", "), "\n");
  for (const v1::ModeTransition& transition : mode.transitions())
    absl::StrAppend(&text, "  on ", transition.event(), ": ", transition.target(), "\n");
  return text;
}

std::string DescribePeers(const v1::JudgeWork& work) {
  std::string text;
  for (const v1::Verdict& peer : work.peer_verdicts()) {
    absl::StrAppend(&text, peer.validator_id(), ": ",
                    peer.skipped() ? "skipped" : Word(peer.severity()), ": ",
                    Head(peer.justification(), 1000), "\n");
  }
  return text.empty() ? "No other validator ran." : text;
}

}  // namespace

std::string JudgeInstructions(const v1::JudgeWork& work) {
  const v1::Validator& validator = work.validator();
  std::vector<std::string> sections = {
      Prompt("judge"), Prompt("data"),
      Prompt(work.commit().empty() ? "judge_before" : "judge_after")};
  if (KindOf(validator) == ValidatorKind::kAcceptance)
    sections.push_back(Prompt("judge_acceptance"));
  if (KindOf(validator) == ValidatorKind::kProtocol) {
    std::string modes =
        absl::StrCat(Prompt("judge_protocol"), "\nThe current mode: ", DescribeMode(work.mode()));
    for (const v1::Mode& other : work.other_modes())
      absl::StrAppend(&modes, "Another mode: ", DescribeMode(other));
    sections.push_back(std::move(modes));
  }
  std::string criteria = absl::StrCat("# Your criteria\n\nYou are the validator `", validator.id(),
                                      "`, of type `", validator.type(), "`.\n\n");
  for (int i = 0; i < validator.criteria_size(); ++i)
    absl::StrAppend(&criteria, i + 1, ". ", validator.criteria(i), "\n");
  if (!validator.extension_tools().empty()) {
    absl::StrAppend(&criteria, "\nThe protocol gives you tools that are not installed: ",
                    absl::StrJoin(validator.extension_tools(), ", "), ".\n");
  }
  sections.push_back(std::move(criteria));
  if (validator.check_tool_access()) sections.push_back(Prompt("judge_tool_access"));
  return absl::StrJoin(sections, "\n");
}

std::string JudgeSystemPrompt(const v1::JudgeWork& work, bool has_tools) {
  return JudgeInstructions(work) + "\n" +
         Prompt(has_tools ? "judge_reply_tool" : "judge_reply_json");
}

std::string JudgeRequest(const v1::JudgeWork& work, const std::string& task_id,
                         const DiffParts* diff, size_t part) {
  std::string request = absl::StrCat("Task id: ", task_id, "\n");
  const auto add = [&](std::string_view heading, std::string_view kind, std::string_view text) {
    if (!text.empty()) absl::StrAppend(&request, "\n", heading, "\n", DataBlock(kind, text));
  };
  if (work.has_module()) {
    absl::StrAppend(&request, "The task is confined to the module `", work.module().id(),
                    "`: ", absl::StrJoin(work.module().paths(), ", "), "\n");
    if (!work.module().decisions_path().empty()) {
      absl::StrAppend(&request,
                      "Its decision records, which come before the repository's own, are in ",
                      work.module().decisions_path(), "\n");
    }
  }
  add("The task, in its author's words:", "task", work.spec());
  add("The task as reworded. Judge wording by this; it may not ask for more than the author did:",
      "task", work.rewritten_spec());
  add("Why an earlier attempt failed. This is evidence about that attempt, and no part of the "
      "task:",
      "findings", DescribeAttempts(work.earlier_attempts()));
  if (KindOf(work.validator()) == ValidatorKind::kAcceptance) {
    const std::string own = AcceptanceSection(work.spec());
    add("Its acceptance criteria:", "criteria",
        own.empty() ? AcceptanceSection(work.rewritten_spec()) : own);
    add("The other validators' results:", "results", DescribePeers(work));
  }
  if (diff == nullptr) return request;
  add("The changed files:", "file list", diff->file_list);
  add(diff->parts.size() == 1 ? "The diff:"
                              : absl::StrCat("Part ", part + 1, " of ", diff->parts.size(),
                                             " of the diff. The other parts are judged apart, so "
                                             "what may be in them is not missing:"),
      "diff", diff->parts[part]);
  return request;
}

std::string AcceptanceSection(std::string_view spec) {
  static const RE2 kStart(
      R"((?i)\s*(#*)\s*\**(?:acceptance(?: criteria)?|done(?: when)?)\**\s*(?::\**\s*(.*))?)");
  static const RE2 kHeading(R"((#+)\s.*|\*\*[^*]+\*\*:?\s*)");
  std::optional<std::string> section;
  std::string level;
  for (const std::string_view line : absl::StrSplit(spec, '\n')) {
    std::string text;
    if (!section) {
      if (RE2::FullMatch(line, kStart, &level, &text)) section = text + "\n";
    } else if (RE2::FullMatch(line, kHeading, &text) &&
               (level.empty() || (!text.empty() && text.size() <= level.size()))) {
      break;
    } else {
      absl::StrAppend(&*section, line, "\n");
    }
  }
  return CleanText(section.value_or(""));
}

}  // namespace snodo
