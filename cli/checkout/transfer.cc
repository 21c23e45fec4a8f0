#include "cli/checkout/transfer.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

using Commits = std::vector<std::string>;

// Larger packs are kept whole.
constexpr off_t kUnpackBytes = 256 * limits::kKiB;

absl::StatusOr<Commits> ListCommits(const UserRepository& repository,
                                    std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "rev-list");
  arguments.emplace_back("--");
  ABSL_ASSIGN_OR_RETURN(const std::string lines, repository.Run(std::move(arguments)));
  return Commits(absl::StrSplit(lines, '\n', absl::SkipEmpty()));
}

absl::StatusOr<v1::FindCommitsResponse> AskController(const Client& client,
                                                      const std::string& project_id,
                                                      const Commits& commits) {
  v1::FindCommitsRequest request;
  request.set_project_id(project_id);
  request.mutable_commits()->Assign(commits.begin(), commits.end());
  return client.Call(&CodeStub::FindCommits, request);
}

// Output can be larger than the memory that the CLI should use.
absl::StatusOr<Fd> Spool(const ByteSource& source) {
  std::error_code ignored;
  const Path folder = std::filesystem::temp_directory_path(ignored);
  std::string name = (folder.empty() ? "/tmp" : folder) / "snodo-XXXXXX";
  Fd file(mkostemp(name.data(), O_CLOEXEC));
  if (!file.is_open()) return FileError("create", name);
  unlink(name.c_str());
  ABSL_RETURN_IF_ERROR(source([&](std::string_view bytes) { return WriteAll(file.get(), bytes); }));
  return file;
}

}  // namespace

absl::Status UploadCommit(const Client& client, const std::string& project_id,
                          const UserRepository& repository, const std::string& commit,
                          const std::function<void()>& announce) {
  ABSL_ASSIGN_OR_RETURN(v1::FindCommitsResponse found, AskController(client, project_id, {commit}));
  if (!found.held_commits().empty()) return absl::OkStatus();

  ABSL_ASSIGN_OR_RETURN(
      const Commits history,
      ListCommits(repository,
                  {"--first-parent", absl::StrCat("--max-count=", limits::kHistoryDepth), commit}));
  ABSL_ASSIGN_OR_RETURN(found, AskController(client, project_id, history));
  const auto held = std::ranges::find_first_of(history, found.held_commits());
  std::string basis = held == history.end() ? "" : *held;
  if (basis.empty() && !found.latest_commits().empty()) {
    Commits arguments = {"--no-walk=unsorted", "--ignore-missing", "--missing=allow-any"};
    arguments.insert(arguments.end(), found.latest_commits().begin(), found.latest_commits().end());
    ABSL_ASSIGN_OR_RETURN(const Commits shared, ListCommits(repository, std::move(arguments)));
    if (!shared.empty()) basis = shared.front();
  }
  if (held == history.begin()) return absl::OkStatus();
  if (basis.empty() && announce) announce();

  // Only the basis's tree is left out, because the controller may lack its history.
  Commits listing = {"rev-list", "--objects", "--first-parent",
                     absl::StrCat("--max-count=", held - history.begin()), commit};
  if (!basis.empty()) listing.push_back(absl::StrCat("^", basis, "^{tree}"));
  listing.emplace_back("--");
  ABSL_ASSIGN_OR_RETURN(const Fd objects, Spool([&](const ByteSink& sink) {
                          return repository.Run(listing, -1, sink).status();
                        }));
  return client.UploadPack(project_id, commit, basis, [&](const ByteSink& sink) {
    lseek(objects.get(), 0, SEEK_SET);
    return repository
        .Run({"pack-objects", "--stdout", "--quiet", "--delta-base-offset"}, objects.get(), sink)
        .status();
  });
}

absl::Status UploadSource(const Client& client, const std::string& project_id,
                          const UserRepository& repository, const v1::ImportSource& source) {
  ABSL_RETURN_IF_ERROR(UploadCommit(client, project_id, repository, source.merge_base()));
  return UploadCommit(client, project_id, repository, source.head());
}

absl::Status DownloadChange(const Client& client, const std::string& project_id,
                            const UserRepository& repository, const v1::Change& change) {
  v1::DownloadPackRequest request;
  request.set_project_id(project_id);
  request.set_commit(change.commit());
  request.add_held_commits(change.parent());
  request.set_whole_history(true);
  return client.DownloadPack(request, [&](const ByteSource& source) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const Fd pack, Spool(source));
    const bool small = lseek(pack.get(), 0, SEEK_CUR) < kUnpackBytes;
    lseek(pack.get(), 0, SEEK_SET);
    return repository
        .Run(small ? Commits{"unpack-objects", "-q"} : Commits{"index-pack", "--stdin"}, pack.get())
        .status();
  });
}

}  // namespace snodo
