// Remembers the last checkpoint that this machine saw of each chain, in `$SNODO_HOME/checkpoints`,
// and holds the controller to it.
#pragma once

#include <optional>
#include <string>

#include "cli/record/remote_chain.h"
#include "common/evidence/checkpoint.h"

namespace snodo {

// A checkpoint whose signature has been checked.
struct SeenCheckpoint {
  std::string checkpoint;
  TreeHead tree;
  // Oldest first. The last one signed it.
  VerifierKeys keys;
  // As people say it.
  std::string name = "the server's checkpoint";
};

Path WitnessFolder();

// From the server that is in use. Nothing if this machine has never seen the chain.
absl::StatusOr<std::optional<SeenCheckpoint>> RecallCheckpoint(const std::string& project_id,
                                                               const std::string& copy = "");

struct Testimony {
  std::optional<SeenCheckpoint> earlier;
  // Not to be used if there is an alarm.
  SeenCheckpoint now;
  Proof inclusion_proof;
  // `history_truncated`, `history_rewritten`, `key_changed` or `tree_mismatch`.
  std::optional<ChainBreak> alarm;
};

// Gets a checkpoint, and remembers it if it provably continues the one remembered. With `sequence`,
// also gets that event's proof.
absl::StatusOr<Testimony> Witness(const RemoteChain& chain,
                                  std::optional<int64_t> sequence = std::nullopt);
// The same, but an alarm is a DATA_LOSS.
absl::StatusOr<Testimony> WitnessOrFail(const RemoteChain& chain,
                                        std::optional<int64_t> sequence = std::nullopt);

// Remembers the present checkpoint, whatever came before.
absl::StatusOr<SeenCheckpoint> TrustAnew(const RemoteChain& chain);

// The alarm for a chain of `size` events that does not begin with those of `earlier`.
ChainBreak Departure(const SeenCheckpoint& earlier, int64_t size);

}  // namespace snodo
