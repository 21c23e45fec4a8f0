// The one routine by which a recon changes, as task_store.h is for a task.
#pragma once

#include <string>

#include "controller/engine/recon.h"
#include "controller/store/task_store.h"

namespace snodo {

// Whether a step's `task_id` is a recon's.
inline bool IsReconId(std::string_view id) { return id.starts_with("rec_"); }

// Thread-safe. A recon's topic is its id.
class ReconStore {
 public:
  ReconStore(Database& database, const Keys& keys) : database_(database), keys_(keys) {}

  // Gives it an id. A `request` that was seen before starts nothing, and returns that recon.
  absl::StatusOr<v1::Recon> Start(const std::string& request, input::StartRecon start,
                                  const v1::Credentials& credentials);
  // Takes the mutation's `task_id`, its lease and `beside`.
  absl::Status Apply(const Mutation& mutation, const input::ForRecon& input);
  absl::StatusOr<v1::Recon> Read(const std::string& project_id, const std::string& id);
  // Ends those whose time is up.
  absl::Status Sweep();

 private:
  Database& database_;
  const Keys& keys_;
};

}  // namespace snodo
