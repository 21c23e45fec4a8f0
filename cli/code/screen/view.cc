#include "cli/code/screen/view.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include "cli/shell/terminal.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "worker/agent/tool.h"

namespace snodo::code {
namespace {

constexpr size_t kLineBytes = 160;
constexpr size_t kOutputLines = 5;

std::string DescribeResult(const Json& event) {
  const std::string text = TextMember(event, "text");
  if (Member(event, "is_error") == true) return "  " + FirstLine(text, kLineBytes);
  if (!text.starts_with("Exit code ") && !text.starts_with("Stopped by ")) return "";
  std::vector<std::string_view> lines = absl::StrSplit(text, '\n', absl::SkipWhitespace());
  std::erase_if(lines, [](std::string_view line) {
    return line.starts_with("<data-") || line.starts_with("</data-");
  });
  std::vector<std::string> shown;
  const size_t first = std::max(lines.size(), kOutputLines + 1) - kOutputLines;
  if (first > 1) shown.push_back(absl::StrCat("  ... ", Count(first - 1, "more line")));
  for (size_t i = first; i < lines.size(); ++i)
    shown.push_back(absl::StrCat("  ", Head(lines[i], kLineBytes)));
  if (!lines[0].starts_with("Exit code 0")) shown.push_back(absl::StrCat("  ", lines[0]));
  return absl::StrJoin(shown, "\n");
}

class PlainView final : public View {
 public:
  explicit PlainView(PlainOptions options) : options_(std::move(options)) {}

  void ShowText(std::string_view piece) override {
    if (!options_.streams) return;
    WriteAll(STDOUT_FILENO, Printable(piece)).IgnoreError();
    in_line_ = !piece.ends_with('\n');
  }

  void ShowEvent(const Json& event) override {
    const std::string kind = TextMember(event, "kind");
    if (kind == "assistant" && !options_.streams && !Member(event, "calls").empty())
      ShowNotice(TextMember(event, "text"));
    ShowNotice((kind == "tool_use" ? "* " : "") + DescribeToolEvent(event));
  }

  void ShowDiff(std::string_view diff) override { Write(diff); }
  void ShowNotice(std::string_view text) override { Write(options_.quiet ? "" : text); }
  void ShowWarning(std::string_view text) override { Write(absl::StrCat("Warning: ", text)); }
  void SetBusy(std::string_view) override { Write(""); }

 private:
  void Write(std::string_view text) {
    if (std::exchange(in_line_, false)) Print("");
    if (!text.empty()) PrintError(options_.prefix + Hang(text, options_.prefix.size()));
  }

  const PlainOptions options_;
  bool in_line_ = false;
};

class JsonView final : public View {
 public:
  void ShowText(std::string_view piece) override { Write("text", piece); }
  void ShowEvent(const Json& event) override {
    Json shown = event;
    shown.erase("original");
    Print(DumpJson(shown));
  }
  void ShowDiff(std::string_view diff) override { Write("diff", diff); }
  void ShowNotice(std::string_view text) override { Write("notice", text); }
  void ShowWarning(std::string_view text) override { Write("warning", text); }
  void SetBusy(std::string_view) override {}

 private:
  static void Write(const char* kind, std::string_view text) {
    Print(DumpJson({{"kind", kind}, {"text", text}}));
  }
};

}  // namespace

std::string DescribeToolEvent(const Json& event) {
  const std::string kind = TextMember(event, "kind");
  if (kind == "tool_result") return DescribeResult(event);
  if (kind != "tool_use") return "";
  const std::string call =
      DescribeCall({"", TextMember(event, "name"), TextMember(event, "arguments")});
  const std::string line = FirstLine(call, kLineBytes);
  return line.size() < CleanText(call).size() && !line.ends_with("...") ? line + " ..." : line;
}

std::unique_ptr<View> MakePlainView(PlainOptions options) {
  return std::make_unique<PlainView>(std::move(options));
}

std::unique_ptr<View> MakeJsonView() { return std::make_unique<JsonView>(); }

}  // namespace snodo::code
