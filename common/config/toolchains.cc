#include "common/config/toolchains.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <unistd.h>

#include <array>
#include <map>
#include <set>

#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace snodo {
namespace {

namespace fs = std::filesystem;

// A program that keeps toolchains under one folder, and puts shims for them on PATH.
struct Manager {
  std::string_view root_variable;
  // Under the home folder.
  std::string_view default_root;
  // What to show of that folder. The rest may hold credentials.
  std::string_view parts;
  std::string_view variables = "";
  // Counts when this is on PATH, rather than its own folder.
  std::string_view companion = "";
};

constexpr auto kManagers = std::to_array<Manager>({
    {"PYENV_ROOT", ".pyenv", "bin libexec plugins pyenv.d shims version versions", "PYENV_VERSION"},
    {"RBENV_ROOT", ".rbenv", "bin libexec plugins rbenv.d shims version versions", "RBENV_VERSION"},
    {"NODENV_ROOT", ".nodenv", "bin libexec plugins nodenv.d shims version versions",
     "NODENV_VERSION"},
    {"ASDF_DATA_DIR", ".asdf", "bin installs lib plugins shims"},
    {"MISE_DATA_DIR", ".local/share/mise", "installs plugins shims"},
    {"VOLTA_HOME", ".volta", "bin tools"},
    {"SDKMAN_DIR", ".sdkman", "candidates"},
    {"RUSTUP_HOME", ".rustup", "settings.toml toolchains", "RUSTUP_TOOLCHAIN", "bin/rustup"},
});

// What to show of the prefix above a `bin` folder, as nvm, virtualenv, Go and a JDK lay it out.
constexpr std::string_view kPrefixParts =
    "include lib lib64 libexec pyvenv.cfg release pkg/tool pkg/include VERSION go.env";
// Shown only for prefixes that exist for one toolchain; those of `~/.local` are the user's data.
constexpr std::string_view kDedicatedParts = "share src";

constexpr std::string_view kVariables = "LANG LC_ALL TZ JAVA_HOME GOROOT GOTOOLCHAIN";
constexpr std::string_view kCertificateVariables =
    "SSL_CERT_FILE NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE PIP_CERT";
constexpr std::string_view kRegistryVariables =
    "npm_config_registry NPM_CONFIG_REGISTRY PIP_INDEX_URL UV_DEFAULT_INDEX GOPROXY";

auto Words(std::string_view words) { return absl::StrSplit(words, ' ', absl::SkipEmpty()); }

Path Resolved(const Path& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

class Describer {
 public:
  explicit Describer(const std::vector<Path>& private_paths) : private_paths_(private_paths) {}

  v1::SandboxSettings Describe(const Config& config) {
    const std::string path = ToolchainPath();
    const std::vector<std::string> own = absl::StrSplit(GetEnv("PATH"), ':');
    std::vector<std::string> kept;
    for (const std::string_view entry : absl::StrSplit(path, ':')) {
      const Path folder = (Path(entry) / "x").lexically_normal().parent_path();
      const bool dropped = !std::ranges::contains(own, entry);
      confined_ = dropped && !IsOutsideBin(Resolved(folder));
      if (folder.is_absolute() && !std::ranges::contains(kept, folder.native()) &&
          AddPathEntry(folder))
        kept.push_back(folder);
    }
    confined_ = false;
    for (const char* folder : {"/usr/bin", "/bin"}) {
      if (!std::ranges::contains(kept, folder)) kept.emplace_back(folder);
    }
    variables_["PATH"] = absl::StrJoin(kept, ":");
    for (const std::string_view name : Words(kVariables)) Pass(name);
    for (const std::string_view name : Words(kCertificateVariables)) {
      if (Mount(GetEnv(std::string(name)))) Pass(name);
    }
    AddRegistries();
    for (const std::string& name : config.List("sandbox.pass_env")) Pass(name);
    for (const std::string& extra : config.List("sandbox.mounts")) {
      Mount(extra.starts_with("~/") ? home_ / extra.substr(2) : Path(extra));
    }

    v1::SandboxSettings settings;
    Path last;
    for (const Path& mount : mounts_) {
      if (last.empty() || !IsWithin(mount, last)) settings.add_mounts((last = mount).native());
    }
    for (const auto& [name, value] : variables_)
      settings.add_environment(absl::StrCat(name, "=", value));
    for (const Path& hidden : private_paths_) settings.add_private_paths(hidden.native());
    for (const std::string& host : config.List("sandbox.allowed_hosts"))
      settings.add_allowed_hosts(host);
    settings.set_memory_megabytes(config.Int("sandbox.memory_mb"));
    settings.set_max_processes(config.Int("sandbox.max_processes"));
    return settings;
  }

 private:
  static bool IsSystem(const Path& path) {
    return std::ranges::any_of(std::array{"/usr", "/bin", "/sbin", "/lib", "/lib64"},
                               [&](const char* system) { return IsWithin(path, system); });
  }

  bool IsOutsideBin(const Path& real) const {
    return real.filename() == "bin" && !IsWithin(real, agent_tree_);
  }

  // Returns whether the sandbox will have `path`.
  bool Mount(const Path& path) {
    const Path real = path.is_absolute() ? Resolved(path) : Path();
    if (real.empty()) return false;
    if (IsSystem(path) && IsSystem(real)) return true;
    if (confined_ && !IsWithin(real, agent_tree_)) return false;
    // Folders that hold more than programs.
    for (const Path& shared :
         {Resolved(home_), Resolved(home_ / ".local"), Path("/tmp"), Path("/run"), Path("/var/tmp"),
          Path("/etc"), Path("/dev"), Path("/proc")}) {
      if (IsWithin(shared, real)) return false;
    }
    if (std::ranges::any_of(private_paths_,
                            [&](const Path& hidden) { return IsWithin(real, hidden); }))
      return false;
    mounts_.insert(real);
    if (!IsSystem(path)) mounts_.insert(path);
    return true;
  }

  void MountParts(const Path& root, std::string_view parts) {
    for (const std::string_view part : Words(parts)) Mount(root / part);
  }

  void Pass(std::string_view name) {
    if (std::string value = GetEnv(std::string(name)); !value.empty())
      variables_[std::string(name)] = std::move(value);
  }

  bool AddPathEntry(const Path& folder) {
    // WSL adds Windows folders, which hold the user's files and nothing that runs here.
    if (folder.native().starts_with("/mnt/c/") || !Mount(folder)) return false;
    if (IsSystem(folder)) return true;
    for (const Manager& manager : kManagers) {
      const std::string configured = GetEnv(std::string(manager.root_variable));
      const Path root = configured.empty() ? home_ / manager.default_root : Path(configured);
      const bool used = manager.companion.empty()
                            ? IsWithin(folder, root)
                            : Exists(folder.parent_path() / manager.companion);
      if (!used || !Exists(root)) continue;
      MountParts(root, manager.parts);
      variables_[std::string(manager.root_variable)] = root;
      for (const std::string_view name : Words(manager.variables)) Pass(name);
    }
    AddPrefixOf(Resolved(folder));
    // Where the prefix is a link, programs look for their libraries beside the path that they are
    // run by.
    if (Resolved(folder.parent_path()) == Resolved(folder).parent_path()) AddPrefixOf(folder);
    // Installers such as pipx and uv put links here to programs that live elsewhere.
    if (!Exists(folder.parent_path() / "conda-meta")) {
      std::set<Path> targets;
      std::error_code error;
      for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
           entry.increment(error)) {
        if (entry->is_symlink(error)) targets.insert(Resolved(entry->path()));
      }
      const bool confined = confined_;
      for (const Path& target : targets) {
        // A virtualenv's interpreter is such a link.
        confined_ =
            confined && !(IsOutsideBin(target.parent_path()) && access(target.c_str(), X_OK) == 0);
        if (!IsFolder(target) && Mount(target) && !IsSystem(target))
          AddPrefixOf(target.parent_path());
      }
    }
    return true;
  }

  void AddPrefixOf(const Path& bin) {
    const Path prefix = bin.parent_path();
    if (bin.filename() != "bin" || !prefixes_.insert(prefix).second || !Mount(bin) ||
        Resolved(prefix) == Resolved(home_))
      return;
    // A repository with its own `bin` on PATH is no toolchain, and may hold ignored secrets.
    if (Exists(prefix / ".git") || Exists(prefix / ".snodo")) return;
    if (Exists(bin / "java")) Mount(prefix / "conf");
    if (Exists(prefix / "conda-meta")) {
      // Not `envs` or `etc/conda`, which hold other environments and the variables set for them.
      for (const std::string& name : ListFolder(prefix).value_or(std::vector<std::string>())) {
        if (!name.starts_with('.') &&
            !std::ranges::contains(
                std::array<std::string_view, 4>{"envs", "etc", "pkgs", "conda-meta"}, name)) {
          Mount(prefix / name);
        }
      }
      return;
    }
    MountParts(prefix, kPrefixParts);
    if (Exists(prefix / "include/node") || Exists(prefix / "go.env") || Exists(prefix / "Cellar")) {
      MountParts(prefix, kDedicatedParts);
      MountParts(prefix, "Cellar opt");
    }
    if (prefix == Resolved(home_ / ".local")) AddUserSitePackages(prefix);
  }

  // Packages from `pip install --user`, which Python would look for under the sandbox's HOME.
  void AddUserSitePackages(const Path& prefix) {
    std::vector<std::string> folders;
    for (const std::string& name :
         ListFolder(prefix / "lib").value_or(std::vector<std::string>())) {
      if (name.starts_with("python3")) folders.push_back(prefix / "lib" / name / "site-packages");
    }
    if (folders.size() == 1) variables_["PYTHONPATH"] = folders[0];
  }

  // A mirror's address is passed on, unless it has a password in it.
  void AddRegistries() {
    const auto offer = [&](std::string_view name, std::string_view url) {
      if (!url.empty() && !absl::StrContains(url, '@')) variables_[std::string(name)] = url;
    };
    const std::string npmrc = ReadFile(home_ / ".npmrc", limits::kMiB).value_or("");
    for (const std::string_view line : absl::StrSplit(npmrc, '\n')) {
      const std::pair<std::string_view, std::string_view> setting =
          absl::StrSplit(line, absl::MaxSplits('=', 1));
      if (CleanText(setting.first) == "registry")
        offer("npm_config_registry", CleanText(setting.second));
    }
    for (const std::string_view name : Words(kRegistryVariables)) {
      offer(name == "NPM_CONFIG_REGISTRY" ? "npm_config_registry" : name,
            GetEnv(std::string(name)));
    }
  }

  const std::vector<Path>& private_paths_;
  const Path home_ = GetEnv("HOME");
  const Path agent_tree_ = GetEnv(kAgentTreeVariable);
  // While set, only what really lies in that tree is shown.
  bool confined_ = false;
  std::set<Path> mounts_;
  std::set<Path> prefixes_;
  std::map<std::string, std::string> variables_;
};

}  // namespace

std::string ToolchainPath() {
  const std::string whole = GetEnv(kToolchainPathVariable);
  return whole.empty() ? GetEnv("PATH") : whole;
}

v1::SandboxSettings DescribeSandbox(const Config& config, const std::vector<Path>& private_paths) {
  return Describer(private_paths).Describe(config);
}

}  // namespace snodo
