// The folder that `ready`, `survey` and `intake` look at. It need not be a project yet.
#pragma once

#include <string>
#include <string_view>

#include "cli/checkout/project.h"
#include "common/base/json.h"

namespace snodo {

struct SurveySite {
  // The project at or above `folder`, or else its repository. Writes nothing.
  static absl::StatusOr<SurveySite> Find(const Path& folder);

  Path protocol_path() const { return Project{root}.protocol_path(); }
  // `project_root`, `project_id`, `scope` and `display_name`.
  Json Identity() const;
  // The text of a plain file, without a byte-order mark and with LF line ends. `path` is
  // from `top`.
  absl::StatusOr<std::string> ReadText(std::string_view path) const;

  Path root;
  // The repository's. If git could not say, the same as `root`.
  Path top;
  absl::Status git;
  // `root` from `top`, with its last slash.
  std::string prefix;
};

// NOT_FOUND lists the ids that exist. Null for an empty `id`.
absl::StatusOr<const v1::Module*> FindModule(const v1::Protocol& protocol, const std::string& id);

}  // namespace snodo
