#include "cli/checkout/notes.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>

#include "cli/checkout/records.h"
#include "common/base/text.h"
#include "common/task/attested.h"

namespace snodo {
namespace {

constexpr int kRacesTolerated = 10;

std::string Data(std::string_view bytes) {
  return absl::StrCat("data ", bytes.size(), "\n", bytes, "\n");
}

// One commit, which git refuses if the ref has moved since it was read.
absl::Status TryWrite(const UserRepository& repository, const Notes& notes) {
  const std::string tip =
      repository.Run({"rev-parse", "--verify", "--quiet", std::string(kNotesRef)}).value_or("");
  if (tip.empty()) ConfigureNotesFetching(repository).IgnoreError();
  std::string script =
      absl::StrCat("commit ", kNotesRef, "\ncommitter snodo <snodo@localhost> ",
                   absl::ToUnixSeconds(absl::Now()), " +0000\n", Data("Add attestations\n"),
                   tip.empty() ? "" : "from " + tip + "\n");
  for (const auto& [commit, note] : notes) {
    if (commit.size() != 40 || !std::ranges::all_of(commit, absl::ascii_isxdigit))
      return absl::InternalError("the controller sent a note for what is not a commit");
    absl::StrAppend(&script, "M 100644 inline ", NotePath(commit), "\n", Data(note));
  }
  ABSL_ASSIGN_OR_RETURN(const Fd input, MemoryFile(script));
  return repository.Run({"fast-import", "--quiet"}, input.get()).status();
}

}  // namespace

std::string RemoteNotesRef(const std::string& remote) {
  return "refs/notes/remotes/" + remote + "/snodo";
}

std::string NotesRefspec(const std::string& remote) {
  return absl::StrCat("+", kNotesRef, "*:", RemoteNotesRef(remote), "*");
}

absl::Status ConfigureNotesFetching(const UserRepository& repository) {
  const std::string settings =
      repository.Run({"config", "--local", "--get-regexp", R"(^remote\..*\.(fetch|url)$)"})
          .value_or("");
  std::map<std::string, std::vector<std::string>> values;
  for (const std::string_view line : absl::StrSplit(settings, '\n', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> setting = absl::StrSplit(line, ' ');
    values[setting.first].push_back(setting.second);
  }
  for (const auto& [key, present] : values) {
    const std::string remote(absl::StripSuffix(absl::StripPrefix(key, "remote."), ".fetch"));
    const std::string wanted = NotesRefspec(remote);
    if (!key.ends_with(".fetch") || !values.contains("remote." + remote + ".url") ||
        std::ranges::contains(present, wanted))
      continue;
    ABSL_RETURN_IF_ERROR(
        repository
            .Run({"config", "--replace-all", key, wanted, absl::StrCat("^.", kNotesRef, "\\*:")})
            .status());
  }
  return absl::OkStatus();
}

absl::Status WriteNotes(const UserRepository& repository, const Notes& notes) {
  if (notes.empty()) return absl::OkStatus();
  for (int races = 0;; absl::SleepFor(absl::Milliseconds(10 * races))) {
    absl::Status written = TryWrite(repository, notes);
    if (written.ok() || ++races == kRacesTolerated) return written;
  }
}

absl::Status DownloadNotes(const Client& client, const UserRepository& repository,
                           const std::string& project_id, const v1::Bundle& bundle,
                           const std::string& task_id) {
  v1::GetAttestationsRequest request;
  request.set_project_id(project_id);
  for (std::string& id : AttestedTasks(bundle, task_id)) request.add_task_ids(std::move(id));
  if (request.task_ids().empty()) return absl::OkStatus();
  const auto response = client.Call(&EvidenceStub::GetAttestations, request);
  return Annotate(response.ok() ? WriteNotes(repository, Notes(response->notes().begin(),
                                                               response->notes().end()))
                                : response.status(),
                  "the attestation was not written (`snodo notes restore` makes up for that)");
}

absl::StatusOr<NoteIndex> ListNotes(const UserRepository& repository) {
  ABSL_ASSIGN_OR_RETURN(const std::string tips,
                        repository.Run({"for-each-ref", "--format=%(objectname)",
                                        std::string(kNotesRef), RemoteNotesRef("**")}));
  NoteIndex notes;
  for (const std::string& tip :
       std::set<std::string>(absl::StrSplit(tips, '\n', absl::SkipEmpty()))) {
    ABSL_ASSIGN_OR_RETURN(const std::string files,
                          repository.Run({"ls-tree", "-r", "--full-tree", tip}));
    for (const std::string_view line : absl::StrSplit(files, '\n')) {
      const std::vector<std::string_view> fields = absl::StrSplit(line, absl::ByAnyChar(" \t"));
      // Git may have spread the id over any number of folders.
      if (fields.size() == 4 && fields[1] == "blob")
        notes[absl::StrReplaceAll(fields[3], {{"/", ""}})].emplace(fields[2]);
    }
  }
  return notes;
}

absl::Status ReadNoteLines(
    const UserRepository& repository, const NoteIndex& notes,
    const std::function<void(const std::string& commit, std::string_view line)>& visit) {
  if (notes.empty()) return absl::OkStatus();
  std::string wanted;
  for (const auto& [commit, blobs] : notes) {
    for (const std::string& blob : blobs) absl::StrAppend(&wanted, blob, " ", commit, "\n");
  }
  ABSL_ASSIGN_OR_RETURN(const Fd input, MemoryFile(wanted));
  // Each blob follows a line of its size and its commit, and has a newline added.
  std::string commit;
  int64_t left = 0;
  const auto take = [&](std::string_view line) {
    if (left > 0) {
      left -= std::ssize(line) + 1;
      if (!line.empty()) visit(commit, line);
      return;
    }
    const std::pair<std::string_view, std::string_view> header = absl::StrSplit(line, ' ');
    commit = header.second;
    left = absl::SimpleAtoi(header.first, &left) ? left + 1 : 0;
  };
  return repository
      .Run({"cat-file", "--batch=%(objectsize) %(rest)"}, input.get(), SplitInto('\n', take))
      .status();
}

}  // namespace snodo
