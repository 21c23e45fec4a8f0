#include "common/protocol/load.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <climits>
#include <cmath>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/protocol/check.h"
#include "common/protocol/council.h"
#include "common/protocol/quorum.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "common/yaml/reader.h"

namespace snodo {
namespace {

using Unknown = MapReader::Unknown;
using Strings = google::protobuf::RepeatedPtrField<std::string>;

constexpr int kMaxSeconds = 86'400;

template <typename Enum>
std::optional<Enum> ReadEnum(MapReader& map, std::string_view key) {
  const std::vector<std::string>& words = EnumWords<Enum>();
  const std::optional<size_t> index = map.Choice(key, {words.begin() + 1, words.end()});
  return index ? std::optional(static_cast<Enum>(*index + 1)) : std::nullopt;
}

template <typename... Parts>
void Refuse(MapReader& map, std::string_view key, const Parts&... message) {
  map.findings().Error(map.Where(key), absl::StrCat(message...));
}

std::string ReadSlug(MapReader& map, std::string_view key) {
  std::string slug = map.RequiredText(key);
  if (!RE2::FullMatch(slug, "[A-Za-z0-9_-]*")) {
    Refuse(map, key, "`", key, "` may hold only letters, digits, `-` and `_`");
  }
  return slug;
}

std::string ReadWord(MapReader& map, std::string_view key) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(map.Text(key).value_or("")));
}

v1::Delivery ReadDelivery(MapReader& map) {
  const std::optional<v1::Delivery> delivery = ReadEnum<v1::Delivery>(map, "delivery");
  const std::optional<bool> auto_merge = map.Bool("auto_merge");
  if (!auto_merge) return delivery.value_or(v1::DELIVERY_UNSPECIFIED);
  if (delivery)
    Refuse(map, "auto_merge", "`auto_merge` is another spelling of `delivery`; keep one");
  return *auto_merge ? v1::DELIVERY_LOCAL_MERGE : v1::DELIVERY_LEAVE_UNMERGED;
}

v1::Fraction ReadQuorum(MapReader& map) {
  constexpr std::string_view kKey = "quorum_threshold";
  const std::optional<v1::Fraction> quorum =
      ParseQuorum(map.Text(kKey).value_or(std::string(kDefaultQuorum)));
  if (!quorum) Refuse(map, kKey, "`", kKey, "` must be ", kQuorumForm);
  return quorum.value_or(v1::Fraction());
}

class Parser {
 public:
  explicit Parser(Positions& positions) : positions_(positions) {}

  void Read(MapReader& map, v1::Protocol& protocol) {
    protocol.set_id(map.RequiredText("protocol_id"));
    protocol.set_name(map.RequiredText("name"));
    protocol.set_version(map.Text("version").value_or("1.0.0"));
    ReadEach(map, "modes", "a mode", *protocol.mutable_modes());
    ReadEach(map, "validators", "a validator", *protocol.mutable_validators());
    for (const char* key : {"modes", "validators"}) {
      if (map.List(key).empty())
        Refuse(map, key, "the protocol needs at least one entry under `", key, "`");
    }
    protocol.set_initial_mode(map.RequiredText("initial_mode"));
    positions_.Set(&protocol.initial_mode(), map.Where("initial_mode"));
    protocol.set_policy(
        ReadEnum<v1::Policy>(map, "disagreement_policy").value_or(v1::POLICY_UNANIMOUS));
    positions_.Set(&protocol, map.Where("disagreement_policy"));
    *protocol.mutable_quorum_threshold() = ReadQuorum(map);
    ReadEach(map, "global_constraints", "a constraint", *protocol.mutable_global_constraints());
    ReadEach(map, "roles", "a role", *protocol.mutable_roles());
    ReadEach(map, "modules", "a module", *protocol.mutable_modules());

    ReadWords(map, "exclusive_tools", *protocol.mutable_exclusive_tools());
    for (const char* tool : {"approve", "merge"}) {
      if (!std::ranges::contains(protocol.exclusive_tools(), tool))
        protocol.add_exclusive_tools(tool);
    }
    ReadPaths(map, "protected_paths", *protocol.mutable_protected_paths());
    ReadPaths(map, "write_allowed_prefixes", *protocol.mutable_write_allowed_prefixes());
    if (!map.Get("write_allowed_prefixes")) protocol.add_write_allowed_prefixes(".snodo/");

    Read(map.Map("execution"), *protocol.mutable_execution());
    MapReader queue = map.Map("queue");
    protocol.mutable_queue()->set_non_blocking(
        queue.Bool("non_blocking", /*strict=*/true).value_or(false));
    protocol.mutable_queue()->set_parallel_runs(
        queue.Int("parallel_runs", 1, INT_MAX, /*strict=*/true).value_or(1));
    queue.ReportUnknownKeys(Unknown::kError);
    protocol.set_template_name(map.Map("metadata").Text("template_name").value_or(""));
    map.ReportUnknownKeys(Unknown::kWarning);
  }

 private:
  template <typename Message>
  void ReadEach(MapReader& map, std::string_view key, const std::string& noun,
                google::protobuf::RepeatedPtrField<Message>& messages) {
    for (const YamlPtr& item : map.List(key)) {
      MapReader fields(item, noun, map.findings());
      Message& message = *messages.Add();
      positions_.Set(&message, item->position);
      Read(fields, message);
      fields.ReportUnknownKeys(std::is_same_v<Message, v1::Mode> ? Unknown::kError
                                                                 : Unknown::kWarning);
    }
  }

  void ReadTexts(MapReader& map, std::string_view key, Strings& texts) {
    const std::vector<YamlPtr> items = map.List(key);
    for (std::string& text : map.TextList(key)) {
      const Position position = items[texts.size()]->position;
      texts.Add(std::move(text));
      positions_.Set(&*texts.rbegin(), position);
    }
  }

  void ReadWords(MapReader& map, std::string_view key, Strings& words) {
    ReadTexts(map, key, words);
    for (std::string& word : words) absl::AsciiStrToLower(&word);
  }

  // `./docs`, `/docs` and `docs\adr` could match no path as they are, and would protect nothing.
  void ReadPaths(MapReader& map, std::string_view key, Strings& paths) {
    ReadTexts(map, key, paths);
    for (std::string& path : paths) {
      std::ranges::replace(path, '\\', '/');
      while (path.starts_with("./") || path.starts_with('/')) path.erase(0, path.find('/') + 1);
      if (path.empty() || path == ".") path = "*";
    }
  }

  void Read(MapReader map, v1::Execution& execution) {
    execution.set_max_retries(map.Int("max_retries", 0, 10).value_or(3));
    execution.set_max_recovery_depth(map.Int("max_recovery_depth", 0, 20).value_or(3));
    execution.set_max_total_fix_attempts(map.Int("max_total_fix_attempts", 1, 100).value_or(10));
    execution.set_branch_prefix(map.Text("branch_prefix").value_or("task"));
    const std::string& prefix = execution.branch_prefix();
    if (!RE2::FullMatch(prefix, R"(\w[\w-]*([./]\w[\w-]*)*)") ||
        absl::StrContains(prefix + "/", ".lock/")) {
      Refuse(map, "branch_prefix", "`branch_prefix` must be a plain branch name, such as `task`");
    }
    execution.set_branch_ttl_days(map.Int("branch_ttl_days", 1, 30).value_or(7));
    if (const std::optional<std::string> command = map.Text("prepare_command")) {
      const std::string word = ReadWord(map, "prepare_command");
      execution.set_prepare_command(word.empty() || word == "none" ? "" : *command);
    }
    execution.set_delivery(ReadDelivery(map));
    execution.set_delivery_remote(map.Text("delivery_remote").value_or("origin"));
    execution.set_approvals(map.Int("approvals", 0, 100).value_or(0));
    ReadTexts(map, "worker_labels", *execution.mutable_worker_labels());
    MapReader budget = map.Map("budget");
    execution.mutable_budget()->set_tokens(budget.Int("tokens", 1, INT_MAX).value_or(0));
    execution.mutable_budget()->set_cost(budget.Number("cost", 1e-6, 1e6).value_or(0));
    execution.mutable_budget()->set_seconds(budget.Int("seconds", 1, INT_MAX).value_or(0));
    for (const char* period : {"per_day", "per_month"}) {
      if (!budget.Get(period)) continue;
      MapReader limits = budget.Map(period);
      v1::Allowance& allowance = period == std::string_view("per_day")
                                     ? *execution.mutable_budget()->mutable_per_day()
                                     : *execution.mutable_budget()->mutable_per_month();
      allowance.set_tokens(static_cast<int64_t>(limits.Number("tokens", 1, 1e15).value_or(0)));
      allowance.set_cost(limits.Number("cost", 1e-6, 1e9).value_or(0));
      limits.ReportUnknownKeys(Unknown::kError);
    }
    budget.ReportUnknownKeys(Unknown::kError);
    map.ReportUnknownKeys(Unknown::kWarning);
  }

  void Read(MapReader& map, v1::Mode& mode) {
    mode.set_id(map.RequiredText("mode_id"));
    mode.set_name(map.RequiredText("name"));
    mode.set_description(map.Text("description").value_or(""));
    ReadWords(map, "tools", *mode.mutable_tools());
    ReadTexts(map, "validators", *mode.mutable_validators());
    ReadEach(map, "constraints", "a constraint", *mode.mutable_constraints());
    MapReader transitions = map.Map("transitions");
    for (const YamlEntry& entry : transitions.entries()) {
      if (entry.key.empty())
        Refuse(transitions, entry.key, "a transition needs the name of an event");
      v1::ModeTransition& transition = *mode.add_transitions();
      transition.set_event(entry.key);
      transition.set_target(transitions.RequiredText(entry.key));
    }
    mode.set_delivery(ReadDelivery(map));
    if (const auto depth = map.Int("max_recovery_depth", 0, 20))
      mode.set_max_recovery_depth(*depth);

    mode.set_coder(ReadWord(map, "coder"));
    MapReader config = map.Map("coder_config");
    v1::CoderConfig& coder = *mode.mutable_coder_config();
    coder.set_command(config.Text("command").value_or(""));
    coder.set_model(config.Text("model").value_or(""));
    coder.set_timeout_seconds(config.Int("timeout_seconds", 1, kMaxSeconds).value_or(0));
    coder.set_max_tool_turns(config.Int("max_tool_turns", 1, 200).value_or(0));
    const int concurrency = config.Int("concurrency", 1, INT_MAX).value_or(0);
    mode.set_concurrency(map.Int("concurrency", 1, INT_MAX).value_or(concurrency));
    config.ReportUnknownKeys(Unknown::kAllowed);
    if (mode.coder() == "command" && absl::StripAsciiWhitespace(coder.command()).empty()) {
      Refuse(map, "coder", "the coder `command` needs `coder_config.command`");
    }
  }

  void Read(MapReader map, v1::Tooling& tooling) {
    if (const auto command = map.Text("test_command")) tooling.set_test_command(*command);
    if (const auto command = map.Text("command")) tooling.set_command(*command);
    if (const auto timeout = map.Number("timeout", 0.001, kMaxSeconds)) {
      tooling.set_timeout_seconds(static_cast<int>(std::ceil(*timeout)));
    }
    if (const auto choice = map.Choice("on_failure", {"blocker", "warn"})) {
      tooling.set_on_failure(*choice == 0 ? v1::SEVERITY_BLOCKER : v1::SEVERITY_WARN);
    }
    if (const auto fail_before = map.Bool("fail_before")) tooling.set_fail_before(*fail_before);
    ReadPaths(map, "test_paths", *tooling.mutable_test_paths());
    map.ReportUnknownKeys(Unknown::kAllowed);
  }

  void Read(MapReader& map, v1::Validator& validator) {
    validator.set_id(map.RequiredText("validator_id"));
    if (validator.id().starts_with(kCouncilPrefix))
      map.findings().Error(
          map.Where("validator_id"),
          "ids that begin with `council:` are for a council's reviews; choose another");
    validator.set_type(absl::AsciiStrToLower(map.RequiredText("validator_type")));
    validator.set_phase(
        ReadEnum<v1::Phase>(map, "evaluation_phase").value_or(v1::PHASE_PRE_EXECUTE));
    ReadTexts(map, "criteria", *validator.mutable_criteria());
    validator.set_severity_cap(
        ReadEnum<v1::Severity>(map, "severity_cap").value_or(v1::SEVERITY_UNSPECIFIED));
    ReadWords(map, "tools", *validator.mutable_tools());
    for (const std::string& tool : validator.tools()) {
      if (std::ranges::contains(kReadTools, tool)) continue;
      map.findings().Error(positions_.Of(&tool),
                           absl::StrCat("a validator cannot use the tool `", tool,
                                        "`; the read tools are ", absl::StrJoin(kReadTools, ", ")));
    }
    for (const YamlPtr& tool : map.List("validator_tools")) {
      validator.add_extension_tools(
          tool->kind == YamlNode::Kind::kScalar
              ? tool->text
              : MapReader(tool, "a validator tool", map.findings()).RequiredText("name"));
    }
    validator.set_max_tool_turns(map.Int("max_tool_turns", 1, 200).value_or(0));
    validator.set_model(map.Text("model").value_or(""));
    validator.set_judges_spec(map.Bool("judges_spec").value_or(false));
    validator.set_check_tool_access(map.Bool("check_tool_access").value_or(false));
    validator.set_wave_scope(map.Choice("scope", {"task", "wave"}) == 1);
    Read(map.Map("tooling"), *validator.mutable_tooling());
    ReadEach(map, "constraints", "a constraint", *validator.mutable_constraints());

    const bool before = validator.phase() == v1::PHASE_PRE_EXECUTE;
    if (validator.wave_scope() && !before)
      Refuse(map, "scope", "`scope: wave` is only for `pre_execute` validators");
    const ValidatorKind kind = KindOf(validator);
    if (const std::string likely = NearMiss(
            validator.type(), {"quality", "command", "test_integrity", "acceptance", "protocol"});
        kind == ValidatorKind::kCriteria && !likely.empty()) {
      map.findings().Warn(map.Where("validator_type"),
                          absl::StrCat("the type `", validator.type(),
                                       "` is judged by a model; did you mean `", likely, "`?"));
    }
    if (kind == ValidatorKind::kCommand &&
        absl::StripAsciiWhitespace(validator.tooling().command()).empty()) {
      Refuse(map, "validator_type", "a validator of type `command` needs `tooling.command`");
    }
    if (kind == ValidatorKind::kTestIntegrity && before) {
      Refuse(map, "validator_type",
             "`test_integrity` judges a change; add `evaluation_phase: post_execute`");
    }
  }

  void Read(MapReader& map, v1::Constraint& constraint) {
    constraint.set_id(ReadSlug(map, "constraint_id"));
    constraint.set_description(map.RequiredText("description"));
    constraint.set_severity(ReadEnum<v1::Severity>(map, "severity").value_or(v1::SEVERITY_BLOCKER));
    const std::string predicate = ReadWord(map, "predicate");
    const bool has_expression = !ReadWord(map, "expression").empty();
    constraint.set_predicate(
        ParseWord<v1::Predicate>(predicate).value_or(v1::PREDICATE_UNSPECIFIED));
    ReadParams(map.Map("params"), constraint);

    const std::string subject = absl::StrCat("the constraint `", constraint.id(), "` ");
    const Position position = map.Where("predicate");
    const std::vector<std::string>& known = EnumWords<v1::Predicate>();
    if (predicate.empty() && !has_expression) {
      map.findings().Error(position, subject + "needs a `predicate` or an `expression`", "WF5");
    } else if (predicate.empty()) {
      map.findings().Warn(position, subject + "has no `predicate`, so it enforces nothing", "WF5");
    } else if (constraint.predicate() == v1::PREDICATE_UNSPECIFIED) {
      map.findings().Error(position,
                           absl::StrCat(subject, "names the unknown predicate `", predicate,
                                        "`; the predicates are ",
                                        absl::StrJoin(known.begin() + 1, known.end(), ", ")),
                           "WF5");
    } else if (!has_expression) {
      map.findings().Warn(position, subject + "has no `expression` to tell readers what it checks",
                          "WF5");
    }
  }

  void ReadParams(MapReader params, v1::Constraint& constraint) {
    switch (constraint.predicate()) {
      case v1::PREDICATE_FILES_IN_SCOPE:
        ReadPaths(params, "scope_paths", *constraint.mutable_scope_paths());
        if (!params.Get("scope_paths")) constraint.add_scope_paths("*");
        break;
      case v1::PREDICATE_TESTS_EXIST_FOR_MODIFIED:
        constraint.set_test_dir_pattern(params.Text("test_dir_pattern").value_or("tests/"));
        constraint.set_test_name_pattern(
            params.Text("test_name_pattern").value_or("test_{stem}.py"));
        break;
      case v1::PREDICATE_NO_SECRETS_IN_DIFF: {
        MapReader patterns = params.Map("patterns");
        for (const YamlEntry& entry : patterns.entries()) {
          v1::SecretPattern& pattern = *constraint.add_patterns();
          pattern.set_name(entry.key);
          pattern.set_regex(patterns.RequiredText(entry.key));
          if (const RE2 regex(pattern.regex(), RE2::Quiet); !regex.ok()) {
            Refuse(patterns, entry.key, "the pattern `", entry.key,
                   "` is not RE2 syntax: ", regex.error());
          }
        }
        break;
      }
      default:
        break;
    }
    params.ReportUnknownKeys(Unknown::kAllowed);
  }

  void Read(MapReader& map, v1::Role& role) {
    role.set_id(map.RequiredText("role_id"));
    role.set_name(map.RequiredText("name"));
    ReadTexts(map, "permissions", *role.mutable_permissions());
    ReadTexts(map, "responsibilities", *role.mutable_responsibilities());
  }

  void Read(MapReader& map, v1::Module& module) {
    module.set_id(ReadSlug(map, "module_id"));
    ReadPaths(map, "paths", *module.mutable_paths());
    if (module.paths().empty())
      Refuse(map, "paths", "the module `", module.id(), "` needs at least one path");
    module.set_decisions_path(map.Text("decisions_path").value_or(""));
    Read(map.Map("tooling"), *module.mutable_tooling());
    ReadTexts(map, "validators", *module.mutable_validators());
  }

  Positions& positions_;
};

}  // namespace

LoadedProtocol LoadProtocol(std::string_view source) {
  LoadedProtocol loaded;
  const YamlPtr root = ParseYaml(source, loaded.findings);
  if (!root) return loaded;
  if (root->kind != YamlNode::Kind::kMap) {
    loaded.findings.Error(root->position,
                          "a protocol is a mapping of `key: value` lines; `snodo init` writes one");
    return loaded;
  }
  v1::Protocol protocol;
  Positions positions;
  MapReader map(root, "the protocol", loaded.findings);
  Parser(positions).Read(map, protocol);
  CheckProtocol(protocol, positions, loaded.findings);
  if (!loaded.findings.has_errors()) loaded.protocol = std::move(protocol);
  return loaded;
}

// The message has no map fields, so it has one serialization.
std::string ProtocolHash(const v1::Protocol& protocol) {
  return Sha256Hex(protocol.SerializeAsString());
}

}  // namespace snodo
