// Finished lines are printed once, and scroll away as any output does. Below them stand the block
// that is still arriving and the spinner, which are drawn afresh on each tick.
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/clock.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "cli/code/screen/interrupt.h"
#include "cli/code/screen/markdown.h"
#include "cli/code/screen/view.h"
#include "common/base/text.h"

namespace snodo::code {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(50);
constexpr size_t kWidestProse = 120;

constexpr std::string_view kBold = "1";
constexpr std::string_view kDim = "2";
constexpr std::string_view kRed = "31";
constexpr std::string_view kGreen = "32";
constexpr std::string_view kYellow = "33";
constexpr std::string_view kCyan = "36";

std::string Coloured(std::string_view text, std::string_view colour) {
  return absl::StrCat("\x1b[", colour, "m", Printable(text), "\x1b[0m");
}

std::string ColourDiff(std::string_view diff) {
  std::string text;
  bool in_header = false;
  for (std::string_view line : absl::StrSplit(absl::StripSuffix(diff, "\n"), '\n')) {
    if (absl::ConsumePrefix(&line, "diff --git ")) {
      in_header = true;
      // The path is given twice, once as `a/` and once as `b/`.
      line.remove_prefix(line.size() / 2 + 1);
      absl::StrAppend(&text, Coloured(absl::StripPrefix(line, "b/"), kBold), "\n");
      continue;
    }
    if (line.starts_with("@@")) in_header = false;
    if (in_header && (line.starts_with("--- ") || line.starts_with("+++ "))) continue;
    absl::StrAppend(&text,
                    Coloured(line, line.starts_with('+')   ? kGreen
                                   : line.starts_with('-') ? kRed
                                   : line.starts_with('@') ? kCyan
                                                           : kDim),
                    "\n");
  }
  return text;
}

class LiveView final : public View {
 public:
  explicit LiveView(bool quiet) : quiet_(quiet) {
    ticker_ = std::thread([this] {
      LeaveSignalsToOthers();
      const absl::MutexLock lock(mutex_);
      while (!closing_) {
        changed_.WaitWithTimeout(&mutex_, busy_.empty() ? absl::InfiniteDuration() : kTick);
        if (!busy_.empty()) Draw(/*finished=*/false, "");
      }
    });
  }

  ~LiveView() override {
    SetBusy("");
    {
      const absl::MutexLock lock(mutex_);
      closing_ = true;
      changed_.Signal();
    }
    ticker_.join();
  }

  void ShowText(std::string_view piece) override {
    const absl::MutexLock lock(mutex_);
    std::ranges::remove_copy(piece, std::back_inserter(arriving_), '\r');
  }

  void ShowEvent(const Json& event) override {
    const std::string text = quiet_ ? "" : DescribeToolEvent(event);
    if (text.empty()) return Write("");
    if (TextMember(event, "kind") != "tool_use")
      return Write(Coloured(text, Member(event, "is_error") == true ? kRed : kDim) + "\n");
    const size_t name = std::min(text.find(' '), text.size());
    Write(absl::StrCat(Coloured("● ", kCyan), Coloured(text.substr(0, name), kBold),
                       Printable(text.substr(name)), "\n"));
  }

  void ShowDiff(std::string_view diff) override { Write(ColourDiff(diff)); }
  void ShowNotice(std::string_view text) override {
    Write(quiet_ ? "" : Coloured(text, kDim) + "\n");
  }
  void ShowWarning(std::string_view text) override {
    Write(Coloured(absl::StrCat("Warning: ", text), kYellow) + "\n");
  }

  void SetBusy(std::string_view label) override {
    const absl::MutexLock lock(mutex_);
    busy_ = label;
    since_ = absl::Now();
    Draw(/*finished=*/true, "");
    changed_.Signal();
  }

 private:
  void Write(const std::string& lines) {
    const absl::MutexLock lock(mutex_);
    Draw(/*finished=*/true, lines);
  }

  std::string Spinner() const {
    constexpr std::array<std::string_view, 8> kFrames = {"⠋", "⠙", "⠹", "⠼", "⠴", "⠦", "⠧", "⠏"};
    const absl::Duration waited = absl::Now() - since_;
    return Coloured(absl::StrCat(kFrames[waited / (2 * kTick) % kFrames.size()], " ", busy_, " ",
                                 absl::ToInt64Seconds(waited), "s, Ctrl-C to stop"),
                    kDim);
  }

  // With `finished`, the reply so far is printed for good, and then `more`.
  void Draw(bool finished, const std::string& more) {
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row < 4)
      size = {.ws_row = 24, .ws_col = 80};
    const RenderedMarkdown reply =
        RenderMarkdown(arriving_, std::min<size_t>(size.ws_col, kWidestProse));
    // What has scrolled off the screen cannot be drawn again.
    const size_t room = finished ? 0 : size.ws_row - 3;
    const size_t done = std::max(reply.settled_lines, std::max(reply.lines.size(), room) - room);
    std::string text = standing_ > 0 ? absl::StrCat("\x1b[", standing_, "F\x1b[J") : "";
    for (; printed_ < done; ++printed_) absl::StrAppend(&text, reply.lines[printed_], "\n");
    text += more;

    std::string standing;
    for (size_t i = printed_; i < reply.lines.size(); ++i)
      absl::StrAppend(&standing, reply.lines[i], "\n");
    if (!busy_.empty()) absl::StrAppend(&standing, Spinner(), "\n");
    standing_ = std::ranges::count(standing, '\n');
    // Wrapping is off meanwhile, so that each takes one row.
    if (standing_ > 0) absl::StrAppend(&text, "\x1b[?7l", standing, "\x1b[?7h");
    arriving_.erase(0, finished ? arriving_.size() : reply.settled_bytes);
    printed_ = finished ? 0 : printed_ - reply.settled_lines;
    WriteAll(STDOUT_FILENO, text).IgnoreError();
  }

  const bool quiet_;
  absl::Mutex mutex_;
  absl::CondVar changed_;
  bool closing_ = false;
  // The part of the reply that may still change, and how many of its lines are printed.
  std::string arriving_;
  size_t printed_ = 0;
  size_t standing_ = 0;
  std::string busy_;
  absl::Time since_;
  std::thread ticker_;
};

}  // namespace

std::unique_ptr<View> MakeLiveView(bool quiet) { return std::make_unique<LiveView>(quiet); }

}  // namespace snodo::code
