// Finds events in a project's audit chain.
#pragma once

#include "controller/store/database.h"
#include "snodo/v1/console_service.pb.h"

namespace snodo {

// Takes a bounded time, however long the chain and however rare the events.
absl::Status SearchEvents(Database& database, const v1::SearchEventsRequest& request,
                          v1::SearchEventsResponse& response);

}  // namespace snodo
