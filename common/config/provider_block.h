// One provider's settings: its block in the configuration, over what is built in.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/config/config.h"
#include "common/models/provider_table.h"
#include "snodo/v1/settings.pb.h"

namespace snodo {

class ProviderBlock {
 public:
  // `name` may be another name of a built-in provider, in any letter case. `config` must outlive
  // it.
  ProviderBlock(const Config& config, std::string_view name);

  const std::string& name() const { return name_; }
  bool exists() const;
  const BuiltInProvider& built_in() const { return *built_in_; }

  // The dotted key of one of its fields, and that field's value.
  std::string Key(std::string_view field) const;
  std::string Get(std::string_view field, std::string_view fallback = "") const;

  absl::StatusOr<std::string> BaseUrl() const;
  absl::StatusOr<v1::WireFormat> Format(std::string_view model_id) const;

  // Whether it has a key or a way to one, or is a block that needs none. Runs no command.
  bool IsUsable() const;
  // Puts its key, if it takes one, and its headers in `credentials`. A missing key is an error.
  absl::Status AddAccess(v1::Credentials& credentials) const;

 private:
  std::vector<std::string> KeyVariables() const;
  bool NeedsKey() const;
  absl::StatusOr<std::string> FindKey() const;

  const Config& config_;
  std::string name_;
  const BuiltInProvider* built_in_;
};

// Those that are usable, the built-in ones first.
std::vector<std::string> UsableProviders(const Config& config);

}  // namespace snodo
