// Decides, by the permission mode and the user's answers, whether an edit or a command may go
// ahead.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/code/settings/settings.h"

namespace snodo::code {

// Whether `command` is one simple command whose first words are those of `rule`. Anything by which
// a shell could run or write more, such as `;`, `>` or `$(`, makes it none, and so does an
// option by which git could, unless the rule has it.
bool RuleCovers(std::string_view rule, std::string_view command);

// A refusal is PERMISSION_DENIED, worded for the model. Not thread-safe.
class Permissions {
 public:
  // Returns `y`, `n` or `a`; nothing if the turn was stopped.
  using Ask = std::function<std::optional<char>(const std::string& question)>;

  Permissions(Mode mode, std::vector<std::string> rules) : mode_(mode), rules_(std::move(rules)) {}

  Mode mode() const { return mode_; }
  void set_mode(Mode mode) { mode_ = mode; }

  // Refuses in `plan` mode, as each of the others does.
  absl::Status CheckMayAct() const;
  // `ask` is null where there is no terminal. `preview` shows the edit, and is told whether a
  // question follows.
  absl::Status AllowEdit(const std::string& path,
                         const std::function<absl::Status(bool asking)>& preview, const Ask& ask);
  absl::Status AllowCommand(const std::string& command, const Ask& ask);
  // Another maker's tool may do anything, so it counts as a command.
  absl::Status AllowTool(const std::string& name, const std::string& arguments, const Ask& ask);

 private:
  absl::Status AllowRunning(bool by_rule, const std::string& grant, const std::string& question,
                            const Ask& ask);

  Mode mode_;
  const std::vector<std::string> rules_;
  std::set<std::string> granted_;
};

}  // namespace snodo::code
