#include "common/git/pack.h"

#include <git2/sys/odb_backend.h>

#include <ranges>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/git/diff.h"

namespace snodo {
namespace {

// Smaller packs are unpacked, because every open pack slows every lookup.
constexpr unsigned kUnpackLimit = 1000;

absl::StatusOr<std::string> TreeOf(const Repository& repository, std::string_view commit) {
  if (commit.empty()) return std::string(kEmptyTree);
  ABSL_ASSIGN_OR_RETURN(CommitInfo info, repository.ReadCommit(commit));
  return std::move(info.tree);
}

// Visits each blob and tree of `after` that is not at the same path in `before`.
absl::Status ForEachNewObject(
    const Repository& repository, std::string_view before, std::string_view after,
    const std::function<absl::Status(const std::string& id, const std::string& path)>& visit) {
  const auto on_delta = [&](const Delta& delta) {
    const bool is_new =
        delta.after.exists() && !delta.after.is_submodule() && delta.after.id != delta.before.id;
    return is_new ? visit(delta.after.id, delta.path) : absl::OkStatus();
  };
  return DiffTrees(repository, before, after, on_delta, on_delta);
}

absl::Status Unpack(const Path& index, Repository& repository) {
  GitHandle<git_odb> pack;
  ABSL_RETURN_IF_ERROR(GitStatus(git_odb_new(Out(pack))));
  git_odb_backend* backend = nullptr;
  ABSL_RETURN_IF_ERROR(GitStatus(git_odb_backend_one_pack(&backend, index.c_str())));
  ABSL_RETURN_IF_ERROR(GitStatus(git_odb_add_backend(pack.get(), backend, 1)));
  std::vector<git_oid> ids;
  const auto collect = [](const git_oid* id, void* list) {
    static_cast<std::vector<git_oid>*>(list)->push_back(*id);
    return 0;
  };
  ABSL_RETURN_IF_ERROR(GitStatus(git_odb_foreach(pack.get(), collect, &ids)));

  const auto write = [&](git_odb_object* object) {
    git_oid id;
    return GitStatus(git_odb_write(&id, repository.objects(), git_odb_object_data(object),
                                   git_odb_object_size(object), git_odb_object_type(object)));
  };
  std::vector<GitHandle<git_odb_object>> commits;
  for (const git_oid& id : ids) {
    GitHandle<git_odb_object> object;
    ABSL_RETURN_IF_ERROR(GitStatus(git_odb_read(Out(object), pack.get(), &id)));
    if (git_odb_object_type(object.get()) == GIT_OBJECT_COMMIT) {
      commits.push_back(std::move(object));
    } else {
      ABSL_RETURN_IF_ERROR(write(object.get()));
    }
  }
  for (const GitHandle<git_odb_object>& commit : commits) ABSL_RETURN_IF_ERROR(write(commit.get()));
  return absl::OkStatus();
}

}  // namespace

absl::Status WritePack(const Repository& repository, std::string_view commit,
                       const std::vector<std::string>& held, const ByteSink& sink, size_t depth) {
  std::vector<CommitInfo> missing;
  std::string basis;
  for (std::string id(commit); missing.size() < depth;) {
    ABSL_ASSIGN_OR_RETURN(missing.emplace_back(), repository.ReadCommit(id));
    if (missing.back().parents.empty()) break;
    id = missing.back().parents[0];
    if (!repository.Has(id)) break;
    if (std::ranges::contains(held, id)) {
      basis = id;
      break;
    }
  }
  for (const std::string& id : held) {
    if (basis.empty() && repository.Has(id)) basis = id;
  }

  GitHandle<git_packbuilder> builder;
  ABSL_RETURN_IF_ERROR(GitStatus(git_packbuilder_new(Out(builder), repository.get())));
  const auto insert = [&](const std::string& id, const std::string& path) {
    const git_oid oid = ToOid(id);
    return GitStatus(git_packbuilder_insert(builder.get(), &oid, path.c_str()));
  };
  ABSL_ASSIGN_OR_RETURN(std::string previous, TreeOf(repository, basis));
  for (const CommitInfo& info : missing | std::views::reverse) {
    ABSL_RETURN_IF_ERROR(insert(info.id, ""));
    ABSL_RETURN_IF_ERROR(ForEachNewObject(repository, previous, info.tree, insert));
    previous = info.tree;
  }

  struct Output {
    const ByteSink& sink;
    absl::Status status;
  } output{sink};
  const auto emit = [](void* bytes, size_t size, void* context) {
    Output& out = *static_cast<Output*>(context);
    out.status = out.sink({static_cast<const char*>(bytes), size});
    return out.status.ok() ? 0 : -1;
  };
  const int code = git_packbuilder_foreach(builder.get(), emit, &output);
  return output.status.ok() ? GitStatus(code) : output.status;
}

absl::Status ImportPack(Repository& repository, const ByteSource& pack) {
  ABSL_ASSIGN_OR_RETURN(const TempFolder incoming, TempFolder::Create(repository.path()));
  GitHandle<git_indexer> indexer;
  ABSL_RETURN_IF_ERROR(
      GitStatus(git_indexer_new(Out(indexer), incoming.path().c_str(), 0, nullptr, nullptr)));
  git_indexer_progress progress{};
  ABSL_RETURN_IF_ERROR(pack([&](std::string_view bytes) {
    if (bytes.empty()) return absl::OkStatus();
    return GitStatus(git_indexer_append(indexer.get(), bytes.data(), bytes.size(), &progress));
  }));
  ABSL_RETURN_IF_ERROR(GitStatus(git_indexer_commit(indexer.get(), &progress)));

  const std::string name = absl::StrCat("pack-", git_indexer_name(indexer.get()));
  if (progress.total_objects < kUnpackLimit)
    return Unpack(incoming.path() / (name + ".idx"), repository);
  // Readers find a pack by its index, so that moves last.
  for (const std::string& file : {name + ".pack", name + ".idx"}) {
    const Path target = repository.path() / "objects/pack" / file;
    if (rename((incoming.path() / file).c_str(), target.c_str()) != 0)
      return FileError("store", target);
  }
  return GitStatus(git_odb_refresh(repository.objects()));
}

absl::Status VerifyComplete(const Repository& repository, std::string_view commit,
                            std::string_view basis) {
  ABSL_ASSIGN_OR_RETURN(const std::string before, TreeOf(repository, basis));
  ABSL_ASSIGN_OR_RETURN(const CommitInfo after, repository.ReadCommit(commit));
  return ForEachNewObject(
      repository, before, after.tree, [&](const std::string& id, const std::string& path) {
        return repository.Has(id) ? absl::OkStatus()
                                  : InvalidArgument("the pack lacks ", PrintablePath(path));
      });
}

}  // namespace snodo
