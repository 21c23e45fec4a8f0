// Loaded protocols, kept so that the same YAML is not parsed for every task.
#pragma once

#include <absl/synchronization/mutex.h>

#include <map>
#include <memory>
#include <string>

#include "controller/store/project_store.h"
#include "snodo/v1/protocol.pb.h"

namespace snodo {

// Thread-safe.
class Protocols {
 public:
  using Shared = std::shared_ptr<const v1::Protocol>;

  explicit Protocols(ProjectStore& projects) : projects_(projects) {}

  // The error lists every finding.
  absl::StatusOr<Shared> Load(const std::string& source);
  // One that the project has adopted.
  absl::StatusOr<Shared> Find(const std::string& project_id, const std::string& hash);

  struct Current {
    Shared protocol;
    std::string mode;
  };
  absl::StatusOr<Current> FindCurrent(const std::string& project_id);

 private:
  ProjectStore& projects_;
  absl::Mutex mutex_;
  std::map<std::string, Shared> by_source_hash_;
};

// The stored mode if the protocol has it, and otherwise its initial mode.
std::string ModeInEffect(const v1::Protocol& protocol, const std::string& stored_mode);

}  // namespace snodo
