#include "cli/code/tree/place.h"

#include "cli/checkout/project.h"
#include "cli/code/settings/settings.h"
#include "common/base/digest.h"
#include "common/base/process.h"
#include "common/config/config.h"

namespace snodo::code {
namespace {

bool HoldsHome(const Path& folder) {
  std::error_code ignored;
  return IsWithin(std::filesystem::weakly_canonical(GetEnv("HOME"), ignored), folder) ||
         IsWithin(SnoHome(), folder) || IsWithin(SnodoHome(), folder);
}

}  // namespace

absl::StatusOr<Place> Place::Find() {
  ABSL_ASSIGN_OR_RETURN(const Path here, CurrentFolder());
  Place place{.root = here};
  for (Path above = here; above.has_relative_path(); above = above.parent_path()) {
    if (!Exists(above / ".git")) continue;
    // A repository of dotfiles is not the project of every folder under it.
    if (HoldsHome(above)) break;
    place.root = above;
    place.in_git = true;
    if (above != here) place.subdirectory = here.lexically_relative(above);
    break;
  }
  place.origin = place.root;
  place.governed = FindProjectRoot(here).value_or(here);
  return place;
}

Path Place::store() const {
  return SnoHome() / "projects" / Sha256Hex(origin.native()).substr(0, 16);
}

absl::Status Place::CheckNoNewRepository() const {
  for (Path above = folder(); IsWithin(above, root) && (above != root || !in_git);
       above = above.parent_path()) {
    if (!Exists(above / ".git")) continue;
    return FailedPrecondition(
        "a command has made ", (above / ".git").native(),
        "; remove it, or read its configuration and hooks before you run git there");
  }
  return absl::OkStatus();
}

absl::Status Place::CheckIsProject() const {
  if (!HoldsHome(root)) return absl::OkStatus();
  return FailedPrecondition(
      "the agent can read all of ", root.native(),
      ", which holds your home folder or your keys; run it in a project's folder");
}

}  // namespace snodo::code
