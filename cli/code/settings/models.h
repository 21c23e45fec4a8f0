// Chooses a run's models: flags, then variables, then the TOML files, laid over snodo's own
// configuration so that one provider model serves both.
#pragma once

#include <string>

#include "cli/code/settings/settings.h"
#include "common/config/config.h"
#include "snodo/v1/settings.pb.h"

namespace snodo::code {

struct ModelFlags {
  std::string profile;
  std::string model;
  std::string base_url;
  std::string api_key_env;
};

// Needs no key until `Resolve`.
struct Models {
  static absl::StatusOr<Models> Choose(const Settings& settings, const ModelFlags& flags);

  // A model that the user names: under the profile's provider, unless it names another.
  std::string Qualify(const std::string& typed) const;
  // Adds the provider's key to `credentials`.
  absl::StatusOr<v1::ModelSettings> Resolve(const std::string& name,
                                            v1::Credentials& credentials) const;

  Config config;
  // Empty if none is active.
  std::string profile;
  std::string provider;
  std::string main;
  // These are empty unless the profile names them.
  std::string weak;
  std::string think;
  std::string embed;
};

Path SnodoConfigPath();
// Snodo's own configuration, with the providers of the TOML files over it.
absl::StatusOr<Config> OverlaidConfig(const Settings& settings);
// `flag`, SNO_PROFILE or `[agent] active`.
std::string ActiveProfile(const Settings& settings, const std::string& flag);
absl::Status NoSuchProfile(const Settings& settings, const std::string& name);

}  // namespace snodo::code
