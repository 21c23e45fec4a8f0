// Shows a conversation as it goes. No text that a view is given can reach the terminal as an
// escape.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/base/json.h"

namespace snodo::code {

class View {
 public:
  virtual ~View() = default;

  // A piece of the model's reply.
  virtual void ShowText(std::string_view piece) = 0;
  // Each event, as it is stored.
  virtual void ShowEvent(const Json& event) = 0;
  // As a unified diff.
  virtual void ShowDiff(std::string_view diff) = 0;
  virtual void ShowNotice(std::string_view text) = 0;
  virtual void ShowWarning(std::string_view text) = 0;
  // What is being waited for. Empty: nothing, and others may now write to the terminal.
  virtual void SetBusy(std::string_view label) = 0;
};

// Rendered Markdown, colours and a spinner, for when UsesColour holds. `quiet` leaves out tool
// calls.
std::unique_ptr<View> MakeLiveView(bool quiet);

struct PlainOptions {
  // Replies go to standard output as they come. Otherwise the last is left to the caller.
  bool streams = false;
  bool quiet = false;
  // Begins each line of progress, which goes to standard error.
  std::string prefix;
};
std::unique_ptr<View> MakePlainView(PlainOptions options);

// A line of JSON for each thing, on standard output.
std::unique_ptr<View> MakeJsonView();

// A `tool_use` on one line, and of a `tool_result` what a person would want: a failure, or how a
// command ended. Empty for other events.
std::string DescribeToolEvent(const Json& event);

}  // namespace snodo::code
