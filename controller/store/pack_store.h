// Git packs, kept in the database so that one backup is complete.
#pragma once

#include <string>
#include <vector>

#include "common/base/file.h"
#include "controller/store/database.h"

namespace snodo {

// One project's packs. Thread-safe.
class PackStore {
 public:
  PackStore(Database& database, std::string project_id)
      : database_(database), project_id_(std::move(project_id)) {}

  // Held shared while a pack is saved, and alone while old ones are dropped.
  static std::string LockName(const std::string& project_id) { return "packs " + project_id; }

  // Does nothing if the commit is already held. UNAVAILABLE if its basis has just been dropped.
  absl::Status Save(const std::string& commit, const std::string& basis,
                    const ByteSource& pack) const;
  // The commit whose pack must be read first; empty if there is none. NOT_FOUND unless `commit` is
  // held.
  absl::StatusOr<std::string> Basis(const std::string& commit) const;
  absl::Status Read(const std::string& commit, const ByteSink& sink) const;

  // Those that it returns count as new again, so that they are not dropped before they are used.
  absl::StatusOr<std::vector<std::string>> Held(const std::vector<std::string>& commits) const;
  absl::StatusOr<std::vector<std::string>> Latest() const;

 private:
  Database& database_;
  std::string project_id_;
};

}  // namespace snodo
