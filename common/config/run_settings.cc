#include "common/config/run_settings.h"

#include <absl/strings/str_join.h>

#include <array>

#include "common/base/text.h"
#include "common/config/coders.h"
#include "common/config/participants.h"
#include "common/config/providers.h"
#include "common/protocol/council.h"
#include "common/protocol/rules.h"

namespace snodo {
namespace {

std::string FirstSet(std::initializer_list<std::string_view> choices) {
  for (const std::string_view choice : choices) {
    if (!choice.empty()) return std::string(choice);
  }
  return "";
}

absl::StatusOr<v1::CoderKind> CoderKindOf(const Config& config, const std::string& name,
                                          const v1::Mode& mode) {
  if (name == "mock") return v1::CODER_KIND_MOCK;
  if (std::ranges::contains(
          std::array<std::string_view, 4>{"litellm", "openai", "anthropic", "gemini"}, name)) {
    return v1::CODER_KIND_AGENT;
  }
  if (name != "command") {
    const std::vector<std::string> external = ExternalCoderNames(config);
    if (std::ranges::contains(external, name)) return v1::CODER_KIND_EXTERNAL;
    return InvalidArgument("there is no coder `", name,
                           "`; the coders are litellm (the built-in agent), command, mock, ",
                           absl::StrJoin(external, ", "));
  }
  if (mode.coder_config().command().empty()) {
    return FailedPrecondition("the coder `command` needs `coder_config.command` in the mode `",
                              mode.id(), "`");
  }
  return v1::CODER_KIND_COMMAND;
}

class Chooser {
 public:
  Chooser(const Config& config, const RunRequest& request, v1::Credentials& credentials)
      : config_(config), request_(request), credentials_(credentials) {}

  absl::StatusOr<v1::RunSettings> Choose() {
    const v1::Mode& mode = request_.rules.mode();
    v1::RunSettings settings;
    *settings.mutable_options() = request_.options;
    settings.set_token_ttl_seconds(config_.Int("engine.token_ttl_seconds"));
    settings.set_wave_max_age_days(config_.Int("llm.wave.max_age_days"));
    settings.set_wave_max_idle_days(config_.Int("llm.wave.max_idle_days"));
    if (!request_.judges_only) {
      settings.set_coder_name(
          FirstSet({request_.options.coder(), mode.coder(), Pinned("").coder, "litellm"}));
      ABSL_ASSIGN_OR_RETURN(const v1::CoderKind kind,
                            CoderKindOf(config_, settings.coder_name(), mode));
      settings.set_coder_kind(kind);
      const int timeout = mode.coder_config().timeout_seconds();
      settings.set_coder_timeout_seconds(timeout > 0 ? timeout
                                                     : config_.Int("llm.coder.timeout_seconds"));
      if (kind == v1::CODER_KIND_MOCK) return settings;
      if (kind == v1::CODER_KIND_AGENT) {
        ABSL_ASSIGN_OR_RETURN(*settings.mutable_coder_model(), CoderModel(mode.coder_config()));
      }
      if (kind == v1::CODER_KIND_EXTERNAL) ABSL_RETURN_IF_ERROR(ChooseExternal(settings));
    }

    const std::string judge =
        FirstSet({JudgingFlag(), config_.Text("llm.validator.model"),
                  config_.Text("llm.validator_llm.model"), DefaultModel(config_)});
    std::string any_model =
        settings.has_coder_model() ? settings.coder_model().endpoints(0).name() : "";
    for (const v1::Validator& validator : request_.rules.validators()) {
      if (!IsJudge(validator) || LacksCriteria(validator) ||
          validator.id().starts_with(kCouncilPrefix))
        continue;
      const std::string model =
          FirstSet({Override("validator:" + validator.id()), validator.model(), judge});
      ABSL_ASSIGN_OR_RETURN((*settings.mutable_judge_models())[validator.id()],
                            JudgeModel(model, validator));
      settings.set_judging_model(judge);
      any_model = model;
    }
    if (!any_model.empty() && !request_.judges_only) {
      ABSL_ASSIGN_OR_RETURN(*settings.mutable_classifier_model(), ClassifierModel(any_model));
    }
    return settings;
  }

 private:
  // Under an external coder's prefix, `--model` is for that coder alone.
  std::string JudgingFlag() const {
    return SplitCoderModel(config_, request_.options.model()) ? "" : request_.options.model();
  }

  // The first of the coder's models that bears the prefix of `coder`, or if that is empty of any.
  PrefixedModel Pinned(const std::string& coder) const {
    const std::string own = request_.rules.mode().coder_config().model();
    for (const std::string& model : {Override("coder"), request_.options.model(), own,
                                     config_.Text("llm.coder.model"), DefaultModel(config_)}) {
      const std::optional<PrefixedModel> split = SplitCoderModel(config_, model);
      if (split && (coder.empty() || split->coder == coder)) return *split;
      // These two name the coder's model, whichever coder it is.
      const bool meant =
          model == Override("coder") || (model == own && coder == request_.rules.mode().coder());
      if (!split && !model.empty() && meant) return {coder, model};
    }
    return {};
  }

  absl::Status ChooseExternal(v1::RunSettings& settings) {
    return ChooseExternalCoder(
        config_,
        {.name = settings.coder_name(),
         .model = Pinned(settings.coder_name()).model,
         .usual_model = FirstSet({config_.Text("llm.coder.model"), DefaultModel(config_)}),
         .on_server = request_.on_server,
         .resolve = [this](const std::string& name) { return Model(name, "coder"); }},
        settings, credentials_);
  }

  std::string Override(const std::string& scope) const {
    const auto found = request_.model_overrides.find(scope);
    return found == request_.model_overrides.end() ? "" : found->second;
  }

  absl::StatusOr<v1::ModelSettings> Model(const std::string& name, const std::string& role) {
    return ResolveForRole(config_, name, role, credentials_);
  }

  absl::StatusOr<v1::ModelSettings> CoderModel(const v1::CoderConfig& own) {
    ABSL_ASSIGN_OR_RETURN(v1::ModelSettings model,
                          Model(FirstSet({Override("coder"), request_.options.model(), own.model(),
                                          config_.Text("llm.coder.model"), DefaultModel(config_)}),
                                "coder"));
    model.set_max_tool_turns(own.max_tool_turns() > 0 ? own.max_tool_turns()
                                                      : config_.Int("llm.coder.max_tool_turns"));
    if (const auto temperature = config_.Number("llm.coder.temperature"))
      model.set_temperature(*temperature);
    return model;
  }

  absl::StatusOr<v1::ModelSettings> JudgeModel(const std::string& name,
                                               const v1::Validator& validator) {
    ABSL_ASSIGN_OR_RETURN(v1::ModelSettings model, Model(name, "validator"));
    const int turns = validator.max_tool_turns();
    model.set_max_tool_turns(turns > 0 ? turns : config_.Int("llm.validator.max_tool_turns"));
    // A judge gets three tries, then its next fallback.
    model.set_retries(std::min(model.retries(), 2));
    for (const std::string& fallback : config_.List("llm.validator.fallback")) {
      if (fallback == name) continue;
      ABSL_ASSIGN_OR_RETURN(*model.add_endpoints(), ResolveModel(config_, fallback, credentials_));
    }
    return model;
  }

  // With nothing configured it uses a model that the run uses anyway, and so needs no further key.
  absl::StatusOr<v1::ModelSettings> ClassifierModel(const std::string& model_in_use) {
    const bool has_default = config_.Has("default_model") || config_.Has("model");
    ABSL_ASSIGN_OR_RETURN(v1::ModelSettings model,
                          Model(FirstSet({JudgingFlag(), config_.Text("llm.classifier.model"),
                                          has_default ? DefaultModel(config_) : model_in_use}),
                                "classifier"));
    if (!config_.Has("llm.classifier.max_tokens") && config_.Has("llm.wave.max_tokens")) {
      model.set_max_tokens(config_.Int("llm.wave.max_tokens"));
    }
    for (const char* key : {"llm.wave.temperature", "llm.classifier.temperature"}) {
      if (const auto temperature = config_.Number(key)) model.set_temperature(*temperature);
    }
    return model;
  }

  const Config& config_;
  const RunRequest& request_;
  v1::Credentials& credentials_;
};

// The implementer takes the place of the mode's coder and its model.
absl::StatusOr<v1::RunSettings> ChooseForCouncil(const Config& config, RunRequest request,
                                                 v1::Credentials& credentials) {
  const v1::CouncilLink& council = request.council;
  if (!request.options.coder().empty())
    return InvalidArgument("the participant `", council.implementer(),
                           "` writes this change; leave out --coder");
  ABSL_ASSIGN_OR_RETURN(const ParticipantsTools tools,
                        ToolsOfParticipant(config, council.implementer()));
  request.options.set_coder(tools.coder.empty() ? "litellm" : tools.coder);
  request.model_overrides.emplace("coder", tools.model);
  ABSL_ASSIGN_OR_RETURN(v1::RunSettings settings, Chooser(config, request, credentials).Choose());
  settings.mutable_options()->clear_coder();
  for (const CouncilReview& review : ReviewsOf(council)) {
    ABSL_ASSIGN_OR_RETURN(
        (*settings.mutable_reviewers())[review.validator.id()],
        ChooseParticipant(config, review.reviewer, request.on_server, credentials));
  }
  return settings;
}

}  // namespace

absl::StatusOr<v1::RunSettings> ChooseRunSettings(const Config& config, const RunRequest& request,
                                                  v1::Credentials& credentials) {
  if (!request.council.implementer().empty() && !request.judges_only)
    return ChooseForCouncil(config, request, credentials);
  absl::StatusOr<v1::RunSettings> settings = Chooser(config, request, credentials).Choose();
  if (request.judges_only || !absl::StrContains(settings.status().message(), "no API key"))
    return settings;
  return FailedPrecondition(settings.status().message(), ". With `--mock` a run needs no key");
}

}  // namespace snodo
