#include "cli/code/tree/worktree.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <array>

#include "cli/checkout/repository.h"
#include "cli/code/settings/settings.h"
#include "common/base/digest.h"
#include "common/base/text.h"

namespace snodo::code {
namespace {

constexpr size_t kTitleBytes = 72;
constexpr size_t kSlugBytes = 32;

std::string Slug(const WorkName& name) {
  static const RE2 kWord("([a-z0-9]+)");
  const std::string lower = absl::AsciiStrToLower(name.title);
  std::string_view rest = lower;
  std::string slug;
  for (std::string word; RE2::FindAndConsume(&rest, kWord, &word);) {
    if (slug.empty() && word == name.type) continue;
    if (slug.size() + word.size() >= kSlugBytes) break;
    absl::StrAppend(&slug, slug.empty() ? "" : "-", word);
  }
  return slug.empty() ? "work" : slug;
}

// The last characters of a ULID, which are its random ones.
std::string ShortUlid() {
  constexpr std::string_view kCrockford = "0123456789abcdefghjkmnpqrstvwxyz";
  std::string id = RandomBytes(8);
  for (char& byte : id) byte = kCrockford[static_cast<unsigned char>(byte) % kCrockford.size()];
  return id;
}

}  // namespace

WorkName WorkName::Guess(std::string_view prompt) {
  // The first telling word of the first clause decides.
  static const RE2 kTelling(
      R"((?i)\b(?:(fix\w*|bugs?|crash\w*|broken|repair|mend|regression|fail\w*)|)"
      R"((refactor\w*|rename|simplify|extract|restructure|clean ?up)|)"
      R"((docs?|document\w*|readme|changelog|docstrings?)|(tests?|coverage)|)"
      R"((chore|bump|upgrade|dependenc\w+|lint|ci)|that|which|and|with)\b)");
  constexpr std::array<const char*, 5> kTypes = {"fix", "refactor", "docs", "test", "chore"};
  WorkName name{"feat", FirstLine(prompt, kTitleBytes)};
  std::array<std::string, kTypes.size()> found;
  RE2::PartialMatch(name.title, kTelling, found.data(), &found[1], &found[2], &found[3], &found[4]);
  for (size_t i = 0; i < found.size(); ++i) {
    if (!found[i].empty()) name.type = kTypes[i];
  }
  return name;
}

std::optional<WorkName> WorkName::Parse(std::string_view reply) {
  static const RE2 kForm(R"((?i)\W*(fix|feat|refactor|docs|test|chore): *([^`]+)`?)");
  WorkName name;
  if (!RE2::FullMatch(FirstLine(reply, kTitleBytes), kForm, &name.type, &name.title))
    return std::nullopt;
  absl::AsciiStrToLower(&name.type);
  return name;
}

absl::StatusOr<Place> MakeWorktree(const Place& from, const WorkName& name) {
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head head, UserRepository(from.root).ReadHead());
  const std::string folder = absl::StrCat(name.type, "-", Slug(name), "-", ShortUlid());
  Place place = from;
  place.root = SnoHome() / "worktrees" / folder;
  place.branch = "sno/" + folder;
  place.base_branch = head.checkout.branch();
  ABSL_RETURN_IF_ERROR(MakeSnoFolder(place.root.parent_path()));
  ABSL_RETURN_IF_ERROR(
      UserTree(from)
          .Git({"worktree", "add", "--quiet", "-b", place.branch, place.root, head.commit})
          .status());
  ABSL_RETURN_IF_ERROR(MakeFolders(place.folder()));
  return place;
}

absl::Status RemoveWorktree(const Place& worktree) {
  const UserRepository repository(worktree.origin);
  ABSL_RETURN_IF_ERROR(repository.Run({"worktree", "remove", "--force", worktree.root}).status());
  return repository.Run({"branch", "--quiet", "-D", worktree.branch}).status();
}

absl::StatusOr<std::vector<std::string>> UncommittedPaths(const UserTree& tree) {
  std::vector<std::string> paths;
  if (!tree.place().in_git) return paths;
  ABSL_ASSIGN_OR_RETURN(const std::vector<UserTree::Status> statuses,
                        tree.ReadStatus(/*untracked=*/false));
  for (const UserTree::Status& status : statuses) paths.push_back(status.path);
  return paths;
}

// Not `git add` and `git commit`, which would enter a repository that a command had left in the
// tree.
absl::StatusOr<std::string> CommitStaged(const UserTree& tree,
                                         const std::vector<std::string>* paths,
                                         const std::string& message) {
  ABSL_RETURN_IF_ERROR(UserRepository(tree.place().root).ReadAuthor().status());
  ABSL_ASSIGN_OR_RETURN(const std::vector<UserTree::Status> statuses, tree.ReadStatus());
  const std::set<std::string> wanted =
      paths == nullptr ? std::set<std::string>() : std::set(paths->begin(), paths->end());
  std::vector<std::string> staging;
  for (const auto& [staged, unstaged, path] : statuses) {
    if (unstaged != ' ' && unstaged != '!' && !path.ends_with('/') &&
        (paths == nullptr || wanted.contains(path)))
      staging.push_back(path);
  }
  // Unfiltered, a file that is meant to be stripped or encrypted would be stored as it is.
  ABSL_ASSIGN_OR_RETURN(std::vector<std::string> filtered, tree.Filtered(&staging));
  std::erase_if(filtered,
                [&](const std::string& path) { return !Exists(tree.place().root / path); });
  if (!filtered.empty())
    return FailedPrecondition(ListPaths(filtered),
                              " must go through a git filter, which is not run for the agent; "
                              "review the change, and `git add` that by hand");
  ABSL_RETURN_IF_ERROR(tree.Git({"update-index", "--add", "--remove", "--replace", "-z", "--stdin"},
                                JoinWithNuls(staging))
                           .status());
  ABSL_ASSIGN_OR_RETURN(const std::string staged, tree.Git({"write-tree"}));
  ABSL_ASSIGN_OR_RETURN(const std::string committed, tree.Git({"rev-parse", "HEAD^{tree}"}));
  if (staged == committed) return tree.Git({"rev-parse", "HEAD"});
  return tree.Git({"commit-tree", staged, "-p", "HEAD"}, message + "\n");
}

absl::Status SaveWorktree(const UserTree& tree, const std::string& message) {
  const auto save = [&]() -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const std::string commit, CommitStaged(tree, nullptr, message));
    ABSL_RETURN_IF_ERROR(tree.Git({"update-ref", "-m", "snodo code", "HEAD", commit}).status());
    ABSL_ASSIGN_OR_RETURN(const std::vector<UserTree::Status> statuses, tree.ReadStatus());
    std::vector<std::string> left;
    for (const UserTree::Status& status : statuses) {
      if (status.unstaged != '!') left.push_back(status.path);
    }
    if (left.empty()) return absl::OkStatus();
    return FailedPrecondition(
        ListPaths(left),
        " was left out; a folder can be committed only without a `.git` of its own");
  };
  return Annotate(save(), absl::StrCat("the work is in ", tree.place().root.native(),
                                       ", and not all of it is committed"));
}

}  // namespace snodo::code
