#include "cli/inspect/markdown.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

namespace snodo {
namespace {

constexpr size_t kCodeIndent = 4;

class BlockReader {
 public:
  explicit BlockReader(std::vector<MarkdownBlock>& blocks) : blocks_(blocks) {}

  void Add(std::string_view line) {
    static const RE2 kQuotation(R"((?: {0,3}> ?)+)");
    RE2::Consume(&line, kQuotation);
    const size_t indent = line.find_first_not_of(' ');
    line = absl::StripAsciiWhitespace(line);
    if (!fence_.empty()) {
      if (line.starts_with(fence_) && line.find_first_not_of(fence_[0]) == std::string_view::npos)
        fence_.clear();
      return;
    }
    if (!in_comment_ && !open_ && indent >= item_indent_ + kCodeIndent) return;
    const std::string text = WithoutComments(line);
    if (text.empty()) {
      open_ = in_table_ = false;
    } else if (!AddStructure(text, indent) && !in_table_) {
      AddProse(text, indent);
    }
  }

 private:
  std::string WithoutComments(std::string_view line) {
    std::string text;
    while (true) {
      const std::string_view mark = in_comment_ ? "-->" : "<!--";
      const size_t at = line.find(mark);
      if (!in_comment_) text += line.substr(0, at);
      if (at == std::string_view::npos) return std::string(absl::StripAsciiWhitespace(text));
      line.remove_prefix(at + mark.size());
      // In backticks, it is only a mention of one.
      if (!in_comment_ && text.ends_with('`')) {
        text += mark;
      } else {
        in_comment_ = !in_comment_;
      }
    }
  }

  // Returns false if `line` is prose.
  bool AddStructure(const std::string& line, size_t indent) {
    static const RE2 kFence(R"((?:[-*+] +|\d+[.)] +)?(?:(```+)[^`]*|(~~~+).*))");
    static const RE2 kHeading(R"((#{1,6})\s+(.*?)(?:\s+#+)?)");
    static const RE2 kUnderline("=+|--+");
    static const RE2 kTableRule(R"(\|?( *:?-+:? *\|)+( *:?-+:? *)?)");
    static const RE2 kNoProse(R"((?:[-*_] *){3,}|\[[^\]]+\]: .*|(?:</?\w[^>]*>\s*)+)");
    std::string first;
    std::string second;
    if (RE2::FullMatch(line, kFence, &first, &second)) {
      fence_ = first + second;
    } else if (RE2::FullMatch(line, kHeading, &first, &second)) {
      blocks_.push_back({static_cast<int>(first.size()), second});
      item_indent_ = 0;
      in_table_ = false;
    } else if (open_ && item_indent_ == 0 && RE2::FullMatch(line, kUnderline)) {
      blocks_.back().level = line[0] == '=' ? 1 : 2;
    } else if (line.starts_with('|') || RE2::FullMatch(line, kTableRule)) {
      if (open_ && RE2::FullMatch(line, kTableRule)) DropLastLine();
      in_table_ = true;
    } else if (!RE2::FullMatch(line, kNoProse)) {
      return false;
    }
    if (indent < item_indent_) item_indent_ = 0;
    open_ = false;
    return true;
  }

  // It was a table's heading.
  void DropLastLine() {
    std::string& text = blocks_.back().text;
    text.resize(text.rfind('\n') + 1);
    if (text.empty()) blocks_.pop_back();
  }

  void AddProse(std::string_view line, size_t indent) {
    static const RE2 kItem(R"((?:[-*+]|\d{1,9}[.)]) +)");
    static const RE2 kInterrupts(R"(^([-*+]|1[.)]) )");
    std::string_view rest = line;
    // A wrapped sentence may happen to go on with a number and a full stop.
    if ((!open_ || item_indent_ > 0 || RE2::PartialMatch(line, kInterrupts)) &&
        RE2::Consume(&rest, kItem)) {
      item_indent_ = indent + line.size() - rest.size();
      open_ = false;
    } else if (!open_ && indent < item_indent_) {
      item_indent_ = indent;
    }
    if (open_) {
      absl::StrAppend(&blocks_.back().text, "\n", rest);
    } else {
      blocks_.push_back({.text = std::string(rest)});
    }
    open_ = true;
  }

  std::vector<MarkdownBlock>& blocks_;
  // The last block may go on.
  bool open_ = false;
  bool in_table_ = false;
  bool in_comment_ = false;
  std::string fence_;
  // Where the text of the current list item starts; 0 outside a list.
  size_t item_indent_ = 0;
};

}  // namespace

Markdown ParseMarkdown(std::string_view text) {
  static const RE2 kFrontMatter(R"((?s)--- *\n(.*?)\n(?:---|\.\.\.) *(?:\n|$))");
  Markdown markdown;
  RE2::Consume(&text, kFrontMatter, &markdown.front_matter);
  BlockReader reader(markdown.blocks);
  for (const std::string_view line : absl::StrSplit(text, '\n'))
    reader.Add(absl::StrReplaceAll(line, {{"\t", "    "}}));
  return markdown;
}

std::string WithoutBold(std::string_view text) {
  static const RE2 kCodeOrStars(
      R"((?s)(`[^`]*`)|\*\*((?:`[^`]*`|[^\s*/`])(?:`[^`]*`|[^`])*?)\*\*)");
  static const RE2 kCodeOrBars(R"((?s)(`[^`]*`)|\b__([^\s_].*?)__([\s,:;]|\.\s|\.?$))");
  std::string plain(text);
  RE2::GlobalReplace(&plain, kCodeOrStars, R"(\1\2)");
  RE2::GlobalReplace(&plain, kCodeOrBars, R"(\1\2\3)");
  return plain;
}

}  // namespace snodo
