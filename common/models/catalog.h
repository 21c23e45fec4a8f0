// Models' limits and prices, from models.dev. data/catalog.txt is built in, and ConvertCatalog
// makes it: a line for each model, with tabs between its provider, id, context, longest reply,
// `fixed` if it refuses a temperature, and a cell for each Price.
#pragma once

#include <string>
#include <string_view>

#include "common/base/json.h"
#include "snodo/v1/settings.pb.h"

namespace snodo {

class Catalog {
 public:
  // What `imported` holds takes the place of what is built in.
  explicit Catalog(std::string imported = "") : imported_(std::move(imported)) {}

  // Empty if the model is not listed. A price is never borrowed from a similar name.
  v1::ModelFacts Find(std::string_view provider, std::string_view model_id) const;

 private:
  std::string imported_;
};

// From the `api.json` of models.dev: the text models of `providers`.
absl::StatusOr<std::string> ConvertCatalog(const Json& api,
                                           const std::vector<std::string>& providers);

}  // namespace snodo
