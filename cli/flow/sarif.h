// What validators and constraints found, as SARIF 2.1.0.
#pragma once

#include "common/base/json.h"
#include "snodo/v1/task.pb.h"

namespace snodo {

// A finding that has no file of its own is placed at the protocol, where its rule is.
Json SarifOf(const v1::Task& task);

}  // namespace snodo
