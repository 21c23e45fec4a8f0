// Projects: the protocols that they have adopted, and the mode that they are in.
#pragma once

#include <string>

#include "controller/store/database.h"
#include "snodo/v1/project_service.pb.h"

namespace snodo {

struct ProjectRecord {
  std::string protocol_hash;
  // Empty: the protocol's initial mode.
  std::string mode;
  // On a team server.
  std::string remote_url;
  std::string subdirectory;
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
    // The hash that it replaces: ABORTED if that is no longer the project's.
    std::string replaces;
    std::vector<std::string> loosenings;
  };
  // Creates the project if need be, and makes this its protocol.
  absl::Status Adopt(const Adoption& adoption);

  // With a `principal`, the mode is theirs.
  absl::StatusOr<ProjectRecord> Read(const std::string& project_id,
                                     const std::string& principal = "");
  absl::Status ListProtocols(const v1::ListProtocolsRequest& request,
                             v1::ListProtocolsResponse& response);
  // The hash of the one adopted protocol that begins so.
  absl::StatusOr<std::string> FindProtocol(const std::string& project_id,
                                           const std::string& prefix);
  absl::StatusOr<std::string> ReadProtocolSource(const std::string& project_id,
                                                 const std::string& hash);

  // Stores `mode`, which may be empty, for the project or only for `person`. `from` and `to` are
  // the modes in effect, for the record.
  absl::Status SetMode(const std::string& project_id, const std::string& mode,
                       const std::string& from, const std::string& to, const std::string& person,
                       bool personal);

  // Returns how many verdicts were forgotten.
  absl::StatusOr<int64_t> ClearVerdictCache(const std::string& project_id,
                                            const std::string& person);

 private:
  Database& database_;
};

}  // namespace snodo
