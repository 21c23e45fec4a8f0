#include "cli/checkout/project.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "cli/checkout/repository.h"
#include "common/base/digest.h"
#include "common/base/json.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/config/code_hosts.h"
#include "common/config/config.h"
#include "common/protocol/load.h"

namespace snodo {
namespace {

std::string NewProjectFile(const Path& root) {
  const std::string remote = RemoteProjectId(root);
  const Json file = {{"project_id", remote.empty() ? "local:" + RandomHex(32) : remote},
                     {"scope", remote.empty() ? "local" : "remote"}};
  return DumpJson(file, 2) + "\n";
}

}  // namespace

std::string RemoteProjectId(const Path& root) {
  const UserRepository repository(root);
  const std::vector<std::string> remotes =
      absl::StrSplit(repository.Run({"remote"}).value_or(""), '\n');
  const std::string name = std::ranges::contains(remotes, "origin") ? "origin" : remotes.front();
  const std::string remote =
      NormalizeRemote(repository.Run({"config", "--get", "remote." + name + ".url"}).value_or(""));
  // Projects that share a repository each have their own chain.
  const std::string prefix = ToUtf8(repository.Run({"rev-parse", "--show-prefix"}).value_or(""));
  return remote.empty() || prefix.empty() ? remote
                                          : remote + "/" + prefix.substr(0, prefix.size() - 1);
}

absl::StatusOr<Path> CurrentFolder() {
  std::error_code error;
  Path folder = std::filesystem::current_path(error);
  if (error) return FailedPrecondition("the current folder no longer exists");
  return folder;
}

bool IsHomeFolder(const Path& folder) {
  std::error_code ignored;
  return std::filesystem::equivalent(folder, GetEnv("HOME"), ignored) ||
         folder / ".snodo" == SnodoHome();
}

std::optional<Path> FindProjectRoot(const Path& start) {
  for (Path folder = start;; folder = folder.parent_path()) {
    if (IsFolder(folder / ".snodo") && !IsHomeFolder(folder)) return folder;
    if (!folder.has_relative_path()) return std::nullopt;
  }
}

absl::StatusOr<Project> Project::Find() {
  ABSL_ASSIGN_OR_RETURN(const Path folder, CurrentFolder());
  const std::optional<Path> root = FindProjectRoot(folder);
  if (!root)
    return NotFound("this folder is not in a snodo project; run `snodo init` in your repository");
  return At(*root);
}

absl::StatusOr<Project> Project::At(const Path& root) {
  const Path path = root / ".snodo/project.json";
  ABSL_ASSIGN_OR_RETURN(const std::string text,
                        ReadOrCreateFile(path, [&] { return NewProjectFile(root); }));
  const Json json = ParseJson(text).value_or(Json());
  const std::string id = TextMember(json, json.contains("project_id") ? "project_id" : "id");
  if (id.empty())
    return FailedPrecondition(
        path.native(),
        " must be a JSON object with a `project_id`; mend it, or delete it to get a new one");
  return Project{root, id};
}

absl::StatusOr<ProtocolFile> ProtocolFile::Load(const Path& path) {
  absl::StatusOr<std::string> source = ReadFile(path, limits::kYamlBytes);
  if (absl::IsNotFound(source.status()))
    return NotFound("there is no protocol at ", path.native(), "; `snodo init` writes one");
  ABSL_RETURN_IF_ERROR(source.status());
  std::error_code ignored;
  return Parse(*std::move(source), std::filesystem::proximate(path, ignored).native());
}

absl::StatusOr<ProtocolFile> ProtocolFile::Parse(std::string source, const std::string& name) {
  LoadedProtocol loaded = LoadProtocol(source);
  std::string findings = loaded.findings.Format(name);
  if (!loaded.protocol)
    return InvalidArgument("the protocol has errors, so nothing runs under it\n", findings);
  return ProtocolFile{std::move(source), *std::move(loaded.protocol), std::move(findings)};
}

}  // namespace snodo
