#include "cli/inspect/modules.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include "cli/inspect/manifests.h"

namespace snodo {
namespace {

// Both are folders. Unlike a protocol's, a package manager's `*` stops at a slash.
bool MemberGlobMatches(const std::string& glob, const std::string& folder) {
  const bool deep = absl::StrContains(glob, "**");
  return fnmatch(glob.c_str(), folder.c_str(), deep ? 0 : FNM_PATHNAME) == 0 ||
         (deep &&
          fnmatch(absl::StrReplaceAll(glob, {{"/**/", "/"}}).c_str(), folder.c_str(), 0) == 0);
}

std::string Slug(std::string_view folder) {
  static const RE2 kOther("[^A-Za-z0-9_]+", RE2::Latin1);
  static const RE2 kEnds("^-|-$");
  std::string slug(folder);
  RE2::GlobalReplace(&slug, kOther, "-");
  RE2::GlobalReplace(&slug, kEnds, "");
  return slug.empty() ? "module" : slug;
}

class Finder {
 public:
  explicit Finder(Survey& survey) : survey_(survey), prefix_(survey.site.prefix) {}

  void Run() {
    for (const std::string& path : survey_.files.Under(prefix_)) {
      const std::string_view name = std::string_view(path).substr(FolderOf(path).size());
      if ((IsManifest(name) || MayDeclareWorkspace(name)) &&
          !IsInSkippedFolder(path.substr(prefix_.size())))
        Read(path, name);
    }
    found_.erase(prefix_);
    std::map<std::string, int> names;
    for (auto& [folder, module] : found_) {
      module.folder = folder;
      module.id = Slug(folder.substr(ParentOf(folder).size()));
      ++names[module.id];
      if (module.declared) module.doubt.clear();
      if (!module.declared && module.doubt.empty()) module.doubt = DoubtAbout(folder);
    }
    std::map<std::string, int> uses;
    for (auto& [folder, module] : found_) {
      if (names[module.id] > 1) module.id = Slug(folder.substr(prefix_.size()));
      if (const int use = ++uses[module.id]; use > 1) absl::StrAppend(&module.id, "-", use);
      std::ranges::sort(module.evidence);
      module.evidence.erase(std::ranges::unique(module.evidence).begin(), module.evidence.end());
      survey_.modules.push_back(std::move(module));
    }
  }

 private:
  void Read(const std::string& path, std::string_view name) {
    const absl::StatusOr<std::string> text = survey_.site.ReadText(path);
    if (IsManifest(name) && StartsProject(name, text.value_or("")))
      found_[std::string(FolderOf(path))].evidence.push_back(path);
    const absl::StatusOr<MemberList> workspace =
        text.ok() ? ReadWorkspace(name, *text) : text.status();
    if (!workspace.ok()) {
      survey_.findings.push_back(
          {absl::StrCat(path, " could not be read: ", workspace.status().message()), {path}});
    } else if (!workspace->members.empty()) {
      survey_.workspace_files.push_back(path);
      for (const std::string& member : workspace->members) AddMembers(path, *workspace, member);
    }
  }

  void AddMembers(const std::string& file, const MemberList& workspace, const std::string& member) {
    const Path home = FolderOf(file);
    const std::string glob = AsFolder(home / member);
    const std::string name = absl::StrCat("/", workspace.manifest);
    bool any = glob == home;
    for (const std::string& path : survey_.files.Under(FixedFolderOf(glob))) {
      if (!path.ends_with(name) || absl::StrContains(path, "node_modules/")) continue;
      const std::string folder(FolderOf(path));
      if (!folder.starts_with(prefix_) || !MemberGlobMatches(glob, folder)) continue;
      any = true;
      FoundModule& module = found_[folder];
      module.evidence.insert(module.evidence.end(), {path, file});
      if (std::ranges::any_of(workspace.excluded, [&](const std::string& excluded) {
            return MemberGlobMatches(AsFolder(home / excluded), folder);
          })) {
        module.doubt = file + " excludes it";
      } else {
        module.declared = true;
      }
    }
    if (!any) {
      survey_.findings.push_back(
          {absl::StrCat(file, " lists `", member, "`, where there is no ", workspace.manifest),
           {file}});
    }
  }

  std::string DoubtAbout(std::string_view folder) const {
    static const RE2 kSample(
        R"((?i)(?:^|/)(examples?|samples?|demos?|(?:__)?fixtures?(?:__)?|testdata|tests?|templates?|docs?)/)");
    if (std::string name; RE2::PartialMatch(folder.substr(prefix_.size()), kSample, &name))
      return "no workspace lists it, and its path has `" + name + "` in it";
    while ((folder = ParentOf(folder)).size() > prefix_.size()) {
      const auto outer = found_.find(std::string(folder));
      // A Maven or Gradle build is made of nested parts.
      if (outer != found_.end() && std::ranges::none_of(outer->second.evidence, IsJvmBuild))
        return "no workspace lists it, and it lies inside the module " + FolderName(folder);
    }
    return "";
  }

  static bool IsJvmBuild(const std::string& path) {
    return path.ends_with("/pom.xml") || absl::StrContains(path, "/build.gradle");
  }

  Survey& survey_;
  const std::string& prefix_;
  std::map<std::string, FoundModule> found_;
};

}  // namespace

bool IsInSkippedFolder(std::string_view path) {
  static const RE2 kSkipped(
      R"((?:^|/)(?:\.[^/]+|node_modules|bower_components|vendor(?:ed)?|third[_-]?party|3rdparty|)"
      R"(Pods|venv|site-packages|__pycache__|build|_build|cmake-build-[^/]*|dist|out|target)/)",
      RE2::Latin1);
  return RE2::PartialMatch(path, kSkipped);
}

void FindModules(Survey& survey) { Finder(survey).Run(); }

}  // namespace snodo
