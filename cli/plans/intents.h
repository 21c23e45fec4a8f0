// Intent records: what someone asked for, in their own words, kept under `.snodo/intents/` so that
// plans can cite it. A record is never changed; a later one supersedes it.
#pragma once

#include "common/base/file.h"
#include "common/base/json.h"

namespace snodo {

struct Intent {
  // `text`, `issue` and `supersedes` are taken from `draft`.
  static absl::StatusOr<Intent> Record(const Path& project_root, Intent draft);
  static absl::StatusOr<Intent> Load(const Path& project_root, const std::string& id);
  // Newest first.
  static absl::StatusOr<std::vector<Intent>> List(const Path& project_root);

  Json ToJson() const;

  std::string id;
  std::string text;
  // RFC 3339, in UTC.
  std::string created_at;
  std::string issue;
  std::string supersedes;
};

}  // namespace snodo
