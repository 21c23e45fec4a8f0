#include "cli/dashboard/screen.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <ftxui/component/component.hpp>
#include <ftxui/component/loop.hpp>
#include <ftxui/component/screen_interactive.hpp>
#include <ftxui/screen/terminal.hpp>

#include "common/base/process.h"
#include "common/base/text.h"

namespace snodo::dashboard {
namespace {

constexpr int kTickMilliseconds = 15;

// Empty if nothing is written within a tick.
std::string AwaitText(const Fd& pipe) {
  pollfd readable{pipe.get(), POLLIN, 0};
  if (poll(&readable, 1, kTickMilliseconds) <= 0) return "";
  std::array<char, 4096> buffer{};
  const ssize_t count = read(pipe.get(), buffer.data(), buffer.size());
  return CleanText(std::string_view(buffer.data(), std::max<ssize_t>(count, 0)));
}

}  // namespace

absl::Status RunOnScreen(Dashboard& dashboard) {
  ABSL_ASSIGN_OR_RETURN(const Pipe errors, Pipe::Create());
  const Fd standard_error(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
  dup2(errors.write.get(), STDERR_FILENO);
  // Has the terminal mark what is pasted.
  ABSL_RETURN_IF_ERROR(WriteAll(STDOUT_FILENO, "\x1b[?2004h"));
  const absl::Cleanup restore = [&] {
    WriteAll(STDOUT_FILENO, "\x1b[?2004l").IgnoreError();
    dup2(standard_error.get(), STDERR_FILENO);
  };

  ftxui::ScreenInteractive screen = ftxui::ScreenInteractive::Fullscreen();
  // So that the terminal's own selection still works.
  screen.TrackMouse(false);
  const auto draw = [&] {
    const ftxui::Dimensions size = ftxui::Terminal::Size();
    return dashboard.Draw(size.dimx, size.dimy);
  };
  // Unhandled, so that FTXUI still acts on Ctrl-C and Ctrl-Z.
  const auto take = [&](const ftxui::Event& event) {
    dashboard.OnEvent(event);
    return false;
  };
  // Other threads never touch the screen, which FTXUI takes down and sets up again on a suspension.
  ftxui::Loop loop(&screen, ftxui::CatchEvent(ftxui::Renderer(draw), take));
  while (!loop.HasQuitted()) {
    const std::string said = AwaitText(errors.read);
    if (!said.empty()) dashboard.Tell(said, Tone::kWarn);
    if (dashboard.Advance() || !said.empty()) screen.PostEvent(ftxui::Event::Custom);
    if (dashboard.wants_to_quit()) screen.Exit();
    loop.RunOnce();
  }
  return absl::OkStatus();
}

}  // namespace snodo::dashboard
