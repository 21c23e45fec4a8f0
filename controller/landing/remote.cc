#include "controller/landing/remote.h"

#include "common/base/text.h"
#include "common/git/pack.h"

namespace snodo {
namespace {

// As much history as a judge reads by default.
constexpr const char* kFetchDepth = "--depth=5";
constexpr size_t kGuessesAtSharedCommits = 8;
constexpr const char* kFetched = "refs/fetched";

// A refspec would give other names a meaning of their own.
absl::StatusOr<std::string> RefOf(const std::string& branch) {
  std::string ref = "refs/heads/" + branch;
  int valid = 0;
  if (git_reference_name_is_valid(&valid, ref.c_str()) == 0 && valid == 1) return ref;
  return InvalidArgument(PrintablePath(branch), " cannot be a branch's name");
}

}  // namespace

absl::StatusOr<RemoteGit> RemoteRepository::Git(const std::vector<std::string>& boundary) const {
  for (const std::string& commit : boundary) ABSL_RETURN_IF_ERROR(code_.Fetch(commit));
  return RemoteGit::Create(code_.repository().path(), boundary, remote_, access_, stop_);
}

absl::StatusOr<std::string> RemoteRepository::ReadTip(const std::string& branch) const {
  ABSL_ASSIGN_OR_RETURN(const std::string ref, RefOf(branch));
  ABSL_ASSIGN_OR_RETURN(const RemoteGit git, Git({}));
  ABSL_ASSIGN_OR_RETURN(const std::string refs,
                        git.Run({"ls-remote", "--heads", RemoteGit::kRemote, ref}));
  for (const std::string_view line : absl::StrSplit(refs, '\n')) {
    const std::pair<std::string, std::string> fields = absl::StrSplit(line, '\t');
    if (fields.second == ref) return fields.first;
  }
  return "";
}

absl::StatusOr<std::string> RemoteRepository::FetchTip(const std::string& branch,
                                                       const std::string& near) const {
  ABSL_ASSIGN_OR_RETURN(std::string tip, ReadTip(branch));
  if (tip.empty()) {
    return FailedPrecondition(remote_.name(), " has no branch ", PrintablePath(branch),
                              " to deliver to; push it, or switch to one that it has");
  }
  ABSL_ASSIGN_OR_RETURN(std::vector<std::string> known, code_.packs().Held({tip, near}));
  if (std::ranges::contains(known, tip)) return tip;
  if (known.empty()) {
    ABSL_ASSIGN_OR_RETURN(known, code_.packs().Latest());
    known.resize(std::min(known.size(), kGuessesAtSharedCommits));
  }
  ABSL_ASSIGN_OR_RETURN(const RemoteGit git, Git(known));
  ABSL_RETURN_IF_ERROR(git.Run({"fetch", "--quiet", "--no-tags", kFetchDepth, RemoteGit::kRemote,
                                absl::StrCat("+refs/heads/", branch, ":", kFetched)})
                           .status());
  ABSL_ASSIGN_OR_RETURN(tip, git.Run({"rev-parse", "--verify", kFetched}));
  ABSL_ASSIGN_OR_RETURN(const Repository fetched, Repository::Open(git.path()));
  known.resize(std::min<size_t>(known.size(), 1));
  ABSL_RETURN_IF_ERROR(code_.Receive(tip, known.empty() ? "" : known[0], [&](const ByteSink& sink) {
    return WritePack(fetched, tip, known, sink);
  }));
  return tip;
}

absl::StatusOr<bool> RemoteRepository::Holds(const std::string& branch,
                                             const v1::Change& change) const {
  ABSL_ASSIGN_OR_RETURN(const std::string tip, ReadTip(branch));
  if (tip.empty() || tip == change.parent() || tip == change.commit())
    return tip == change.commit();
  ABSL_RETURN_IF_ERROR(code_.FetchHistory(change.commit(), {change.parent()}).status());
  ABSL_ASSIGN_OR_RETURN(const RemoteGit git, Git({change.parent()}));
  ABSL_RETURN_IF_ERROR(git.Run({"fetch", "--quiet", "--no-tags", RemoteGit::kRemote,
                                absl::StrCat("+refs/heads/", branch, ":", kFetched)})
                           .status());
  ABSL_ASSIGN_OR_RETURN(const ProcessOutput answer,
                        git.Try({"merge-base", "--is-ancestor", change.commit(), kFetched}));
  if (answer.exit_code > 1) return git.Explain(answer);
  return answer.exit_code == 0;
}

absl::StatusOr<bool> RemoteRepository::Push(const std::string& branch, const std::string& commit,
                                            const std::string& root,
                                            const std::string& expected) const {
  ABSL_ASSIGN_OR_RETURN(const std::string ref, RefOf(branch));
  ABSL_ASSIGN_OR_RETURN(const std::vector<CommitInfo> history, code_.FetchHistory(commit, {root}));
  std::vector<std::string> boundary = {root};
  for (const CommitInfo& info : history) {
    if (info.parents.size() > 1) boundary.push_back(info.parents[1]);
  }
  ABSL_ASSIGN_OR_RETURN(const RemoteGit git, Git(boundary));
  ABSL_ASSIGN_OR_RETURN(
      const ProcessOutput pushed,
      git.Try({"push", "--porcelain", absl::StrCat("--force-with-lease=", ref, ":", expected),
               RemoteGit::kRemote, absl::StrCat(commit, ":", ref)}));
  if (pushed.exit_code == 0) return true;
  if (absl::StrContains(pushed.out, "[rejected]")) return false;
  // A push that loses a race on the server reads like one that its rules refuse.
  if (absl::StrContains(pushed.out, "[remote rejected]")) {
    ABSL_ASSIGN_OR_RETURN(const std::string tip, ReadTip(branch));
    if (tip != expected) return tip == commit;
    if (absl::StrContains(pushed.err, "cannot lock ref"))
      return absl::UnknownError("someone else is pushing to the branch");
  }
  return git.Explain(pushed);
}

}  // namespace snodo
