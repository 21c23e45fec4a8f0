// Shows a plan's waves and tasks as they change.
#pragma once

#include <map>
#include <string>

#include "common/base/json.h"
#include "snodo/v1/plan.pb.h"

namespace snodo {

// `[+] 1.1_models: completed`, and what `detail` adds.
std::string TaskLine(const v1::PlanEntry& entry, const std::string& detail);

// How a run stands, for `--json`.
Json RunJson(const v1::Plan& plan);

// Prints a line for each thing that happens. On a terminal, the waves and the tasks at work also
// stay in view beneath those lines.
class Board {
 public:
  enum class Style { kLive, kLines, kLinesOnStderr, kSilent };

  // `prefix` tells apart the lines of plans that run side by side.
  Board(Style style, std::string prefix) : style_(style), prefix_(std::move(prefix)) {}

  // Whether anyone sees it, and so could answer a question.
  bool watched() const { return style_ != Style::kSilent; }

  void Show(const v1::Plan& plan);
  void Say(const std::string& line, v1::Severity severity = v1::SEVERITY_UNSPECIFIED);
  // Takes the standing part off the screen, until the next Show.
  void Clear() const;

 private:
  void ShowTasks(const v1::Plan& plan);

  const Style style_;
  const std::string prefix_;
  int lines_shown_ = 0;
  // By entry: its task's revision when last printed.
  std::map<std::string, std::pair<std::string, int64_t>> printed_;
};

}  // namespace snodo
