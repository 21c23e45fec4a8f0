#include "worker/steps/code_cache.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "common/base/limits.h"
#include "common/git/pack.h"

namespace snodo {
namespace {

constexpr size_t kCommitsRemembered = 32;

// The commits most recently fetched or made, latest first, which the controller can build on.
Path LatestFile(const Repository& repository) { return repository.path() / "latest"; }

std::vector<std::string> ReadLatest(const Repository& repository) {
  return absl::StrSplit(ReadFile(LatestFile(repository), limits::kMiB).value_or(""), '\n',
                        absl::SkipEmpty());
}

absl::Status AddLatest(const Repository& repository, const std::string& commit) {
  std::vector<std::string> latest = ReadLatest(repository);
  latest.insert(latest.begin(), commit);
  latest.resize(std::min(latest.size(), kCommitsRemembered));
  // Truncating a file makes some file systems write it out at once.
  ABSL_RETURN_IF_ERROR(RemoveTree(LatestFile(repository)));
  return WriteFile(LatestFile(repository), absl::StrJoin(latest, "\n"));
}

}  // namespace

absl::StatusOr<Repository> CodeCache::Open(const std::string& project_id,
                                           const std::vector<std::string>& commits) {
  ABSL_ASSIGN_OR_RETURN(Repository repository,
                        Repository::Open(ProjectCachePath(folder_, project_id)));
  for (const std::string& commit : commits) {
    if (!commit.empty() && !repository.Has(commit))
      ABSL_RETURN_IF_ERROR(Download(project_id, repository, commit));
  }
  return repository;
}

absl::Mutex& CodeCache::LockOf(const std::string& project_id) {
  const absl::MutexLock lock(mutex_);
  return downloads_[project_id];
}

absl::Status CodeCache::Download(const std::string& project_id, Repository& repository,
                                 const std::string& commit) {
  const absl::MutexLock lock(LockOf(project_id));
  if (repository.Has(commit)) return absl::OkStatus();
  v1::DownloadPackRequest request;
  request.set_project_id(project_id);
  request.set_commit(commit);
  for (std::string& held : ReadLatest(repository)) {
    if (repository.Has(held)) request.add_held_commits(std::move(held));
  }
  ABSL_RETURN_IF_ERROR(client_.DownloadPack(
      request, [&](const ByteSource& pack) { return ImportPack(repository, pack); }));
  return AddLatest(repository, commit);
}

absl::Status CodeCache::Upload(const std::string& project_id, const Repository& repository,
                               const std::string& commit, const std::string& parent) {
  ABSL_RETURN_IF_ERROR(client_.UploadPack(project_id, commit, parent, [&](const ByteSink& sink) {
    return WritePack(repository, commit, {parent}, sink);
  }));
  const absl::MutexLock lock(LockOf(project_id));
  return AddLatest(repository, commit);
}

}  // namespace snodo
