#include "cli/record/provenance.h"

#include <ranges>

#include "cli/checkout/notes.h"
#include "cli/checkout/project.h"
#include "cli/checkout/records.h"
#include "cli/record/changes.h"
#include "cli/record/remote_chain.h"
#include "common/base/text.h"

namespace snodo {
namespace {

using Match = Provenance::Match;

std::string OfChange(const Json& predicate, std::string_view field) {
  return TextMember(Member(predicate, "change"), field);
}

bool IsTested(const Attestation& attestation) {
  return Member(attestation.predicate(), "tested") == true;
}

bool HasJudgedTree(const Provenance& commit) {
  return OfChange(commit.attestations[0].predicate(), "tree") == commit.tree;
}

void TakeNoteLine(Provenance& commit, std::string_view line,
                  const std::optional<VerifierKeys>& keys) {
  absl::StatusOr<Attestation> claim = Attestation::Parse(line);
  absl::Status problem = claim.ok() && keys ? claim->Verify(*keys) : claim.status();
  if (problem.ok() && claim->commit() != commit.commit)
    problem =
        InvalidArgument("its attestation was moved here from ", FirstLine(claim->commit(), 40));
  if (!problem.ok()) {
    if (absl::IsNotFound(commit.problem)) commit.problem = problem;
    return;
  }
  commit.match = Match::kCommit;
  if (std::ranges::contains(commit.attestations | std::views::transform(&Attestation::predicate),
                            claim->predicate()))
    return;
  commit.attestations.push_back(*std::move(claim));
  // One that was tested decides, and of those a task's own.
  std::ranges::stable_sort(commit.attestations, {}, [](const Attestation& one) {
    return std::pair(!IsTested(one), Member(one.predicate(), "parts").size());
  });
}

// Empty for a change that is too large to have passed.
absl::StatusOr<std::string> PatchIdOrNone(const UserRepository& repository, const std::string& base,
                                          const std::string& commit) {
  absl::StatusOr<std::string> id = ReadPatchId(repository, base, commit);
  return absl::IsOutOfRange(id.status()) ? "" : id;
}

// Finds commits that a code host, or a rebase, has made anew of attested changes.
class Matcher {
 public:
  Matcher(const UserRepository& repository, const std::vector<Attestation>& candidates)
      : repository_(repository) {
    for (const Attestation& one : candidates)
      by_paths_[OfChange(one.predicate(), "paths_hash")].push_back(&one);
  }

  // Older commits come first.
  absl::Status Trace(Provenance& commit, const std::string& paths_hash) {
    const bool merges = commit.parents.size() == 2;
    if (!merges && (commit.parents.size() > 2 || !by_paths_.contains(paths_hash)))
      return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const std::string patch_id,
                          PatchIdOrNone(repository_, commit.parents[0], commit.commit));
    if (patch_id.empty()) return absl::OkStatus();
    if (merges) {
      ABSL_ASSIGN_OR_RETURN(const bool plain, IsPlainMerge(commit, patch_id));
      if (!plain) return absl::OkStatus();
      commit.match = Match::kEmptyMerge;
    }
    for (const Attestation* candidate : by_paths_[paths_hash]) {
      if (OfChange(candidate->predicate(), "patch_id") != patch_id || IsReplay(*candidate, commit))
        continue;
      commit.match = Match::kPatchId;
      commit.attestations = {*candidate};
      if (HasJudgedTree(commit)) break;
    }
    if (commit.match == Match::kPatchId && !merges)
      used_.insert(TextMember(commit.attestations[0].predicate(), "task_id"));
    return absl::OkStatus();
  }

 private:
  // Whether it brings `patch_id` from its second parent, and has just the tree that merging gives.
  // Its difference from its first parent does not tell: that parent may be any old commit.
  absl::StatusOr<bool> IsPlainMerge(const Provenance& commit, const std::string& patch_id) const {
    const std::string& ours = commit.parents[0];
    const std::string& theirs = commit.parents[1];
    const std::string base = repository_.Run({"merge-base", "--all", ours, theirs}).value_or("");
    if (base.empty() || absl::StrContains(base, '\n')) return false;
    ABSL_ASSIGN_OR_RETURN(const std::string side, PatchIdOrNone(repository_, base, theirs));
    if (side != patch_id) return false;
    return IsMergeOf(repository_, base, ours, theirs, commit.commit);
  }

  // A change passes the gate to land once. Made again after a revert, it is someone's own.
  bool IsReplay(const Attestation& attestation, const Provenance& commit) const {
    return (commit.parents.size() == 1 &&
            used_.contains(TextMember(attestation.predicate(), "task_id"))) ||
           repository_
               .Run({"merge-base", "--is-ancestor", "--end-of-options", attestation.commit(),
                     commit.parents[0]})
               .ok();
  }

  const UserRepository& repository_;
  std::map<std::string, std::vector<const Attestation*>> by_paths_;
  std::set<std::string> used_;
};

absl::Status MatchRemade(const UserRepository& repository, const std::optional<VerifierKeys>& keys,
                         std::vector<Provenance>& commits) {
  std::map<std::string, std::string> bases;
  for (const Provenance& commit : commits) {
    if (commit.match == Match::kNone && !commit.parents.empty())
      bases[commit.commit] = commit.parents[0];
  }
  if (bases.empty()) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(auto paths, HashChangedPaths(repository, bases));
  std::set<std::string> hashes;
  for (const auto& [commit, hash] : paths) hashes.insert(hash);
  ABSL_ASSIGN_OR_RETURN(const std::vector<Attestation> candidates,
                        FindAttestations(repository, keys, [&](const Json& predicate) {
                          return hashes.contains(OfChange(predicate, "paths_hash"));
                        }));
  Matcher matcher(repository, candidates);
  Progress progress("commits compared");
  int64_t done = 0;
  for (Provenance& commit : commits | std::views::reverse) {
    if (!bases.contains(commit.commit)) continue;
    ABSL_RETURN_IF_ERROR(matcher.Trace(commit, paths[commit.commit]));
    progress.Show(++done, std::ssize(bases));
  }
  return absl::OkStatus();
}

}  // namespace

std::string_view Provenance::Status() const {
  if (match == Match::kNone) return "bypassed";
  return match != Match::kEmptyMerge && IsTested(attestations[0]) && HasJudgedTree(*this)
             ? "governed"
             : "ungated";
}

std::string Provenance::Remark() const {
  if (match == Match::kNone) return std::string(problem.message());
  if (match == Match::kEmptyMerge)
    return "a merge that adds nothing of its own; its tree was not tested";
  std::vector<std::string> remarks;
  if (match == Match::kPatchId) {
    remarks.push_back(absl::StrCat(parents.size() > 1 ? "merged" : "squashed or rebased",
                                   ": matched by patch id to ",
                                   attestations[0].commit().substr(0, 10)));
  }
  if (!IsTested(attestations[0])) {
    remarks.emplace_back("no tests were run");
  } else if (!HasJudgedTree(*this)) {
    remarks.emplace_back("the tests ran on another tree");
  }
  return absl::StrJoin(remarks, "; ");
}

Json Provenance::ToJson() const {
  constexpr std::array<std::string_view, 4> kMatches = {"", "commit", "patch_id", "merge"};
  const bool attested = !attestations.empty();
  return {{"commit", commit},
          {"subject", subject},
          {"status", Status()},
          {"match", TextOrNull(kMatches[static_cast<size_t>(match)])},
          {"attested_commit", attested ? Json(attestations[0].commit()) : Json()},
          {"task_id", attested ? Member(attestations[0].predicate(), "task_id") : Json()},
          {"remark", TextOrNull(Remark())}};
}

absl::StatusOr<UserRepository> RepositoryHere() {
  ABSL_ASSIGN_OR_RETURN(const Path folder, CurrentFolder());
  UserRepository here(folder);
  const absl::StatusOr<Path> top = here.TopLevel();
  if (top.ok()) return UserRepository(*top);
  if (here.Run({"rev-parse", "--git-dir"}).ok()) return here;
  return top.status();
}

absl::StatusOr<std::vector<Provenance>> ListCommits(const UserRepository& repository,
                                                    const std::string& revisions, bool alone) {
  std::vector<Provenance> commits;
  const auto take = [&](std::string_view line) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits('\t', 3));
    if (fields.size() == 4)
      commits.push_back({fields[0], fields[1], absl::StrSplit(fields[2], ' ', absl::SkipEmpty()),
                         FirstLine(ToUtf8(fields[3]), 200)});
  };
  const absl::Status listed =
      repository
          .Run({"rev-list", alone ? "--max-count=1" : "--topo-order",
                "--format=%H%x09%T%x09%P%x09%s", "--end-of-options", revisions, "--"},
               -1, SplitInto('\n', take))
          .status();
  if (listed.ok() && !(alone && commits.empty())) return commits;
  return NotFound("`", revisions, "` names no commits here; check its spelling, or fetch them. ",
                  FirstLine(listed.message(), 300));
}

absl::Status TraceCommits(const UserRepository& repository, const std::optional<VerifierKeys>& keys,
                          std::vector<Provenance>& commits) {
  ABSL_ASSIGN_OR_RETURN(NoteIndex notes, ListNotes(repository));
  std::map<std::string_view, Provenance*> by_id;
  for (Provenance& commit : commits) by_id[commit.commit] = &commit;
  std::erase_if(notes, [&](const auto& note) { return !by_id.contains(note.first); });
  Progress progress("attestations checked");
  int64_t done = 0;
  ABSL_RETURN_IF_ERROR(
      ReadNoteLines(repository, notes, [&](const std::string& commit, std::string_view line) {
        TakeNoteLine(*by_id.at(commit), line, keys);
        progress.Show(std::min(++done, std::ssize(notes)), std::ssize(notes));
      }));
  return MatchRemade(repository, keys, commits);
}

absl::StatusOr<std::vector<Attestation>> FindAttestations(
    const UserRepository& repository, const std::optional<VerifierKeys>& keys,
    const std::function<bool(const Json& predicate)>& wanted) {
  ABSL_ASSIGN_OR_RETURN(const NoteIndex notes, ListNotes(repository));
  std::vector<Attestation> found;
  ABSL_RETURN_IF_ERROR(
      ReadNoteLines(repository, notes, [&](const std::string&, std::string_view line) {
        absl::StatusOr<Attestation> claim = Attestation::Parse(line);
        if (claim.ok() && wanted(claim->predicate()) && (!keys || claim->Verify(*keys).ok()))
          found.push_back(*std::move(claim));
      }));
  return found;
}

}  // namespace snodo
