#include "cli/checkout/notes.h"

#include <re2/re2.h>

#include "cli/checkout/git_command.h"
#include "cli/checkout/records.h"
#include "cli/commands/commands.h"
#include "cli/flow/open_project.h"
#include "cli/flow/views.h"
#include "cli/record/provenance.h"
#include "common/base/text.h"

namespace snodo {
namespace {

constexpr int kPushTries = 5;
constexpr int kIdsPerRequest = 2000;

bool HasRef(const UserRepository& repository, const std::string& ref) {
  return repository.Run({"rev-parse", "--verify", "--quiet", ref}).ok();
}

absl::Status FetchFrom(const UserRepository& repository, const std::string& remote) {
  ABSL_RETURN_IF_ERROR(ConfigureNotesFetching(repository));
  // Without --refmap, a refspec of the user's could overwrite the notes that are not pushed yet.
  return RunGitOnTerminal(repository.folder(), {"fetch", "--quiet", "--no-tags",
                                                "--no-write-fetch-head", "--no-recurse-submodules",
                                                "--refmap=", "--", remote, NotesRefspec(remote)});
}

Outcome FetchNotesNow(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const UserRepository repository, RepositoryHere());
  ABSL_RETURN_IF_ERROR(FetchFrom(repository, args.Text("REMOTE", "origin")));
  ABSL_ASSIGN_OR_RETURN(const NoteIndex notes, ListNotes(repository));
  return args.Show(
      {{"commits", notes.size()}},
      absl::StrCat("This repository has attestations for ", Count(notes.size(), "commit"),
                   ". From now on `git fetch` brings new ones."));
}

absl::Status MergeAndPush(const UserRepository& repository, const std::string& remote) {
  const std::string own(kNotesRef);
  ABSL_RETURN_IF_ERROR(FetchFrom(repository, remote));
  if (HasRef(repository, RemoteNotesRef(remote))) {
    ABSL_RETURN_IF_ERROR(
        repository
            .Run({"-c", "user.name=snodo", "-c", "user.email=snodo@localhost", "notes", "--ref",
                  own, "merge", "--quiet", "--strategy=cat_sort_uniq", RemoteNotesRef(remote)})
            .status());
  }
  return RunGitOnTerminal(repository.folder(),
                          {"push", "--quiet", "--no-follow-tags", "--", remote, own + ":" + own});
}

Outcome Push(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const UserRepository repository, RepositoryHere());
  const std::string remote = args.Text("REMOTE", "origin");
  if (!HasRef(repository, std::string(kNotesRef)))
    return args.Show({{"remote", remote}, {"pushed", false}},
                     "This repository has no attestations of its own.");
  absl::Status pushed = MergeAndPush(repository, remote);
  for (int tries = 1; tries < kPushTries && absl::StrContains(pushed.message(), "[rejected]");
       ++tries)
    pushed = MergeAndPush(repository, remote);
  ABSL_RETURN_IF_ERROR(pushed);
  return args.Show({{"remote", remote}, {"pushed", true}},
                   remote + " has this repository's attestations.");
}

// The tasks whose trailers are in the messages of `range`. A squash may have indented them.
absl::StatusOr<std::set<std::string>> NamedTasks(const UserRepository& repository,
                                                 const std::string& range) {
  static const RE2 kTrailer(R"(Snodo-Task: (task_[0-9a-f]+))");
  std::set<std::string> ids;
  const auto take = [&](std::string_view line) {
    if (std::string id; RE2::PartialMatch(line, kTrailer, &id)) ids.insert(std::move(id));
  };
  ABSL_RETURN_IF_ERROR(repository
                           .Run({"rev-list", "--format=%B", "--end-of-options", range, "--"}, -1,
                                SplitInto('\n', take))
                           .status());
  return ids;
}

absl::StatusOr<std::set<std::string>> AllTasks(const ConnectedProject& open) {
  std::set<std::string> ids;
  ABSL_RETURN_IF_ERROR(ForEachTask(open, {}, [&](const v1::Task& task) {
    ids.insert(task.id());
    return true;
  }));
  return ids;
}

// Asks by task as well, since a squashed change's note is on a commit that is in no branch.
Outcome Restore(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  const UserRepository repository(open.project.root);
  const std::string range = args.Text("RANGE", "HEAD");
  ABSL_ASSIGN_OR_RETURN(const std::vector<Provenance> commits, ListCommits(repository, range));
  ABSL_ASSIGN_OR_RETURN(const std::set<std::string> tasks,
                        args.Has("RANGE") ? NamedTasks(repository, range) : AllTasks(open));
  v1::GetAttestationsRequest request;
  request.set_project_id(open.project.id);
  Notes notes;
  const auto ask = [&]() -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const v1::GetAttestationsResponse response,
                          open.client.Call(&EvidenceStub::GetAttestations, request));
    notes.insert(response.notes().begin(), response.notes().end());
    request.clear_commits();
    request.clear_task_ids();
    return absl::OkStatus();
  };
  for (const Provenance& commit : commits) {
    request.add_commits(commit.commit);
    if (request.commits_size() == kIdsPerRequest) ABSL_RETURN_IF_ERROR(ask());
  }
  for (const std::string& id : tasks) {
    request.add_task_ids(id);
    if (request.commits_size() + request.task_ids_size() == kIdsPerRequest)
      ABSL_RETURN_IF_ERROR(ask());
  }
  ABSL_RETURN_IF_ERROR(ask());
  ABSL_RETURN_IF_ERROR(WriteNotes(repository, notes));
  return args.Show(
      {{"commits", commits.size()}, {"restored", notes.size()}},
      absl::StrCat("Restored the attestations of ", Count(notes.size(), "commit"), "."));
}

}  // namespace

Command NotesCommand() {
  const Option remote{"REMOTE", kArgument, "Default origin"};
  return {
      .name = "notes",
      .help = "Move the git notes that hold attestations",
      .subcommands = {
          {"fetch",
           "Get a remote's, and make `git fetch` do so from now on",
           {remote},
           FetchNotesNow},
          {"push", "Add this repository's to a remote's", {remote}, Push},
          {"restore",
           "Write them again from the controller",
           {{"RANGE", kArgument, "Only for these commits, and the tasks that their messages name"}},
           Restore}}};
}

}  // namespace snodo
