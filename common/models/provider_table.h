// The providers that need no configuration but a key, from data/providers.txt.
#pragma once

#include <string_view>
#include <vector>

#include "common/base/embedded.h"

namespace snodo {

// The files in data/.
const EmbeddedFiles& ModelData();

struct BuiltInProvider {
  std::string_view name;
  std::string_view wire_format;
  // May hold `{account}`.
  std::string_view base_url;
  // Empty for a server on the user's own machine.
  std::vector<std::string_view> key_variables;
  std::string_view catalog_name;
  std::vector<std::string_view> other_names;
  std::vector<std::string_view> quirks;
};

const std::vector<BuiltInProvider>& BuiltInProviders();

// By its name or another, in lower case. Null if there is none.
const BuiltInProvider* FindBuiltInProvider(std::string_view name);
// The one that claims a model by how its name begins, as `anthropic` claims `claude-*`.
const BuiltInProvider* ProviderClaiming(std::string_view model);

}  // namespace snodo
