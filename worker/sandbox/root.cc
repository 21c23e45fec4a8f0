#include "worker/sandbox/root.h"

#include <map>
#include <ranges>

#include "common/base/limits.h"
#include "worker/sandbox/environment.h"

namespace snodo {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr int64_t kTmpfsMegabytes = 4096;

void Add(Words& arguments, std::initializer_list<std::string> words) {
  arguments.insert(arguments.end(), words);
}

// The real /etc holds credentials, so only what programs need to start is taken from it.
absl::Status BuildEtc(const Path& etc, Words& arguments, std::vector<Path>& mounted) {
  ABSL_RETURN_IF_ERROR(RemoveTree(etc));
  ABSL_RETURN_IF_ERROR(MakeFolders(etc));
  const std::map<std::string, std::string> files = {
      {"passwd", absl::StrCat("snodo:x:1000:1000::", kSandboxHome,
                              ":/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")},
      {"group", "snodo:x:1000:\nnogroup:x:65534:\n"},
      {"hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"},
      {"nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"}};
  for (const auto& [name, text] : files) ABSL_RETURN_IF_ERROR(WriteFile(etc / name, text));
  for (const char* name : {"debian_version", "localtime", "mime.types", "os-release", "protocols",
                           "services", "ssl/openssl.cnf"}) {
    const absl::StatusOr<std::string> text = ReadFile(Path("/etc") / name, limits::kMiB);
    if (!text.ok()) continue;
    ABSL_RETURN_IF_ERROR(MakeFolders((etc / name).parent_path()));
    ABSL_RETURN_IF_ERROR(WriteFile(etc / name, *text));
  }
  Add(arguments, {"--ro-bind", etc, "/etc"});

  // These are mounted rather than copied, because installing a package changes them.
  std::vector<std::string> live = {
      "alternatives", "ld.so.cache",   "ssl/certs",       "ca-certificates/extracted",
      "pki/ca-trust", "pki/tls/certs", "crypto-policies", "maven/m2.conf",
      "maven/logging"};
  for (const std::string& name : ListFolder("/etc").value_or(std::vector<std::string>())) {
    if (name.starts_with("java") && IsFolder("/etc/" + name)) live.push_back(name);
  }
  for (const std::string& name : live) {
    const Path real = Path("/etc") / name;
    if (!Exists(real)) continue;
    ABSL_RETURN_IF_ERROR(MakeFolders(IsFolder(real) ? etc / name : (etc / name).parent_path()));
    if (!IsFolder(real)) ABSL_RETURN_IF_ERROR(WriteFile(etc / name, ""));
    Add(arguments, {"--ro-bind-try", real, real});
    mounted.push_back(real);
  }
  return absl::OkStatus();
}

void AddMount(const Mount& mount, Words& arguments) {
  if (mount.layers.empty()) return Add(arguments, {"--bind", mount.writable, mount.target});
  if (mount.writable.empty()) return Add(arguments, {"--ro-bind", mount.layers[0], mount.target});
  for (const Path& layer : mount.layers | std::views::reverse)
    Add(arguments, {"--overlay-src", layer});
  Add(arguments, {"--overlay", mount.writable, mount.work, mount.target});
}

}  // namespace

absl::StatusOr<SandboxRoot> SandboxRoot::Create(const Path& folder,
                                                std::vector<Path> private_paths) {
  SandboxRoot root;
  root.private_paths_ = std::move(private_paths);
  Words& arguments = root.system_arguments_;
  // The command is process 1, so when it has ended the kernel has killed all the others.
  Add(arguments,
      {"--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--hostname", "sandbox",
       "--cap-drop", "ALL", "--as-pid-1", "--die-with-parent", "--new-session"});
  for (const Path path : {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"}) {
    std::error_code error;
    if (fs::is_symlink(path, error)) {
      Add(arguments, {"--symlink", fs::read_symlink(path, error), path});
    } else if (IsFolder(path)) {
      Add(arguments, {"--ro-bind", path, path});
      root.system_folders_.push_back(path);
    }
  }
  ABSL_RETURN_IF_ERROR(BuildEtc(folder / "etc", arguments, root.system_folders_));
  const std::string size = absl::StrCat(kTmpfsMegabytes * static_cast<int64_t>(limits::kMiB));
  Add(arguments,
      {"--proc", "/proc", "--dev", "/dev", "--size", size, "--tmpfs", "/dev/shm", "--remount-ro",
       "/dev", "--size", size, "--tmpfs", "/tmp", "--size", size, "--tmpfs", "/var/tmp"});
  return root;
}

// A read-only mount would not stop a connection to a socket under it, so private folders that a
// mount would show are covered with an empty one, and private files likewise.
void SandboxRoot::AddToolchains(const v1::SandboxSettings& settings, Words& arguments) const {
  enum class Kind { kShown, kHiddenFolder, kHiddenFile };
  std::map<Path, Kind> paths;
  for (const std::string& mount : settings.mounts()) {
    if (!IsWithin(mount, kSandboxRoot)) paths[mount] = Kind::kShown;
  }
  std::vector<Path> shown = system_folders_;
  for (const auto& [path, kind] : paths) shown.push_back(path);
  std::vector<Path> hidden = private_paths_;
  hidden.insert(hidden.end(), settings.private_paths().begin(), settings.private_paths().end());
  for (const Path& folder : shown) {
    std::error_code error;
    const Path real = fs::canonical(folder, error);
    for (const Path& path : hidden) {
      if (error || !IsWithin(path, real) || !Exists(path)) continue;
      paths[path == real ? folder : folder / path.lexically_relative(real)] =
          IsFolder(path) ? Kind::kHiddenFolder : Kind::kHiddenFile;
    }
  }
  // Parents sort first, so what is nested wins.
  for (const auto& [path, kind] : paths) {
    if (kind == Kind::kShown) Add(arguments, {"--ro-bind-try", path, path});
    if (kind == Kind::kHiddenFolder) Add(arguments, {"--size", "65536", "--tmpfs", path});
    if (kind == Kind::kHiddenFile) Add(arguments, {"--ro-bind", "/dev/null", path});
  }
  for (const Path folder : settings.checkout_folders()) {
    const auto inside = paths.lower_bound(folder);
    const bool taken = IsWithin(folder, kSandboxRoot) ||
                       (inside != paths.end() && IsWithin(inside->first, folder));
    if (!taken) Add(arguments, {"--symlink", kSandboxWorkspace / folder.filename(), folder});
  }
}

Words SandboxRoot::Arguments(const SandboxCommand& command) const {
  std::vector<std::string> arguments = system_arguments_;
  AddToolchains(command.settings, arguments);
  for (const Mount& mount : command.mounts) AddMount(mount, arguments);
  Add(arguments, {"--remount-ro", "/", "--chdir", command.directory});
  for (const auto& [name, value] : CommandEnvironment(command, command.proxy != nullptr))
    Add(arguments, {"--setenv", name, value});
  return arguments;
}

}  // namespace snodo
