#include "controller/store/chain_writer.h"

#include <absl/synchronization/notification.h>

#include "controller/store/audit_store.h"

namespace snodo {

// The first writer to find nobody committing commits for all who wait, and then hands that job to
// the first of those who came meanwhile.
class ChainWriter::Queue {
 public:
  Queue(Database& database, std::string project_id)
      : database_(database), project_id_(std::move(project_id)) {}

  absl::Status Append(std::vector<AuditEvent> events) {
    const auto writer = std::make_shared<Writer>(std::move(events));
    bool busy = false;
    {
      const absl::MutexLock lock(mutex_);
      waiting_.push_back(writer);
      busy = std::exchange(busy_, true);
    }
    if (busy) writer->woken.WaitForNotification();
    if (!writer->result) CommitWaiting();
    return writer->result.value_or(absl::UnknownError("the events were passed over"));
  }

 private:
  struct Writer {
    std::vector<AuditEvent> events;
    std::optional<absl::Status> result;
    absl::Notification woken;
  };

  void CommitWaiting() {
    std::vector<std::shared_ptr<Writer>> group;
    {
      const absl::MutexLock lock(mutex_);
      group.swap(waiting_);
    }
    std::vector<AuditEvent> events;
    for (const auto& writer : group) std::ranges::move(writer->events, std::back_inserter(events));
    const absl::Status status = Commit(events);
    for (const auto& writer : group) {
      writer->result = status;
      if (writer != group.front()) writer->woken.Notify();
    }
    const absl::MutexLock lock(mutex_);
    busy_ = !waiting_.empty();
    if (busy_) waiting_.front()->woken.Notify();
  }

  absl::Status Commit(const std::vector<AuditEvent>& events) {
    // If nothing else has written since our last commit, one statement does it.
    if (head_) {
      const ChainHead start = *head_;
      const std::vector<std::string> lines = ChainEvents(*head_, project_id_, events);
      const absl::StatusOr<bool> inserted = database_.Ask<bool>(
          [&](Sql& sql) { return InsertLines(sql, project_id_, start, lines, *head_); });
      if (!inserted.ok() || *inserted) return inserted.status();
    }
    return database_.Transact([&](Sql& sql) -> absl::Status {
      ABSL_RETURN_IF_ERROR(AppendEvents(sql, project_id_, events));
      ABSL_ASSIGN_OR_RETURN(head_, ReadChainHead(sql, project_id_));
      return absl::OkStatus();
    });
  }

  Database& database_;
  const std::string project_id_;
  absl::Mutex mutex_;
  std::vector<std::shared_ptr<Writer>> waiting_;
  bool busy_ = false;
  // Only a guess, which the statement checks. For the writer who is committing.
  std::optional<ChainHead> head_;
};

ChainWriter::ChainWriter(Database& database) : database_(database) {}

ChainWriter::~ChainWriter() = default;

absl::Status ChainWriter::Append(const std::string& project_id, std::vector<AuditEvent> events) {
  Queue* queue = nullptr;
  {
    const absl::MutexLock lock(mutex_);
    std::unique_ptr<Queue>& entry = queues_[project_id];
    if (!entry) entry = std::make_unique<Queue>(database_, project_id);
    queue = entry.get();
  }
  return queue->Append(std::move(events));
}

}  // namespace snodo
