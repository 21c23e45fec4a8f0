#include "cli/dashboard/dashboard.h"

#include <absl/time/clock.h>

#include <array>
#include <ftxui/component/component.hpp>

#include "cli/dashboard/panels.h"
#include "cli/dashboard/panes/draw.h"
#include "common/base/text.h"

namespace snodo::dashboard {
namespace {

using ftxui::Event;

constexpr absl::Duration kMessageTime = absl::Seconds(10);
constexpr int kMostMessageRows = 4;

struct Panel {
  std::string_view name;
  void (*show)(Sources&, Page&);
  int first_focus = 0;
};

constexpr auto kPanels = std::to_array<Panel>({{"cockpit", ShowCockpit, 2},
                                               {"decisions", ShowDecisions},
                                               {"sessions", ShowSessions},
                                               {"lanes", ShowLanes},
                                               {"workers", ShowWorkers},
                                               {"protocol", ShowProtocol},
                                               {"settings", ShowSettings}});

std::optional<Motion> MotionOf(const Event& event) {
  static const std::map<Event, Motion> kMotions = {{Event::ArrowUp, Motion::kUp},
                                                   {Event::Character('k'), Motion::kUp},
                                                   {Event::ArrowDown, Motion::kDown},
                                                   {Event::Character('j'), Motion::kDown},
                                                   {Event::PageUp, Motion::kPageUp},
                                                   {Event::PageDown, Motion::kPageDown},
                                                   {Event::Character(' '), Motion::kPageDown},
                                                   {Event::Home, Motion::kTop},
                                                   {Event::Character('g'), Motion::kTop},
                                                   {Event::End, Motion::kBottom},
                                                   {Event::Character('G'), Motion::kBottom}};
  const auto found = kMotions.find(event);
  return found == kMotions.end() ? std::nullopt : std::optional(found->second);
}

// FTXUI knows these two keys only as xterm spells them. This is how tmux, screen and Linux do.
Event Respelled(const Event& event) {
  if (event.input() == "\x1b[1~") return Event::Home;
  return event.input() == "\x1b[4~" ? Event::End : event;
}

void AddHint(Line& line, std::string key, const std::string& meaning) {
  line.push_back({" " + std::move(key), Tone::kStrong});
  line.push_back({" " + meaning + " ", Tone::kFaint});
}

}  // namespace

std::vector<std::string> PanelNames() {
  std::vector<std::string> names;
  names.reserve(kPanels.size());
  for (const Panel& panel : kPanels) names.emplace_back(panel.name);
  return names;
}

Dashboard::Dashboard(ConnectedProject open, const std::string& panel) : sources_(std::move(open)) {
  for (const Panel& each : kPanels) pages_.emplace_back(each.first_focus);
  ftxui::InputOption plain;
  plain.transform = [](const ftxui::InputState& state) { return state.element; };
  plain.multiline = false;
  plain.cursor_position = &caret_;
  input_ = ftxui::Input(&typed_, plain);
  GoTo(panel);
  BuildPage();
}

void Dashboard::BuildPage() {
  page().Clear();
  kPanels.at(panel_).show(sources_, page());
}

void Dashboard::GoTo(std::string_view name) {
  const auto found = std::ranges::find_if(
      kPanels, [&](const Panel& panel) { return absl::StartsWithIgnoreCase(panel.name, name); });
  if (found == kPanels.end())
    return Tell("There is no such panel. They are " + absl::StrJoin(PanelNames(), ", "),
                Tone::kWarn);
  panel_ = found - kPanels.begin();
}

void Dashboard::Tell(std::string text, Tone tone) {
  message_ = {std::move(text), tone};
  // A failure waits to be read.
  message_expiry_ = tone == Tone::kBad ? absl::InfiniteFuture() : absl::Now() + kMessageTime;
}

void Dashboard::Ask(Prompt prompt, std::string typed) {
  prompt_ = std::move(prompt);
  typed_ = std::move(typed);
  caret_ = static_cast<int>(typed_.size());
}

void Dashboard::OnEvent(const Event& raw) {
  const Event event = Respelled(raw);
  if (event == Event::Custom || event.is_cursor_position() || event.is_cursor_shape()) return;
  message_ = {};
  if (event.input() == "\x1b[200~" || event.input() == "\x1b[201~") {
    pasting_ = event.input() == "\x1b[200~";
  } else if (pasting_) {
    // Pasted text is never a command, so a line of it cannot approve anything.
    if (prompt_) OnPromptEvent(event.is_character() ? event : Event::Character(' '));
  } else if (prompt_) {
    OnPromptEvent(event);
  } else if (const std::optional<Motion> motion = MotionOf(event)) {
    page().focused().Move(*motion);
  } else if (event == Event::Tab || event == Event::Return || event == Event::ArrowRight) {
    page().MoveFocus(1);
  } else if (event == Event::TabReverse || event == Event::ArrowLeft) {
    page().MoveFocus(-1);
  } else if (event == Event::Escape) {
    GoBack();
  } else if (event.is_character()) {
    OnCharacter(event.character()[0]);
  }
  // Several keys may come before the next frame.
  BuildPage();
}

void Dashboard::OnPromptEvent(const Event& event) {
  if (event == Event::Return || event == Event::Escape) {
    const Prompt prompt = *std::exchange(prompt_, std::nullopt);
    if (const auto& then = event == Event::Return ? prompt.on_enter : prompt.on_escape) then();
  } else if (input_->OnEvent(event) && prompt_->on_change) {
    prompt_->on_change();
  }
}

void Dashboard::OnCharacter(char key) {
  Pane& pane = page().focused();
  const auto action = std::ranges::find(page().actions(), key, &Action::key);
  if (action != page().actions().end()) {
    Ask({.question = action->question, .on_enter = [this, run = action->run] {
           actions_.push_back(std::async(std::launch::async, run, CleanText(ToUtf8(typed_))));
           Tell("Sending…", Tone::kFaint);
         }});
  } else if (key >= '1' && key < '1' + std::ssize(kPanels)) {
    panel_ = key - '1';
  } else if (key == ':') {
    Ask({.question = "Panel: ", .on_enter = [this] {
           if (const std::string name = CleanText(typed_); !name.empty()) GoTo(name);
         }});
  } else if (key == '/') {
    Ask({.question = "Filter: ",
         .on_change = [this, &pane] { pane.filter = typed_; },
         .on_escape = [&pane] { pane.filter.clear(); }},
        pane.filter);
  } else if (key == 'z') {
    page().zoomed = !page().zoomed;
  } else if (key == 'r') {
    sources_.live().Invalidate();
  } else if (key == 'q') {
    wants_to_quit_ = true;
  }
}

void Dashboard::GoBack() {
  if (!page().focused().filter.empty()) {
    page().focused().filter.clear();
  } else if (page().zoomed) {
    page().zoomed = false;
  } else if (!page().is_on_first()) {
    page().MoveFocus(-1);
  } else {
    panel_ = 0;
  }
}

bool Dashboard::Advance() {
  bool changed = sources_.live().Advance();
  if (!actions_.empty() &&
      actions_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    const absl::StatusOr<std::string> said = actions_.front().get();
    actions_.erase(actions_.begin());
    Tell(said.ok() ? *said : absl::StrCat("Error: ", said.status().message()),
         said.ok() ? Tone::kGood : Tone::kBad);
    changed = true;
  }
  if (message_.text.empty() || absl::Now() < message_expiry_) return changed;
  message_ = {};
  return true;
}

absl::Status Dashboard::FinishActions() {
  absl::Status status;
  for (auto& action : std::exchange(actions_, {})) status.Update(action.get().status());
  return status;
}

ftxui::Element Dashboard::DrawHeading(int width) {
  const Answer<int64_t> watch = sources_.Watch();
  const Answer<HeldProtocol> held = sources_.Protocol();
  Line left = {{" snodo  ", Tone::kAccent},
               {sources_.open().project.root.filename(), Tone::kStrong}};
  if (!watch.status.ok() && !absl::IsUnavailable(watch.status) &&
      !absl::IsCancelled(watch.status)) {
    left.push_back({absl::StrCat("  ", watch.status.message()), Tone::kBad});
  } else if (held.value) {
    left.push_back({absl::StrCat("  ", held->protocol.id(), ", mode ", held->mode), Tone::kFaint});
  }
  return DrawBar(left,
                 {!watch.status.ok() ? Span{" not connected; trying again ", Tone::kBad}
                  : watch.value      ? Span{" live ", Tone::kGood}
                                     : Span{" connecting ", Tone::kFaint}},
                 width);
}

ftxui::Element Dashboard::DrawTabs(int width) {
  const Answer<TaskList> pending = sources_.PendingTasks();
  Line tabs;
  for (size_t i = 0; i < kPanels.size(); ++i) {
    const Panel& panel = kPanels.at(i);
    const bool calls = panel.show == ShowDecisions && !pending->tasks.empty();
    const std::string label = absl::StrCat(
        i + 1, ":", panel.name,
        calls ? absl::StrCat("(", pending->tasks.size(), pending->has_more ? "+)" : ")") : "");
    const char* before = i == panel_ ? "[" : i == panel_ + 1 ? "" : " ";
    tabs.push_back({absl::StrCat(before, label, i == panel_ ? "]" : ""), i == panel_ ? Tone::kStrong
                                                                         : calls ? Tone::kWarn
                                                                                 : Tone::kFaint});
  }
  return DrawBar(tabs, {}, width);
}

ftxui::Element Dashboard::DrawFooting(int width) {
  Line hints;
  if (prompt_) {
    AddHint(hints, "Enter", "confirm");
    AddHint(hints, "Esc", "cancel");
    const std::string question = " " + prompt_->question;
    return ftxui::vbox({ftxui::hbox({DrawBar({{question, Tone::kStrong}}, {},
                                             std::min(WidthOf(question), width - 1)),
                                     input_->Render() | ftxui::xflex}),
                        DrawBar(hints, {}, width)});
  }
  if (!message_.text.empty()) {
    ftxui::Elements rows;
    for (const std::string& row : Wrap(" " + message_.text, width)) {
      if (rows.size() < kMostMessageRows)
        rows.push_back(DrawBar({{row, message_.tone}}, {}, width));
    }
    return ftxui::vbox(std::move(rows));
  }
  for (const Action& action : page().actions()) AddHint(hints, {action.key}, action.name);
  AddHint(hints, "Tab", "pane");
  AddHint(hints, "z", "zoom");
  AddHint(hints, "/", "filter");
  AddHint(hints, ":", "panel");
  AddHint(hints, "r", "refresh");
  AddHint(hints, "q", "quit");
  return DrawBar(hints, {}, width);
}

ftxui::Element Dashboard::Draw(int width, int height) {
  BuildPage();
  ftxui::Element footing = DrawFooting(width);
  footing->ComputeRequirement();
  ftxui::Element all =
      ftxui::vbox({DrawHeading(width), DrawTabs(width),
                   DrawPage(page(), width, height - 2 - footing->requirement().min_y), footing});
  sources_.live().DropUnasked();
  return all;
}

}  // namespace snodo::dashboard
