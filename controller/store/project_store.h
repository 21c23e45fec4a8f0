// Projects: the protocols that they have adopted, and the mode that they are in.
#pragma once

#include <string>

#include "controller/store/database.h"

namespace snodo {

struct ProjectRecord {
  std::string protocol_hash;
  // Empty: the protocol's initial mode.
  std::string mode;
};

// Thread-safe. Each change commits with its audit event.
class ProjectStore {
 public:
  explicit ProjectStore(Database& database) : database_(database) {}

  struct Adoption {
    std::string project_id;
    std::string display_name;
    std::string protocol_id;
    std::string hash;
    std::string source;
    std::string person;
  };
  // Creates the project if need be, and makes this its protocol.
  absl::StatusOr<ProjectRecord> Adopt(const Adoption& adoption);

  absl::StatusOr<ProjectRecord> Read(const std::string& project_id);
  absl::StatusOr<std::string> ReadProtocolSource(const std::string& project_id,
                                                 const std::string& hash);

  // Stores `mode`, which may be empty. `from` and `to` are the modes in effect, for the record.
  absl::Status SetMode(const std::string& project_id, const std::string& mode,
                       const std::string& from, const std::string& to, const std::string& person);

  // Returns how many verdicts were forgotten.
  absl::StatusOr<int64_t> ClearVerdictCache(const std::string& project_id,
                                            const std::string& person);

 private:
  Database& database_;
};

}  // namespace snodo
