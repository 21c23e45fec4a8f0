// The console's page, style and scripts, which are built in.
#pragma once

#include "common/listener/listener.h"

namespace snodo {

// 404 if the path names none of them.
Outgoing ServeAsset(const Incoming& request);

}  // namespace snodo
