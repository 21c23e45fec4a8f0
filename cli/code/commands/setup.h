// What the commands that run an agent have in common: their flags, and the checks before they
// start.
#pragma once

#include <vector>

#include "cli/code/session/session.h"
#include "cli/shell/command.h"

namespace snodo::code {

inline constexpr int kInterruptedCode = 130;

// `own`, and the flags that choose a model.
std::vector<Option> WithModelOptions(std::vector<Option> own);
// The same, and those that limit a run.
std::vector<Option> WithRunOptions(std::vector<Option> own);
ModelFlags ModelFlagsOf(const Args& args);

// For the current folder. Prints the files' warnings.
absl::StatusOr<Settings> LoadSettings(Untrusted untrusted = Untrusted::kChoosesModels);
// The same, with the flags applied. With `offer_trust`, it asks about a file that is not trusted.
absl::StatusOr<Setup> LoadSetup(const Args& args, bool offer_trust = false);
// Shows the file, and asks.
bool AskTrust(const UntrustedFile& file);

bool IsQuiet(const Args& args);
absl::Status ConfirmAutonomous();
// Unless `--allow-dirty` is given. `because` says why it matters.
absl::Status CheckCommitted(const Args& args, const Place& place, std::string_view because);

}  // namespace snodo::code
