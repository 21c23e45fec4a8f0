#include "cli/inspect/site.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "cli/checkout/repository.h"
#include "cli/inspect/file_list.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"

namespace snodo {
namespace {

constexpr size_t kTextBytes = 4 * limits::kMiB;

}  // namespace

absl::StatusOr<SurveySite> SurveySite::Find(const Path& folder) {
  const std::optional<Path> root = FindProjectRoot(folder);
  const absl::StatusOr<Path> top = UserRepository(folder).TopLevel();
  if (!top.ok()) {
    if (!root) return top.status();
    return SurveySite{.root = *root, .top = *root, .git = top.status()};
  }
  if (!root || !IsWithin(*root, *top)) return SurveySite{.root = *top, .top = *top};
  return SurveySite{.root = *root, .top = *top, .prefix = AsFolder(root->lexically_relative(*top))};
}

Json SurveySite::Identity() const {
  const std::string remote = RemoteProjectId(root);
  const std::string id =
      Exists(root / ".snodo/project.json") ? Project::At(root).value_or(Project{}).id : remote;
  return {{"project_root", root.native()},
          {"project_id", TextOrNull(id)},
          {"scope", id.empty() || id.starts_with("local:") ? "local"
                    : id == remote                         ? "remote"
                                                           : "override"},
          {"display_name", root.filename().native()}};
}

absl::StatusOr<std::string> SurveySite::ReadText(std::string_view path) const {
  std::error_code ignored;
  const Path target = std::filesystem::canonical(top / path, ignored);
  if (!IsWithin(target, top) || !std::filesystem::is_regular_file(target, ignored))
    return NotFound("it is not a file of this repository");
  ABSL_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(target, kTextBytes));
  if (absl::StrContains(bytes, '\0')) return InvalidArgument("it is not UTF-8 text; save it so");
  return absl::StrReplaceAll(CleanText(bytes), {{"\r", "\n"}});
}

absl::StatusOr<const v1::Module*> FindModule(const v1::Protocol& protocol, const std::string& id) {
  ABSL_RETURN_IF_ERROR(ResolveRules(protocol, protocol.initial_mode(), id).status());
  return FindById(protocol.modules(), id);
}

}  // namespace snodo
