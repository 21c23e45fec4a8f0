#include "cli/inspect/decision_record.h"

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "cli/inspect/file_list.h"
#include "cli/inspect/markdown.h"

namespace snodo {
namespace {

constexpr int kLeastCharacters = 24;

// Without a number, or a checkbox, before it.
std::string PlainText(std::string_view markdown) {
  static const RE2 kNumbering(R"(^(\[[ xX]\] )?(\(?\d+(\.\d+)*[.)] )?)");
  std::string text = CollapseSpace(WithoutBold(markdown));
  RE2::Replace(&text, kNumbering, "");
  return text;
}

bool CouldBeCriterion(const std::string& text) {
  static const RE2 kBareLinks(R"((?:(?:!?\[[^\]]*\][(\[]\S*[)\]]|<?\w+://\S+)[ .,;]*)+)");
  const auto characters = std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
  return characters >= kLeastCharacters && !RE2::FullMatch(text, kBareLinks);
}

// From a line such as `status: accepted`.
std::string StatusIn(std::string_view text) {
  static const RE2 kStatus(R"((?im)^status *: *["']?([^"'\n]*))");
  std::string status;
  RE2::PartialMatch(text, kStatus, &status);
  return status;
}

}  // namespace

std::vector<std::string> DecisionFoldersOf(const SurveySite& site, const v1::Module* module) {
  if (module != nullptr && !module->decisions_path().empty())
    return {AsFolder(module->decisions_path())};
  std::set<std::string> homes = {site.prefix};
  if (module != nullptr) {
    for (const std::string& entry : module->paths()) homes.insert(FixedFolderOf(entry));
    homes.erase(site.prefix);
  }
  std::vector<std::string> folders;
  folders.reserve(homes.size() * kDecisionFolders.size());
  for (const std::string& home : homes) {
    for (const std::string_view folder : kDecisionFolders)
      folders.push_back(absl::StrCat(home, folder));
  }
  return folders;
}

bool DecisionRecord::IsWithdrawn() const {
  static const RE2 kWithdrawn(
      R"((?im)^\W*(super[sc]eded|deprecated|rejected|withdrawn|obsolete)\b|\bsuper[sc]eded by\b)");
  static const RE2 kInPart(R"((?i)\b(partly|partially|in part)\b)");
  return RE2::PartialMatch(status, kWithdrawn) && !RE2::PartialMatch(status, kInPart);
}

DecisionRecord ParseDecisionRecord(std::string_view markdown) {
  static const RE2 kDecision(R"((?i)\W*(the )?decisions?( outcome)?\W*)");
  static const RE2 kStatus(R"((?i)\W*status\W*)");
  // MADR keeps these under its Decision Outcome. They follow from the decision, or argue for it.
  static const RE2 kAside(
      R"((?i)\b(consequences|confirmation|pros and cons|rationale|alternatives)\b)");
  const Markdown document = ParseMarkdown(markdown);
  DecisionRecord record{.status = StatusIn(document.front_matter)};
  std::string section;
  int headings = 0;
  // Those of the headings under which the reading is; 0 outside them.
  int decision_level = 0;
  int aside_level = 0;
  for (const MarkdownBlock& block : document.blocks) {
    const std::string text = PlainText(block.text);
    if (block.level > 0) {
      section = text;
      if (++headings == 1) record.title = CollapseSpace(WithoutBold(block.text));
      if (block.level <= aside_level) aside_level = 0;
      if (block.level <= decision_level) decision_level = 0;
      if (decision_level == 0 && RE2::FullMatch(text, kDecision)) decision_level = block.level;
      if (decision_level > 0 && aside_level == 0 && RE2::PartialMatch(text, kAside))
        aside_level = block.level;
    } else if (decision_level > 0) {
      if (aside_level == 0 && CouldBeCriterion(text)) record.statements.push_back({text, section});
    } else if (RE2::FullMatch(section, kStatus)) {
      absl::StrAppend(&record.status, record.status.empty() ? "" : "\n", text);
    } else if (headings <= 1 && record.status.empty()) {
      record.status = StatusIn(WithoutBold(block.text));
    }
  }
  return record;
}

std::string CollapseSpace(std::string_view text) {
  const std::string spaced = absl::StrReplaceAll(text, {{"\u00A0", " "}});
  return absl::StrJoin(absl::StrSplit(spaced, absl::ByAsciiWhitespace(), absl::SkipEmpty()), " ");
}

}  // namespace snodo
