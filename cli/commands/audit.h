// What the subcommands of `snodo audit` share.
#pragma once

#include "cli/record/remote_chain.h"
#include "cli/shell/command.h"

namespace snodo {

// `own`, and the options that choose a chain.
std::vector<Option> WithChainOptions(std::vector<Option> own = {});

// With `settle`, the chain is checked when the command ends, as by any other command.
absl::StatusOr<RemoteChain> OpenChain(const Args& args, bool settle = false);

// Prints events as they come, since a chain can be larger than memory: as lines, or for `--json`
// as one object.
class EventPrinter {
 public:
  EventPrinter(const Args& args, std::string_view schema);

  absl::Status Add(std::string_view line);
  void Flush();
  // Returns the exit code.
  int Finish(const absl::Status& status);

 private:
  const bool json_;
  bool first_ = true;
  std::string buffer_;
};

inline constexpr int kUnreadableCode = 4;

}  // namespace snodo
