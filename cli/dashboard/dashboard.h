// The frame around the panels, and what each key does.
#pragma once

#include <ftxui/component/component_base.hpp>
#include <ftxui/component/event.hpp>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "cli/dashboard/panes/page.h"
#include "cli/dashboard/sources.h"

namespace snodo::dashboard {

std::vector<std::string> PanelNames();

// For one thread, which it never makes wait.
class Dashboard {
 public:
  // `panel` is one of PanelNames.
  Dashboard(ConnectedProject open, const std::string& panel);

  void OnEvent(const ftxui::Event& raw);
  // Takes in what has arrived. Returns whether to draw again.
  bool Advance();
  ftxui::Element Draw(int width, int height);
  // Shows `text` on the last line, until the next key or for a few seconds.
  void Tell(std::string text, Tone tone);

  bool wants_to_quit() const { return wants_to_quit_; }
  // Waits for the actions that are under way, and returns the first failure.
  absl::Status FinishActions();

 private:
  // A line that is being typed.
  struct Prompt {
    std::string question;
    // Each may be unset.
    std::function<void()> on_enter;
    std::function<void()> on_change;
    std::function<void()> on_escape;
  };

  Page& page() { return pages_[panel_]; }
  void BuildPage();
  void GoTo(std::string_view name);
  void Ask(Prompt prompt, std::string typed = "");
  void OnPromptEvent(const ftxui::Event& event);
  void OnCharacter(char key);
  void GoBack();
  ftxui::Element DrawHeading(int width);
  ftxui::Element DrawTabs(int width);
  ftxui::Element DrawFooting(int width);

  Sources sources_;
  std::vector<Page> pages_;
  size_t panel_ = 0;
  std::optional<Prompt> prompt_;
  std::string typed_;
  int caret_ = 0;
  ftxui::Component input_;
  bool pasting_ = false;
  std::vector<std::future<absl::StatusOr<std::string>>> actions_;
  Span message_;
  absl::Time message_expiry_;
  bool wants_to_quit_ = false;
};

}  // namespace snodo::dashboard
