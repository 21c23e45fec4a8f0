// Asks a provider which models it has.
#pragma once

#include "common/base/cancellation.h"
#include "snodo/v1/model_service.pb.h"

namespace snodo {

// By id, from every page.
absl::StatusOr<v1::ListModelsResponse> FetchModels(const v1::ListModelsRequest& request,
                                                   const Cancellation& stop);

}  // namespace snodo
