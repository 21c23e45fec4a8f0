// The git notes that hold attestations. The repository's own are in `refs/notes/snodo`, and each
// remote's are fetched to `refs/notes/remotes/REMOTE/snodo`, so that a fetch never has to merge.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/checkout/repository.h"
#include "common/client/client.h"
#include "common/evidence/attestation.h"

namespace snodo {

std::string RemoteNotesRef(const std::string& remote);
// A pattern, because git fails to fetch a named ref that is not there yet.
std::string NotesRefspec(const std::string& remote);

// Makes `git fetch` bring the notes from each remote, if it does not yet.
absl::Status ConfigureNotesFetching(const UserRepository& repository);

// Adds to the repository's own notes, in one commit.
absl::Status WriteNotes(const UserRepository& repository, const Notes& notes);
// Writes the controller's attestations for the tasks of `bundle`, and for `task_id` unless that is
// empty.
absl::Status DownloadNotes(const Client& client, const UserRepository& repository,
                           const std::string& project_id, const v1::Bundle& bundle,
                           const std::string& task_id = "");

// By commit, the blobs of its notes in all those refs.
using NoteIndex = std::map<std::string, std::set<std::string>>;
absl::StatusOr<NoteIndex> ListNotes(const UserRepository& repository);

// Visits each line of each note, with the commit that the note is on.
absl::Status ReadNoteLines(
    const UserRepository& repository, const NoteIndex& notes,
    const std::function<void(const std::string& commit, std::string_view line)>& visit);

}  // namespace snodo
