#include "cli/checkout/notes.h"

#include "cli/commands/commands.h"
#include "cli/flow/open_project.h"
#include "cli/record/provenance.h"
#include "common/base/text.h"

namespace snodo {
namespace {

constexpr int kPushTries = 5;
constexpr int kCommitsPerRequest = 2000;

bool HasRef(const UserRepository& repository, const std::string& ref) {
  return repository.Run({"rev-parse", "--verify", "--quiet", ref}).ok();
}

absl::Status FetchFrom(const UserRepository& repository, const std::string& remote) {
  ABSL_RETURN_IF_ERROR(ConfigureNotesFetching(repository));
  return repository
      .Run({"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules",
            "--", remote, NotesRefspec(remote)})
      .status();
}

Outcome Fetch(const Args& args) {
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
  return repository.Run({"push", "--quiet", "--no-follow-tags", "--", remote, own + ":" + own})
      .status();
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

Outcome Restore(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  const UserRepository repository(open.project.root);
  ABSL_ASSIGN_OR_RETURN(const std::vector<Provenance> commits,
                        ListCommits(repository, args.Text("RANGE", "HEAD")));
  v1::GetAttestationsRequest request;
  request.set_project_id(open.project.id);
  size_t restored = 0;
  for (const Provenance& commit : commits) {
    request.add_commits(commit.commit);
    if (request.commits_size() < kCommitsPerRequest && &commit != &commits.back()) continue;
    ABSL_ASSIGN_OR_RETURN(const size_t count, DownloadNotes(open.client, repository, request));
    restored += count;
    request.clear_commits();
  }
  return args.Show({{"commits", commits.size()}, {"restored", restored}},
                   absl::StrCat("The controller had attestations for ", restored, " of ",
                                Count(commits.size(), "commit"), "."));
}

}  // namespace

Command NotesCommand() {
  const Option remote{"REMOTE", kArgument, "Default origin"};
  return {.name = "notes",
          .help = "Move the git notes that hold attestations",
          .subcommands = {
              {"fetch", "Get a remote's, and make `git fetch` do so from now on", {remote}, Fetch},
              {"push", "Add this repository's to a remote's", {remote}, Push},
              {"restore",
               "Write them again from the controller",
               {{"RANGE", kArgument, "Default HEAD, with all its history"}},
               Restore}}};
}

}  // namespace snodo
