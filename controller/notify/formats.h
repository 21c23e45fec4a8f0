// Spells a notice as each kind of target takes it. Nothing that a user or a model wrote can become
// a mention, markup or a header.
#pragma once

#include "common/net/http.h"
#include "snodo/v1/notification_service.pb.h"

namespace snodo {

// All but the request's time limits. INVALID_ARGUMENT for an unknown type of target.
absl::StatusOr<HttpRequest> FormatNotice(const v1::Notice& notice,
                                         const v1::NotificationTarget& target);

}  // namespace snodo
