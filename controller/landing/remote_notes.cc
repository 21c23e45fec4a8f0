#include "controller/landing/remote_notes.h"

#include <absl/time/clock.h>

#include "common/base/digest.h"
#include "common/git/pack.h"

namespace snodo {
namespace {

constexpr int kMaxRaces = 20;

std::vector<std::string> Boundary(const std::string& tip) {
  return tip.empty() ? std::vector<std::string>() : std::vector{tip};
}

absl::StatusOr<std::string> CommitNotes(Repository& cache, const std::string& tip,
                                        const Notes& notes) {
  CommitInfo parent{.tree = std::string(kEmptyTree)};
  if (!tip.empty()) {
    ABSL_ASSIGN_OR_RETURN(parent, cache.ReadCommit(tip));
  }
  std::vector<TreeEntry> files;
  for (const auto& [commit, note] : notes) {
    ABSL_ASSIGN_OR_RETURN(const std::string blob, cache.WriteBlob(note));
    files.push_back({NotePath(commit), GIT_FILEMODE_BLOB, blob});
  }
  ABSL_ASSIGN_OR_RETURN(const std::string tree, cache.UpdateTree(parent.tree, files));
  v1::CommitTemplate details = ScratchCommit(tip);
  details.set_time(absl::ToUnixSeconds(absl::Now()));
  details.set_message("Add attestations\n");
  return cache.WriteCommit(tree, details);
}

// Brings the remote's notes into the cache, which holds `known`. Empty if it has none.
absl::StatusOr<std::string> FetchNotes(const RemoteGit& git, Repository& cache,
                                       const std::string& known) {
  // As a pattern, so that it may match nothing.
  ABSL_RETURN_IF_ERROR(git.Run({"fetch", "--quiet", "--no-tags", "--depth=1", RemoteGit::kRemote,
                                absl::StrCat("+", kNotesRef, "*:", kNotesRef, "*")})
                           .status());
  std::string tip =
      git.Run({"rev-parse", "--verify", "--quiet", std::string(kNotesRef)}).value_or("");
  if (tip.empty() || cache.Has(tip)) return tip;
  ABSL_ASSIGN_OR_RETURN(const Repository fetched, Repository::Open(git.path()));
  ABSL_RETURN_IF_ERROR(ImportPack(cache, [&](const ByteSink& sink) {
    return WritePack(fetched, tip, Boundary(known), sink, /*depth=*/1);
  }));
  return tip;
}

}  // namespace

absl::Status PushNotes(Repository& cache, const v1::Remote& remote, const v1::RemoteAccess& access,
                       const Notes& notes, const Cancellation& stop) {
  if (notes.empty()) return absl::OkStatus();
  const Path mark = cache.path() / ("notes-" + Sha256Hex(remote.url()).substr(0, 24));
  // This controller's own pushes would only beat each other.
  ABSL_ASSIGN_OR_RETURN(const Fd lock, LockFile(mark, /*wait=*/true));
  std::string tip = ReadFile(mark, 100).value_or("");
  if (!cache.Has(tip)) tip.clear();
  for (int races = 0; races < kMaxRaces; ++races) {
    ABSL_ASSIGN_OR_RETURN(const std::string commit, CommitNotes(cache, tip, notes));
    ABSL_ASSIGN_OR_RETURN(const RemoteGit git,
                          RemoteGit::Create(cache.path(), Boundary(tip), remote, access, stop));
    ABSL_ASSIGN_OR_RETURN(const ProcessOutput pushed,
                          git.Try({"-c", "push.negotiate=false", "push", "--porcelain",
                                   absl::StrCat("--force-with-lease=", kNotesRef, ":", tip),
                                   RemoteGit::kRemote, absl::StrCat(commit, ":", kNotesRef)}));
    if (pushed.exit_code == 0) return WriteFile(mark, commit);
    ABSL_ASSIGN_OR_RETURN(std::string moved, FetchNotes(git, cache, tip));
    if (moved == tip && !absl::StrContains(pushed.err, "cannot lock ref"))
      return git.Explain(pushed);
    tip = std::move(moved);
  }
  return absl::UnknownError("others keep pushing notes");
}

}  // namespace snodo
