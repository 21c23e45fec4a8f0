// The project and the one mode that a server serves.
#pragma once

#include <absl/synchronization/mutex.h>

#include "cli/flow/open_project.h"
#include "cli/shell/command.h"

namespace snodo::mcp {

// Thread-safe. The protocol is read anew for each call, as a command would read it.
class ServedProject {
 public:
  // With an empty `mode`, the project's current one when it is first opened. Tools that do what a
  // command does call it under `commands`, which must outlive this.
  ServedProject(Project project, Path protocol_path, const std::string& mode,
                const Command& commands);

  const Project& project() const { return project_; }
  const Path& protocol_path() const { return protocol_path_; }
  const Command& commands() const { return commands_; }
  // The mode that the server was started with; empty if none was named.
  const std::string& named_mode() const { return named_mode_; }

  struct Scope {
    v1::Protocol protocol;
    v1::Mode mode;
  };
  // As far as it can be told without a controller. What cannot is empty.
  Scope KnownScope();
  // Asks the controller only if it must.
  absl::StatusOr<Scope> CurrentScope();

  struct Opened {
    GovernedProject project;
    v1::Rules rules;
  };
  absl::StatusOr<Opened> Open();

  // The controller holds the tokens. This holds the names under which to ask for them.
  void NoteValidation(const std::string& name, const std::string& spec);
  // The latest validation of `spec`, or else the latest of any. Empty if there has been none.
  std::string ValidationFor(const std::string& spec);

 private:
  // The first that is not empty stays.
  std::string SettleMode(const std::string& candidate);

  const Project project_;
  const Path protocol_path_;
  const std::string named_mode_;
  const Command& commands_;

  absl::Mutex mutex_;
  std::string mode_;
  std::string latest_validation_;
  std::map<std::string, std::string> validations_by_spec_hash_;
};

}  // namespace snodo::mcp
