#include "controller/code/project_code.h"

#include <fcntl.h>
#include <unistd.h>

#include <ranges>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/git/pack.h"

namespace snodo {

absl::StatusOr<ProjectCode> ProjectCode::Open(Database& database, const Path& folder,
                                              const std::string& project_id) {
  ABSL_ASSIGN_OR_RETURN(Repository repository,
                        Repository::Open(ProjectCachePath(folder, project_id)));
  return ProjectCode(PackStore(database, project_id), std::move(repository));
}

absl::Status ProjectCode::Fetch(const std::string& commit) {
  // The database is asked even if the commit is here, since it may be left from a failed upload.
  ABSL_ASSIGN_OR_RETURN(std::string basis, packs_.Basis(commit));
  std::vector<std::string> missing;
  for (std::string id = commit; !id.empty() && !repository_.Has(id);) {
    missing.push_back(std::exchange(id, basis));
    if (!id.empty()) {
      ABSL_ASSIGN_OR_RETURN(basis, packs_.Basis(id));
    }
  }
  for (const std::string& id : missing | std::views::reverse) {
    ABSL_RETURN_IF_ERROR(
        ImportPack(repository_, [&](const ByteSink& sink) { return packs_.Read(id, sink); }));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<CommitInfo>> ProjectCode::FetchHistory(
    const std::string& commit, const std::vector<std::string>& ends) {
  std::vector<CommitInfo> history;
  for (std::string id = commit;; id = history.back().parents[0]) {
    ABSL_RETURN_IF_ERROR(Fetch(id));
    if (std::ranges::contains(ends, id)) return history;
    ABSL_ASSIGN_OR_RETURN(history.emplace_back(), repository_.ReadCommit(id));
    if (history.back().parents.empty()) return history;
  }
}

absl::Status ProjectCode::Receive(const std::string& commit, const std::string& basis,
                                  const ByteSource& pack) {
  if (!basis.empty()) ABSL_RETURN_IF_ERROR(Fetch(basis));
  // Kept on disk meanwhile, so that a slow sender holds no transaction open.
  ABSL_ASSIGN_OR_RETURN(const Fd spool, OpenFile(repository_.path(), O_RDWR | O_TMPFILE));
  size_t size = 0;
  ABSL_RETURN_IF_ERROR(pack([&](std::string_view bytes) {
    size += bytes.size();
    return size <= limits::kPackBytes
               ? WriteAll(spool.get(), bytes)
               : OverLimit("the upload is over the limit of ", limits::kPackBytes, " bytes");
  }));
  if (size == 0) return InvalidArgument("the upload holds no pack");
  const ByteSource spooled = [&](const ByteSink& sink) {
    lseek(spool.get(), 0, SEEK_SET);
    return ReadAll(spool.get(), sink);
  };
  ABSL_RETURN_IF_ERROR(ImportPack(repository_, spooled));
  ABSL_RETURN_IF_ERROR(VerifyComplete(repository_, commit, basis));
  return packs_.Save(commit, basis, spooled);
}

absl::StatusOr<Reapplied> ProjectCode::Reapply(const std::string& base, const std::string& work,
                                               const std::string& onto) {
  for (const std::string& commit : {base, work, onto}) ABSL_RETURN_IF_ERROR(Fetch(commit));
  return snodo::Reapply(repository_, base, work, onto);
}

absl::StatusOr<std::string> ProjectCode::Commit(const std::string& tree,
                                                const v1::CommitTemplate& details,
                                                const std::string& second_parent) {
  ABSL_ASSIGN_OR_RETURN(std::string commit, repository_.WriteCommit(tree, details, second_parent));
  ABSL_RETURN_IF_ERROR(packs_.Save(commit, details.parent(), [&](const ByteSink& sink) {
    return WritePack(repository_, commit, {details.parent()}, sink);
  }));
  return commit;
}

}  // namespace snodo
