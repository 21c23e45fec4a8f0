#include "common/yaml/yaml.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

using Kind = YamlNode::Kind;

Position PositionOf(const YAML::Mark& mark) {
  return {std::max(mark.line, 0) + 1, std::max(mark.column, 0) + 1};
}

class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(Findings& findings) : findings_(findings) {}
  const YamlPtr& root() const { return root_; }

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Open(Kind::kNull, mark, anchor);
    Close();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (!IsUtf8(value)) {
      throw YAML::ParserException(mark, "this text is not UTF-8; save the file as UTF-8");
    }
    YamlNode& node = Open(Kind::kScalar, mark, anchor);
    node.text = value;
    node.quoted = tag == "!" || tag == "tag:yaml.org,2002:str";
    open_.back().value.bytes = value.size();
    Close();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      throw YAML::ParserException(mark, "an alias is inside its own anchor");
    Attach(found->second, mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    Open(Kind::kList, mark, anchor).flow = style == YAML::EmitterStyle::Flow;
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    Open(Kind::kMap, mark, anchor).flow = style == YAML::EmitterStyle::Flow;
  }
  void OnMapEnd() override { Close(); }

 private:
  // A node, and its size with aliases written out.
  struct Sized {
    std::shared_ptr<YamlNode> node;
    size_t nodes = 1;
    size_t bytes = 0;
  };
  struct Frame {
    Sized value;
    YAML::Mark mark;
    YAML::anchor_t anchor;
    std::optional<YamlEntry> entry;
    std::map<std::string, int> key_lines;
    std::vector<YamlPtr> merged;
  };

  YamlNode& Open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() > limits::kNesting) {
      throw YAML::ParserException(mark,
                                  absl::StrCat("nested more than ", limits::kNesting, " deep"));
    }
    auto node = std::make_shared<YamlNode>(YamlNode{.kind = kind, .position = PositionOf(mark)});
    open_.push_back({.value = {node}, .mark = mark, .anchor = anchor});
    return *node;
  }

  void Close() {
    Frame frame = std::move(open_.back());
    open_.pop_back();
    for (const YamlPtr& source : frame.merged) {
      if (source->kind != Kind::kMap)
        throw YAML::ParserException(frame.mark, "`<<` merges only mappings");
      for (const YamlEntry& entry : source->entries) {
        if (frame.key_lines.emplace(entry.key, 0).second)
          frame.value.node->entries.push_back(entry);
      }
    }
    if (frame.anchor != YAML::NullAnchor) anchors_[frame.anchor] = frame.value;
    Attach(frame.value, frame.mark);
  }

  void Attach(const Sized& child, const YAML::Mark& mark) {
    if (open_.empty()) {
      root_ = child.node;
      return;
    }
    Frame& parent = open_.back();
    parent.value.nodes += child.nodes;
    parent.value.bytes += child.bytes;
    if (parent.value.nodes > limits::kYamlNodes ||
        parent.value.bytes > limits::kYamlExpandedBytes) {
      throw YAML::ParserException(
          mark,
          absl::StrCat("with its aliases written out, the file is over the limit of ",
                       limits::kYamlNodes, " values or ", limits::kYamlExpandedBytes, " bytes"));
    }
    if (parent.value.node->kind == Kind::kList) {
      parent.value.node->items.push_back(child.node);
    } else if (!parent.entry) {
      if (child.node->kind != Kind::kScalar)
        throw YAML::ParserException(mark, "a key must be text");
      parent.entry = YamlEntry{child.node->text, PositionOf(mark)};
    } else {
      parent.entry->value = child.node;
      AddEntry(parent, *std::exchange(parent.entry, std::nullopt));
    }
  }

  void AddEntry(Frame& map, YamlEntry entry) {
    if (entry.key == "<<") {
      const bool several = entry.value->kind == Kind::kList;
      for (const YamlPtr& source : several ? entry.value->items : std::vector{entry.value}) {
        map.merged.push_back(source);
      }
    } else if (auto [first, added] = map.key_lines.emplace(entry.key, entry.position.line); added) {
      map.value.node->entries.push_back(std::move(entry));
    } else {
      findings_.Error(entry.position,
                      absl::StrCat("the key `", entry.key, "` is repeated (first on line ",
                                   first->second, "); keep one"));
    }
  }

  Findings& findings_;
  std::vector<Frame> open_;
  std::map<YAML::anchor_t, Sized> anchors_;
  YamlPtr root_ = std::make_shared<YamlNode>();
};

// Reports the first line, of those for which `suspect` holds, that is indented with a tab.
template <typename Suspect>
bool ReportTab(std::string_view text, Findings& findings, Suspect suspect) {
  int number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    const size_t tab = line.find_first_not_of(' ');
    const size_t content = line.find_first_not_of(" \t\r");
    if (content != std::string_view::npos && line[tab] == '\t' && line[content] != '#' &&
        suspect(number)) {
      findings.Error({number, static_cast<int>(tab) + 1},
                     "this line is indented with a tab; YAML needs spaces");
      return true;
    }
  }
  return false;
}

// What a file that was pasted from a page or a chat often has.
std::string LikelyCause(std::string_view text) {
  if (CleanText(text).starts_with("```")) return "; remove the ``` lines around the YAML";
  if (absl::StrContains(text, ":\xC2\xA0") || absl::StrContains(text, "\n\xC2\xA0"))
    return "; the file has no-break spaces where YAML needs plain ones";
  return "";
}

// The lines on which keys and list items of block style begin.
void CollectBlockLines(const YamlNode& node, std::set<int>& lines) {
  if (node.flow) return;
  for (const YamlEntry& entry : node.entries) {
    lines.insert(entry.position.line);
    CollectBlockLines(*entry.value, lines);
  }
  for (const YamlPtr& item : node.items) {
    lines.insert(item->position.line);
    CollectBlockLines(*item, lines);
  }
}

}  // namespace

void Findings::Error(Position position, std::string message, std::string check) {
  findings_.push_back({true, std::move(check), position, std::move(message)});
}

void Findings::Warn(Position position, std::string message, std::string check) {
  findings_.push_back({false, std::move(check), position, std::move(message)});
}

bool Findings::has_errors() const { return std::ranges::any_of(findings_, &Finding::is_error); }

std::vector<Finding> Findings::Sorted() const {
  const auto key = [](const Finding& finding) {
    return std::tie(finding.position, finding.message);
  };
  std::vector<Finding> sorted = findings_;
  std::ranges::sort(sorted, {}, key);
  sorted.erase(std::ranges::unique(sorted, {}, key).begin(), sorted.end());
  return sorted;
}

std::string Findings::Format(std::string_view file) const {
  std::string text;
  for (const Finding& finding : Sorted()) {
    absl::StrAppend(&text, text.empty() ? "" : "\n", file, ":", finding.position.line, ":",
                    finding.position.column,
                    finding.is_error ? ": error: " : ": warning: ", finding.message,
                    finding.check.empty() ? "" : " [" + finding.check + "]");
  }
  return text;
}

const YamlEntry* YamlNode::Find(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, &YamlEntry::key);
  return found == entries.end() ? nullptr : &*found;
}

YamlPtr ParseYaml(std::string_view text, Findings& findings) {
  if (text.size() > limits::kYamlBytes) {
    findings.Error({},
                   absl::StrCat("the file is over the limit of ", limits::kYamlBytes, " bytes"));
    return nullptr;
  }
  // yaml-cpp does not know a lone CR as a line end. NULs mean UTF-16, which it decodes itself.
  const std::string source = absl::StrContains(text, '\0')
                                 ? std::string(text)
                                 : absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
  text = source;
  std::istringstream stream(source);
  YAML::Parser parser(stream);
  TreeBuilder first(findings);
  try {
    parser.HandleNextDocument(first);
    // Bounded, because yaml-cpp reports empty documents without end after a stray comma.
    for (int extra = 0; extra < 8; ++extra) {
      TreeBuilder next(findings);
      if (!parser.HandleNextDocument(next)) break;
      if (next.root()->kind != Kind::kNull || extra == 7) {
        findings.Error(next.root()->position, "a second YAML document starts here; keep one");
        return nullptr;
      }
    }
  } catch (const YAML::Exception& error) {
    const Position position = PositionOf(error.mark);
    if (!ReportTab(text, findings, [&](int line) { return line <= position.line + 1; })) {
      findings.Error(position, ToUtf8(error.msg) + LikelyCause(text));
    }
    return nullptr;
  }
  // yaml-cpp lets some tabs through, and then nests the line wrongly.
  std::set<int> lines;
  CollectBlockLines(*first.root(), lines);
  if (ReportTab(text, findings, [&](int line) { return lines.contains(line); })) return nullptr;
  return first.root();
}

}  // namespace snodo
