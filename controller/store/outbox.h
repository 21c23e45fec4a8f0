// Notifications on their way. Each is stored in the transaction of the change that it announces,
// and lent to one controller at a time. One whose sender dies is sent again.
#pragma once

#include <absl/time/time.h>

#include <optional>
#include <vector>

#include "common/config/config.h"
#include "controller/auth/keys.h"
#include "controller/store/database.h"
#include "snodo/v1/notification_service.pb.h"
#include "snodo/v1/task.pb.h"

namespace snodo {

inline constexpr std::string_view kOutboxTopic = "outbox";

v1::Notifications TeamNotifications(const Config& settings);

// Call before the task is saved, while it still has its credentials. `brought` are those that come
// with this change, if any do. On a team server the targets are those of its settings instead.
void QueueNotices(Sql& sql, const Keys& keys, const v1::Task& before, const v1::Task& task,
                  const std::optional<v1::Credentials>& brought);

struct Letter {
  int64_t id = 0;
  // 1 on the first.
  int tries = 0;
  v1::OutgoingNotice contents;
};

// Thread-safe.
class Outbox {
 public:
  Outbox(Database& database, const Keys& keys) : database_(database), keys_(keys) {}

  // A letter that cannot be unsealed comes without contents.
  absl::StatusOr<std::vector<Letter>> Claim(int most, absl::Duration lease_time);
  absl::Status Postpone(const Letter& letter, absl::Duration delay);
  absl::Status Remove(const Letter& letter);

 private:
  Database& database_;
  const Keys& keys_;
};

}  // namespace snodo
