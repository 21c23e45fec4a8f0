// Makes one try at delivering a notice.
#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>

#include "common/base/cancellation.h"
#include "snodo/v1/notification_service.pb.h"

namespace snodo {

inline constexpr absl::Duration kSendTime = absl::Seconds(10);

struct SendFailure {
  // Holds nothing of the target's address or token.
  std::string problem;
  // The least time to wait. Absent if another try would fail too.
  std::optional<absl::Duration> retry_after;
};

// Nothing if the target took it. Returns within about `kSendTime`.
std::optional<SendFailure> SendNotice(const v1::Notice& notice,
                                      const v1::NotificationTarget& target,
                                      const Cancellation& cancellation);

}  // namespace snodo
