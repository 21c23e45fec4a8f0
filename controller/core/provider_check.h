// Asks model providers whether they take their keys, by listing their models, which is free.
#pragma once

#include "common/base/cancellation.h"
#include "snodo/v1/project_service.pb.h"

namespace snodo {

v1::CheckProvidersResponse CheckProviders(const v1::RunSettings& settings,
                                          const v1::Credentials& credentials,
                                          const Cancellation& stop);

}  // namespace snodo
