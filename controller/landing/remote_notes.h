// Adds attestations to the notes of a shared repository.
#pragma once

#include "common/evidence/attestation.h"
#include "controller/code/project_code.h"
#include "controller/landing/remote_git.h"

namespace snodo {

// Keeps the notes of other commits, whoever else is pushing. The project's cache holds the last
// notes seen, so this is usually one small push. Errors are as RemoteRepository's.
absl::Status PushNotes(Repository& cache, const v1::Remote& remote, const v1::RemoteAccess& access,
                       const Notes& notes, const Cancellation& stop);

}  // namespace snodo
