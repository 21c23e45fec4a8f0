#include "common/config/participants.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include "common/base/text.h"
#include "common/config/coders.h"
#include "common/config/providers.h"

namespace snodo {
namespace {

std::string Key(std::string_view name, std::string_view field) {
  return absl::StrCat("council.", name, ".", field);
}

// As it is configured.
absl::StatusOr<std::string> FindName(const Config& config, std::string_view typed) {
  const std::vector<std::string> names = ParticipantNames(config);
  const auto found = std::ranges::find_if(
      names, [&](const std::string& name) { return absl::EqualsIgnoreCase(name, typed); });
  if (found == names.end())
    return NotFound("there is no participant `", FirstLine(typed, 60),
                    "`; `council` in the configuration has ", ListPaths(names, names.size()));
  if (!RE2::FullMatch(*found, R"([A-Za-z][\w-]{0,31})"))
    return InvalidArgument("rename the participant `", FirstLine(*found, 60),
                           "`; a name is a letter, and up to 31 more letters, digits, `-` or `_`");
  return *found;
}

absl::Status SeatEndpoint(const Config& config, v1::Participant& participant,
                          v1::Credentials& credentials) {
  const std::string& name = participant.name();
  participant.set_url(config.Text(Key(name, "url")));
  if (!RE2::FullMatch(participant.url(), R"((?i)https?://\S+)"))
    return InvalidArgument("`", Key(name, "url"), "` is no http or https address; set it again");
  if (config.Has(Key(name, "model")) || config.Has(Key(name, "coder")))
    return InvalidArgument("the participant `", name,
                           "` has a `url`; remove its `model` and `coder`");
  if (const std::string key = config.Text(Key(name, "api_key")); !key.empty()) {
    participant.set_key_name(Key(name, "api_key"));
    (*credentials.mutable_api_keys())[participant.key_name()] = key;
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<std::string> ParticipantNames(const Config& config) {
  const std::vector<std::string> names = config.BlockNames("council");
  return names.empty() ? std::vector<std::string>{"alpha", "beta"} : names;
}

absl::StatusOr<ParticipantsTools> ToolsOfParticipant(const Config& config,
                                                     const std::string& name) {
  ABSL_RETURN_IF_ERROR(FindName(config, name).status());
  if (config.Has(Key(name, "url")))
    return FailedPrecondition("the participant `", name,
                              "` is an HTTP endpoint, which cannot write code");
  ParticipantsTools tools{absl::AsciiStrToLower(config.Text(Key(name, "coder"))),
                          config.Text(Key(name, "model"))};
  if (const std::optional<PrefixedModel> split = SplitCoderModel(config, tools.model);
      split && (tools.coder.empty() || tools.coder == split->coder))
    return ParticipantsTools{split->coder, split->model};
  if (tools.coder.empty() && tools.model.empty()) tools.model = DefaultModel(config);
  if (const std::vector<std::string> coders = ExternalCoderNames(config);
      !tools.coder.empty() && !std::ranges::contains(coders, tools.coder))
    return InvalidArgument("`", Key(name, "coder"), "` names no external coder; they are ",
                           absl::StrJoin(coders, ", "));
  return tools;
}

absl::StatusOr<v1::Participant> ChooseParticipant(const Config& config, std::string_view name,
                                                  bool on_server, v1::Credentials& credentials) {
  v1::Participant participant;
  ABSL_ASSIGN_OR_RETURN(*participant.mutable_name(), FindName(config, name));
  name = participant.name();
  participant.set_perspective(ToUtf8(config.Text(Key(name, "perspective"))));
  const int timeout = config.Int(Key(name, "timeout_seconds"));
  participant.set_timeout_seconds(timeout > 0 ? timeout
                                              : config.Int("llm.council.timeout_seconds"));
  if (config.Has(Key(name, "url"))) {
    ABSL_RETURN_IF_ERROR(SeatEndpoint(config, participant, credentials));
    return participant;
  }
  const auto resolve = [&](const std::string& model) {
    return ResolveForRole(config, model, "council", credentials);
  };
  ABSL_ASSIGN_OR_RETURN(const ParticipantsTools tools,
                        ToolsOfParticipant(config, participant.name()));
  if (tools.coder.empty()) {
    ABSL_ASSIGN_OR_RETURN(*participant.mutable_model(), resolve(tools.model));
    participant.mutable_model()->set_max_tool_turns(config.Int("llm.council.max_tool_turns"));
    return participant;
  }
  v1::RunSettings run;
  ABSL_RETURN_IF_ERROR(ChooseExternalCoder(
      config, {tools.coder, tools.model, DefaultModel(config), on_server, resolve}, run,
      credentials));
  *participant.mutable_coder() = run.external_coder();
  *participant.mutable_model() = run.coder_model();
  return participant;
}

absl::StatusOr<google::protobuf::RepeatedPtrField<v1::Participant>> ChooseParticipants(
    const Config& config, std::vector<std::string> names, bool on_server,
    v1::Credentials& credentials) {
  if (names.empty()) names = ParticipantNames(config);
  google::protobuf::RepeatedPtrField<v1::Participant> participants;
  for (const std::string& name : names) {
    ABSL_ASSIGN_OR_RETURN(*participants.Add(),
                          ChooseParticipant(config, name, on_server, credentials));
  }
  return participants;
}

}  // namespace snodo
