// Branches that an agent has made for its own work. Only these does it move, push or delete without
// the gate; any other may be somebody's target. They are marked in git's configuration.
#pragma once

#include "cli/checkout/repository.h"

namespace snodo::mcp {

class WorkBranches {
 public:
  explicit WorkBranches(const Path& folder) : repository_(folder) {}

  // The branch that `name` began from. Empty if it is no work branch.
  std::string TargetOf(const std::string& name) const;

  // Switches to it, first making it from the current branch unless it is a work branch already.
  // Neither this nor `Delete` switches to a work branch on which the file `protocol` differs.
  absl::Status Enter(const std::string& name, const Path& protocol) const;
  // Moves it, whatever is checked out by now, unless it is no longer at the commit `from`.
  absl::Status Advance(const std::string& name, const std::string& from,
                       const std::string& to) const;
  // Overwrites nothing on the remote but what it pushed there itself.
  absl::Status Push(const std::string& name, const std::string& remote) const;
  // Leaves it first, if it is the current one. Returns the commit that it was at.
  absl::StatusOr<std::string> Delete(const std::string& name, const Path& protocol) const;

 private:
  absl::Status CheckNameIsFree(const std::string& name) const;
  absl::Status Switch(const std::string& name, const Path& protocol) const;
  std::string Mark(const std::string& name, std::string_view key) const;
  absl::Status SetMark(const std::string& name, std::string_view key,
                       const std::string& value) const;

  UserRepository repository_;
};

}  // namespace snodo::mcp
