// Hands a laptop's controller its user's notification targets. A team server uses its own.
#pragma once

#include "common/client/client.h"

namespace snodo {

// For any request that starts a job. A configuration that cannot be read gives no targets.
void AddNotifications(const Client& client, v1::Credentials& credentials);

}  // namespace snodo
