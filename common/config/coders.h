// The external coders: those in coders.yml, and those that a configuration adds or alters.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "snodo/v1/settings.pb.h"

namespace snodo {

std::vector<std::string> ExternalCoderNames(const Config& config);

// Says what is wrong with the coder's description, if anything.
absl::Status CheckExternalCoder(const Config& config, const std::string& name);

struct PrefixedModel {
  std::string coder;
  // Without the prefix.
  std::string model;
};
// Nothing unless `model` begins with the prefix of an external coder.
std::optional<PrefixedModel> SplitCoderModel(const Config& config, std::string_view model);

struct CoderRequest {
  std::string name;
  // As the coder knows it. Empty if the run leaves that open.
  std::string model;
  // What the built-in agent would use.
  std::string usual_model;
  // Nobody is signed in to a coder there.
  bool on_server = false;
  // Finds a model's provider and key.
  std::function<absl::StatusOr<v1::ModelSettings>(const std::string&)> resolve;
};

// Sets `external_coder`: on the user's sign-in if there is one, and otherwise, with `coder_model`,
// on a provider's key. Fails if there is neither.
absl::Status ChooseExternalCoder(const Config& config, const CoderRequest& request,
                                 v1::RunSettings& settings, v1::Credentials& credentials);

// The user's sign-in files, of every coder, which no mount may show.
std::vector<Path> SignInPaths(const Config& config);

}  // namespace snodo
