#include "cli/record/settle.h"

#include "cli/record/cloud.h"
#include "cli/record/log_mirror.h"
#include "cli/record/witness.h"
#include "cli/shell/terminal.h"

namespace snodo {
namespace {

struct Pending {
  RemoteChain chain;
  std::optional<Project> project;
};

std::optional<Pending>& ThePending() {
  static auto* const kPending = new std::optional<Pending>();
  return *kPending;
}

// A command that failed has said so itself.
bool IsOutOfReach(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsUnauthenticated(status) ||
         absl::IsPermissionDenied(status) || absl::IsNotFound(status) ||
         absl::IsResourceExhausted(status);
}

}  // namespace

void SettleAtExit(const RemoteChain& chain, const std::optional<Project>& project) {
  // A server opens its project from many threads.
  static absl::Mutex mutex;
  const absl::MutexLock lock(mutex);
  ThePending() = {{chain.client.Impatient(), chain.project_id, chain.copy}, project};
}

void SettleRecord(bool succeeded) {
  const std::optional<Pending>& pending = ThePending();
  if (!pending) return;
  const auto& [chain, project] = *pending;
  const absl::StatusOr<Testimony> seen = WitnessOrFail(chain);
  if (absl::IsDataLoss(seen.status())) {
    PrintError(absl::StrCat("ALARM: ", seen.status().message()), v1::SEVERITY_BLOCKER);
  } else if (!seen.ok() && (succeeded || !IsOutOfReach(seen.status()))) {
    PrintError(
        absl::StrCat("Warning: the audit history was not checked: ", seen.status().message()),
        v1::SEVERITY_WARN);
  }
  if (!seen.ok() || !project || chain.client.team()) return;
  UpdateLogFile(*project, chain.client, seen->now.tree.size);
  SyncInBackground(*project, seen->now.tree.size);
}

}  // namespace snodo
