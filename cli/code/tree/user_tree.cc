#include "cli/code/tree/user_tree.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <sys/stat.h>

#include <array>
#include <ranges>

#include "cli/checkout/git_command.h"
#include "cli/code/settings/settings.h"
#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/protocol/paths.h"
#include "worker/agent/tool.h"
#include "worker/workspace/layers.h"

namespace snodo::code {
namespace {

namespace fs = std::filesystem;

Path StorePath(const Place& place) { return place.store() / "snapshots.git"; }

// Whether the call is known to start no driver, which saves looking for them.
bool StartsNoDriver(const std::vector<std::string>& arguments) {
  constexpr auto kCommands = std::to_array<std::string_view>(
      {"check-attr", "commit-tree", "config", "ls-files", "rev-parse", "update-ref", "version"});
  return std::ranges::contains(kCommands, arguments[arguments[0] == "-C" ? 2 : 0]);
}

// The first `.snodo` on the way to `path`; empty if there is none.
Path RulesAbove(const Path& path) {
  Path above;
  for (const Path& name : path) {
    above /= name;
    if (name == ".snodo") return above;
  }
  return {};
}

Path Real(const Path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(path, ignored);
}

}  // namespace

std::vector<std::string_view> SplitAtNuls(std::string_view text) {
  return absl::StrSplit(text, absl::ByChar('\0'), absl::SkipEmpty());
}

std::string JoinWithNuls(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) text.append(part).push_back('\0');
  return text;
}

absl::StatusOr<Repository> UserTree::OpenStore() const {
  ABSL_RETURN_IF_ERROR(MakeSnoFolder(place_.store()));
  return Repository::Open(StorePath(place_));
}

absl::StatusOr<std::string> UserTree::Git(std::vector<std::string> arguments,
                                          std::string_view input) const {
  GitDrivers drivers;
  if (!StartsNoDriver(arguments)) {
    ABSL_ASSIGN_OR_RETURN(drivers, ReadDrivers());
  }
  if (!place_.in_git) {
    if (!Exists(StorePath(place_))) ABSL_RETURN_IF_ERROR(OpenStore().status());
    arguments.insert(arguments.begin(),
                     {"--git-dir", StorePath(place_), "--work-tree", place_.root});
  }
  arguments.insert(arguments.begin(), {"--no-optional-locks", "--literal-pathspecs"});
  ABSL_ASSIGN_OR_RETURN(const Fd file, MemoryFile(input));
  ProcessSpec spec = GitCommand(place_.root, std::move(arguments));
  drivers.SwitchOff(*spec.environment);
  return RunGit(std::move(spec), file.get());
}

absl::StatusOr<GitDrivers> UserTree::ReadDrivers() const {
  ABSL_ASSIGN_OR_RETURN(const std::string configuration, Git({"config", "--list", "-z"}));
  return GitDrivers::Parse(configuration);
}

absl::StatusOr<std::vector<std::string>> UserTree::Filtered(
    const std::vector<std::string>* paths) const {
  ABSL_ASSIGN_OR_RETURN(const GitDrivers drivers, ReadDrivers());
  std::vector<std::string> filtered;
  if (drivers.filters.empty()) return filtered;
  ABSL_ASSIGN_OR_RETURN(const std::string names,
                        paths == nullptr ? Git({"ls-files", "-z"})
                                         : absl::StatusOr<std::string>(JoinWithNuls(*paths)));
  ABSL_ASSIGN_OR_RETURN(const std::string answer,
                        Git({"check-attr", "-z", "--stdin", "filter"}, names));
  // A path, the attribute and its value, which may be empty.
  const std::vector<std::string> fields = absl::StrSplit(answer, absl::ByChar('\0'));
  for (size_t i = 0; i + 2 < fields.size(); i += 3) {
    if (drivers.filters.contains(fields[i + 2])) filtered.push_back(fields[i]);
  }
  return filtered;
}

absl::StatusOr<std::vector<UserTree::Status>> UserTree::ReadStatus(bool untracked) const {
  ABSL_ASSIGN_OR_RETURN(const std::string text,
                        Git({"status", "--porcelain", "-z",
                             untracked ? "--untracked-files=all" : "--untracked-files=no",
                             untracked ? "--ignored=matching" : "--ignored=no", "--no-renames",
                             "--ignore-submodules=all"}));
  std::vector<Status> entries;
  for (const std::string_view line : SplitAtNuls(text))
    entries.push_back({line[0], line[1], std::string(line.substr(3))});
  return entries;
}

absl::StatusOr<std::string> UserTree::Resolve(const std::string& path) const {
  std::error_code error;
  const Path real = fs::weakly_canonical(place_.root / path, error);
  if (error) return FailedPrecondition(PrintablePath(path), ": ", error.message());
  if (!IsWithin(real, place_.root))
    return absl::PermissionDeniedError(PrintablePath(path) +
                                       " is a link that leads out of the project");
  return RepositoryPath(real.lexically_relative(place_.root).native());
}

absl::StatusOr<std::string> UserTree::Read(const std::string& path, size_t most) const {
  ABSL_ASSIGN_OR_RETURN(const std::string real, Resolve(path));
  return Layers({place_.root}).Read(real, most);
}

absl::Status UserTree::Walk(const std::string& path, const FileVisitor& visit) const {
  ABSL_ASSIGN_OR_RETURN(const std::string real, Resolve(path));
  if (!Exists(place_.root / real)) return NotFound(PrintablePath(path), " does not exist");
  if (!IsFolder(place_.root / real)) {
    visit(real, [&](size_t most) { return Read(real, most); });
    return absl::OkStatus();
  }
  std::string top;
  for (const std::string& submodule : layout().submodules) {
    if (IsWithin(real, submodule)) top = submodule;
  }
  return WalkRepository(top, real, visit).status();
}

// Returns whether to go on. Git is run in no repository but those that no command can alter.
absl::StatusOr<bool> UserTree::WalkRepository(const std::string& top, const std::string& path,
                                              const FileVisitor& visit) const {
  const std::string inner = "." + (top.empty() ? "/" + path : path.substr(top.size()));
  ABSL_ASSIGN_OR_RETURN(const std::string names,
                        Git({"-C", top, "ls-files", "-z", "--cached", "--others",
                             "--exclude-standard", "--deduplicate", "--", inner}));
  const Layers files({place_.root});
  for (const std::string_view name : SplitAtNuls(names)) {
    const std::string file = JoinPath(top, name);
    bool go_on = true;
    if (std::ranges::contains(layout().submodules, file)) {
      ABSL_ASSIGN_OR_RETURN(go_on, WalkRepository(file, file, visit));
    } else if (struct stat seen{}; lstat((place_.root / file).c_str(), &seen) == 0) {
      go_on = visit(file, [&](size_t most) { return files.Read(file, most); });
    }
    if (!go_on) return false;
  }
  return true;
}

const UserTree::Layout& UserTree::layout() const {
  absl::call_once(once_, [&] { layout_ = ReadLayout(); });
  return layout_;
}

UserTree::Layout UserTree::ReadLayout() const {
  Layout layout;
  if (!place_.in_git) return layout;
  const Path& root = place_.root;
  const std::string common = Git({"rev-parse", "--git-common-dir"}).value_or(".git");
  layout.guarded = {root / ".git", Real(root / common)};
  const auto guard_if_inside = [&](std::string_view path) {
    const Path real = Real(root / path);
    if (IsWithin(real, root) && real != root) layout.guarded.push_back(real);
  };
  // Hooks are often links to files of the project.
  const Path hooks = root / common / "hooks";
  for (const std::string& name : ListFolder(hooks).value_or(std::vector<std::string>()))
    guard_if_inside((hooks / name).native());
  const std::string settings = Git({"config", "--list", "--show-origin", "-z"}).value_or("");
  for (std::string_view part : SplitAtNuls(settings)) {
    if (absl::ConsumePrefix(&part, "file:")) guard_if_inside(part);
    if (!absl::ConsumePrefix(&part, "core.hookspath\n") || part.starts_with('~')) continue;
    const Path named = Real(root / part);
    if (IsWithin(named, root) && named != root) layout.hooks.push_back(named);
  }
  const std::string index = Git({"ls-files", "--stage", "-z"}).value_or("");
  for (const std::string_view line : SplitAtNuls(index)) {
    const std::string path(line.substr(line.find('\t') + 1));
    if (IsGovernancePath(path)) guard_if_inside(RulesAbove(path).native());
    if (!line.starts_with("160000 ")) continue;
    const bool checked_out = Exists(root / path / ".git");
    if (checked_out) layout.submodules.push_back(path);
    guard_if_inside(checked_out ? path + "/.git" : path);
  }
  return layout;
}

absl::StatusOr<UserTree::Rules> UserTree::FindRules() const {
  ABSL_ASSIGN_OR_RETURN(const std::string tracked, Git({"ls-files", "-z"}));
  ABSL_ASSIGN_OR_RETURN(const std::vector<Status> statuses, ReadStatus());
  std::set<std::string_view> folders = {""};
  const auto add_above = [&](std::string_view path) {
    for (size_t slash = path.rfind('/'); slash != std::string_view::npos; slash = path.rfind('/')) {
      path = path.substr(0, slash);
      if (!folders.insert(path).second) break;
    }
  };
  const std::string here = place_.subdirectory + "/";
  add_above(here);
  for (const std::string_view path : SplitAtNuls(tracked)) add_above(path);
  for (const Status& status : statuses) add_above(status.path);
  Rules rules;
  for (const std::string_view folder : folders) {
    const Path path = place_.root / folder / ".snodo";
    std::error_code ignored;
    // A command may have put a link to anywhere in a tracked folder's place.
    if (fs::exists(fs::symlink_status(path, ignored)) &&
        Real(path.parent_path()) == path.parent_path())
      rules[path] = fs::read_symlink(path, ignored);
  }
  return rules;
}

std::vector<std::string> UserTree::SetAsideNewRules(const Rules& known) const {
  const absl::StatusOr<Rules> now = FindRules();
  if (!now.ok())
    return {
        absl::StrCat("cannot tell whether the command made a .snodo: ", now.status().message())};
  std::vector<std::string> reports;
  // The innermost first, so that no rename moves another.
  for (const auto& [path, target] : *now | std::views::reverse) {
    const auto old = known.find(path);
    if (old != known.end() && old->second == target) continue;
    const std::string name = "snodo-set-aside-" + RandomHex(8);
    std::error_code error;
    fs::permissions(path.parent_path(), fs::perms::owner_write, fs::perm_options::add, error);
    fs::rename(path, path.parent_path() / name, error);
    reports.push_back(absl::StrCat(
        "a command has made ", PrintablePath(path.lexically_relative(place_.root).native()),
        ", which only you may do; ",
        error ? "remove it before you run snodo there" : "it is now named " + name));
  }
  return reports;
}

std::vector<Path> UserTree::Guarded(const Rules& found) const {
  std::set<Path> all(layout().guarded.begin(), layout().guarded.end());
  for (const auto& [path, target] : found) {
    if (const Path rules = Real(path); IsWithin(rules, place_.root)) all.insert(rules);
  }
  for (Path above = place_.folder(); IsWithin(above, place_.root); above = above.parent_path()) {
    if (const Path rules = Real(above / ".snodo"); IsWithin(rules, place_.root)) all.insert(rules);
  }
  std::erase_if(all, [](const Path& path) { return !Exists(path); });
  all.insert(layout().hooks.begin(), layout().hooks.end());
  std::vector<Path> outermost;
  for (const Path& path : all) {
    if (outermost.empty() || !IsWithin(path, outermost.back())) outermost.push_back(path);
  }
  return outermost;
}

absl::StatusOr<std::string> UserTree::Writable(const std::string& path) const {
  ABSL_ASSIGN_OR_RETURN(std::string real, Resolve(path));
  const Path full = place_.root / real;
  if (IsGovernancePath(real) ||
      std::ranges::any_of(Guarded(), [&](const Path& guarded) { return IsWithin(full, guarded); }))
    return absl::PermissionDeniedError(PrintablePath(path) +
                                       " is protected; only the user may change it");
  struct stat file{};
  if (lstat(full.c_str(), &file) != 0) {
    // A link to nothing is not resolved, and must not be written through.
    absl::Status way = Layers({place_.root}).Read(real, 0).status();
    if (!absl::IsNotFound(way)) return way;
  } else if (!S_ISREG(file.st_mode) || (file.st_mode & 0222) == 0) {
    return FailedPrecondition(PrintablePath(path), " is read-only, or is not a plain file");
  }
  return real;
}

absl::Status UserTree::Write(const std::string& path, std::string_view contents) const {
  const Path full = place_.root / path;
  struct stat old{};
  const bool existed = lstat(full.c_str(), &old) == 0;
  ABSL_RETURN_IF_ERROR(MakeFolders(full.parent_path(), 0777));
  ABSL_RETURN_IF_ERROR(ReplaceFile(full, contents, existed ? old.st_mode & 0777 : 0666));
  return !existed || chmod(full.c_str(), old.st_mode & 0777) == 0 ? absl::OkStatus()
                                                                  : FileError("write", path);
}

}  // namespace snodo::code
