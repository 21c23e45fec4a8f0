// The participants of a council, from the `council` section of a configuration.
#pragma once

#include <string>
#include <vector>

#include "common/config/config.h"
#include "snodo/v1/settings.pb.h"

namespace snodo {

// Those that are configured, or if none is, two on the default model.
std::vector<std::string> ParticipantNames(const Config& config);

// `name` may be in any letter case. Adds the keys that it needs to `credentials`, and fails if one
// is missing. `on_server` is as in RunRequest.
absl::StatusOr<v1::Participant> ChooseParticipant(const Config& config, std::string_view name,
                                                  bool on_server, v1::Credentials& credentials);

// The same for several; with no `names`, for all.
absl::StatusOr<google::protobuf::RepeatedPtrField<v1::Participant>> ChooseParticipants(
    const Config& config, std::vector<std::string> names, bool on_server,
    v1::Credentials& credentials);

// The coder and the model of a participant that is not an HTTP endpoint. Either may be empty.
struct ParticipantsTools {
  std::string coder;
  std::string model;
};
absl::StatusOr<ParticipantsTools> ToolsOfParticipant(const Config& config, const std::string& name);

}  // namespace snodo
