// Carries approvals from a browser to the CLI that attends the project, and its answers back.
#pragma once

#include <absl/synchronization/mutex.h>

#include <list>
#include <optional>
#include <string>

#include "common/base/status.h"
#include "snodo/v1/task_service.pb.h"

namespace snodo {

// Thread-safe.
class Relay {
 public:
  // One CLI, for as long as this lives. Of several, the latest is asked.
  class Attendant {
   public:
    Attendant(Relay& relay, std::string project_id);
    Attendant(const Attendant&) = delete;
    // Fails what it has not answered.
    ~Attendant();

    // The next approval to pass on, if one comes in time.
    std::optional<v1::DecideTaskRequest> Next(absl::Duration timeout);

   private:
    friend class Relay;
    Relay& relay_;
    const std::string project_id_;
  };

  bool IsAttended(const std::string& project_id);
  // Waits for the answer, and returns it.
  absl::Status Ask(const std::string& project_id, const v1::DecideTaskRequest& approval);
  void Answer(const std::string& request_id, const absl::Status& answer);

 private:
  struct Ticket {
    const v1::DecideTaskRequest& approval;
    const Attendant* attendant;
    bool sent = false;
    std::optional<absl::Status> answer;
  };

  // Null if there is none.
  const Attendant* Find(const std::string& project_id) const;

  absl::Mutex mutex_;
  // The latest first.
  std::list<const Attendant*> attendants_;
  std::list<Ticket> tickets_;
};

}  // namespace snodo
