// Signed attestations, which commit with the transition that earns them.
#pragma once

#include <string>
#include <vector>

#include "common/evidence/attestation.h"
#include "controller/auth/keys.h"
#include "controller/store/database.h"
#include "snodo/v1/task.pb.h"

namespace snodo {

// Attests the task's current change, at the end of the chain, which the transaction has locked.
absl::Status SaveAttestation(Sql& sql, const Keys& keys, const v1::Task& task);

// For those of `commits` that have any, and for the latest commit of each of `task_ids`.
absl::StatusOr<Notes> ReadNotes(Database& database, const std::string& project_id,
                                const std::vector<std::string>& commits,
                                const std::vector<std::string>& task_ids);

}  // namespace snodo
