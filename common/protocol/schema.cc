#include "common/protocol/schema.h"

#include <absl/strings/str_join.h>

#include "common/protocol/rules.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

enum Need : bool { kOptional, kRequired };
enum Extras : bool { kClosed, kOpen };

struct Field {
  const char* key;
  Json type;
  const char* description;
  Need need = kOptional;
};

Json OfType(const char* type) { return {{"type", Json::array({type})}}; }

// YAML reads `1.0` as a number, and the loader takes it as it is spelled.
Json Text() { return {{"type", {"string", "number", "boolean"}}}; }
Json Flag() { return OfType("boolean"); }

Json With(Json schema, const Json& more) {
  schema.update(more);
  return schema;
}

Json Name() { return With(Text(), {{"pattern", "\\S"}}); }
Json Slug() { return With(Text(), {{"pattern", "^[A-Za-z0-9_-]+$"}}); }
Json Whole(int least) { return With(OfType("integer"), {{"minimum", least}}); }
Json Whole(int least, int most) { return With(Whole(least), {{"maximum", most}}); }
Json Positive(int most) {
  return With(OfType("number"), {{"exclusiveMinimum", 0}, {"maximum", most}});
}
Json ListOf(const Json& item, int least = 0) {
  return With(OfType("array"), {{"items", item}, {"minItems", least}});
}
Json MapOf(const Json& value) { return With(OfType("object"), {{"additionalProperties", value}}); }

// Editors offer the words, and the pattern admits them in any letter case.
Json Choice(const std::vector<std::string>& words) {
  std::string pattern;
  for (const char c : absl::StrJoin(words, "|")) {
    pattern += absl::ascii_islower(c) ? std::string{'[', c, absl::ascii_toupper(c), ']'}
                                      : std::string(1, c);
  }
  return With(OfType("string"), {{"anyOf", Json::array({{{"enum", JsonArray(words)}},
                                                        {{"pattern", "^(" + pattern + ")$"}}})}});
}

template <typename Enum>
Json Choice() {
  return Choice({EnumWords<Enum>().begin() + 1, EnumWords<Enum>().end()});
}

Json Object(const std::vector<Field>& fields, Extras extras = kClosed) {
  Json object = With(OfType("object"), {{"additionalProperties", extras == kOpen}});
  for (const auto& [key, type, description, need] : fields) {
    Json& property = object["properties"][key] = With(type, {{"description", description}});
    if (need == kRequired) object["required"].push_back(key);
    // A key with no value counts as absent.
    if (need == kOptional) property["type"].push_back("null");
  }
  return object;
}

Json Constraints() {
  const Json params = Object(
      {{"scope_paths", ListOf(Name()), "files_in_scope: the globs that changed paths must match"},
       {"test_dir_pattern", Text(), "tests_exist_for_modified: the prefix of tests' paths"},
       {"test_name_pattern", Text(), "tests_exist_for_modified: with {stem}, {dir} or {path}"},
       {"patterns", MapOf(Name()), "no_secrets_in_diff: RE2 expressions, by name"}},
      kOpen);
  return ListOf(Object({
      {"constraint_id", Slug(), "Unique among all constraints", kRequired},
      {"description", Name(), "What it is for", kRequired},
      {"predicate", Choice<v1::Predicate>(), "The check; without one nothing is enforced"},
      {"params", params, "The predicate's settings"},
      {"expression", Text(), "Prose for readers; never evaluated"},
      {"severity", Choice<v1::Severity>(), "A blocker (the default) halts; others are recorded"},
  }));
}

Json Tooling() {
  return Object(
      {{"test_command", Text(), "The shell command that runs the tests; by default detected"},
       {"command", Text(), "The shell command of a `command` validator"},
       {"timeout", Positive(86'400), "In seconds; 300 by default"},
       {"on_failure", Choice({"blocker", "warn"}), "What a failing `command` counts as"},
       {"fail_before", Flag(), "test_integrity: new tests must fail without the change"},
       {"test_paths", ListOf(Name()), "test_integrity: further paths that count as tests"}},
      kOpen);
}

// A mode may override these of `execution`.
std::vector<Field> WithOverrides(std::vector<Field> fields) {
  fields.insert(
      fields.end(),
      {{"delivery", Choice<v1::Delivery>(), "What happens to work that has passed"},
       {"auto_merge", Flag(), "Another spelling of `delivery`: true is local_merge"},
       {"max_recovery_depth", Whole(0, 20), "Automatic fix attempts in a row; 3 by default"}});
  return fields;
}

Json Mode() {
  const Json coder = Object({{"command", Text(), "The shell command of the coder `command`"},
                             {"model", Text(), "The coder's model"},
                             {"timeout_seconds", Whole(1, 86'400), "For one attempt"},
                             {"max_tool_turns", Whole(1, 200), "For one attempt"},
                             {"concurrency", Whole(1), "As the mode's own, which wins"}},
                            kOpen);
  return Object(WithOverrides({
      {"mode_id", Name(), "Unique among the modes", kRequired},
      {"name", Name(), "Its title", kRequired},
      {"description", Text(), "What it is for"},
      {"tools", ListOf(Name()), "The logical tools that it grants"},
      {"validators", ListOf(Name()), "The ids of those who judge in it"},
      {"constraints", Constraints(), "Added to the global ones"},
      {"transitions", MapOf(Name()), "From event to mode; never executed"},
      {"coder", Text(), "Who writes the code"},
      {"coder_config", coder, "The coder's settings"},
      {"concurrency", Whole(1), "Tasks of one plan at once"},
  }));
}

Json Validator() {
  const Json types = {{"examples",
                       {"quality", "command", "test_integrity", "acceptance", "protocol",
                        "security", "architecture"}}};
  const Json extension = {{"type", {"string", "object"}}, {"required", Json::array({"name"})}};
  return Object({
      {"validator_id", Name(), "Unique among the validators", kRequired},
      {"validator_type", With(Name(), types), "Under any unknown name, a model judges", kRequired},
      {"evaluation_phase", Choice<v1::Phase>(), "When it runs; pre_execute by default"},
      {"criteria", ListOf(Name()), "Rules in prose, numbered from 1 for the judge"},
      {"severity_cap", Choice<v1::Severity>(), "A graver verdict is lowered to this"},
      {"tools", ListOf(Choice({kReadTools.begin(), kReadTools.end()})), "What it may read with"},
      {"validator_tools", ListOf(extension), "Extension tools"},
      {"max_tool_turns", Whole(1, 200), "Replaces the configured budget"},
      {"model", Text(), "Replaces the configured model"},
      {"judges_spec", Flag(), "Its warnings may have the spec rewritten"},
      {"check_tool_access", Flag(), "A criterion that needs a tool it lacks is a blocker"},
      {"scope", Choice({"task", "wave"}), "With wave, it judges a plan's wave once"},
      {"tooling", Tooling(), "Settings of a validator that runs a command"},
      {"constraints", Constraints(), "Apply wherever this validator does"},
  });
}

Json Module() {
  return Object({
      {"module_id", Slug(), "As `--module` takes it", kRequired},
      {"paths", ListOf(Name(), 1), "What its tasks may change", kRequired},
      {"decisions_path", Text(), "The folder of its decision records"},
      {"tooling", Tooling(), "Wins over the validators' own"},
      {"validators", ListOf(Name()), "Run beside the mode's"},
  });
}

Json Role() {
  return Object({
      {"role_id", Name(), "Unique among the roles", kRequired},
      {"name", Name(), "Its title", kRequired},
      {"permissions", ListOf(Name()), "Logical tools here limit the modes that it may act in"},
      {"responsibilities", ListOf(Name()), "Prose for readers"},
  });
}

Json Execution() {
  const Json allowance = Object({{"tokens", Whole(1), "Of all the project's model calls"},
                                 {"cost", Positive(1'000'000'000), "In dollars"}});
  const Json budget = Object({{"tokens", Whole(1), "Of all its model calls"},
                              {"cost", Positive(1'000'000), "In dollars"},
                              {"seconds", Whole(1), "Of work"},
                              {"per_day", allowance, "For the whole project, in a UTC day"},
                              {"per_month", allowance, "For the whole project, in a UTC month"}});
  return Object(WithOverrides({
      {"max_retries", Whole(0, 10), "Failures after which a retry is refused; 3 by default"},
      {"max_total_fix_attempts", Whole(1, 100), "For one task; 10 by default"},
      {"branch_prefix", Name(), "The start of task branches' names; `task` by default"},
      {"branch_ttl_days", Whole(1, 30), "When a task branch is stale; 7 by default"},
      {"prepare_command", Text(), "Sets up a workspace; by default detected, and `none` skips it"},
      {"delivery_remote", Text(), "`origin` by default"},
      {"approvals", Whole(0, 100), "How many other people must approve a change"},
      {"worker_labels", ListOf(Name()), "What a worker must have to take the project's steps"},
      {"budget", budget, "Limits for one task, and for the project"},
  }));
}

}  // namespace

Json ProtocolSchema() {
  const Json quorum = With(Positive(1), {{"type", {"number", "string"}},
                                         {"pattern", R"(^\s*(\d+\s*/\s*\d+|[01]?\.?\d+)\s*$)"}});
  const Json queue = Object({{"non_blocking", Flag(), "Step over a plan that has failed"},
                             {"parallel_runs", Whole(1), "Plans at once, if non-blocking"}});
  return With(
      {{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "A snodo protocol"}},
      Object({
          {"protocol_id", Name(), "Its identity", kRequired},
          {"name", Name(), "Its title", kRequired},
          {"version", Text(), "The author's label"},
          {"modes", ListOf(Mode(), 1), "A task runs in exactly one", kRequired},
          {"validators", ListOf(Validator(), 1), "Those who judge", kRequired},
          {"initial_mode", Name(), "The id of the mode to start in", kRequired},
          {"disagreement_policy", Choice<v1::Policy>(), "How many must pass; unanimous by default"},
          {"quorum_threshold", quorum, "The share that `quorum` needs; 2/3 by default"},
          {"global_constraints", Constraints(), "Apply in every mode"},
          {"roles", ListOf(Role()), "What people and agents are bound to on a team server"},
          {"modules", ListOf(Module()), "Named parts of the repository"},
          {"exclusive_tools", ListOf(Name()), "Only one mode may hold each, as approve and merge"},
          {"protected_paths", ListOf(Name()), "No task may change these"},
          {"write_allowed_prefixes", ListOf(Name()), "Where `write_file` may write"},
          {"execution", Execution(), "How tasks run and are delivered"},
          {"queue", queue, "How queues of plans run"},
          {"metadata", Object({{"template_name", Text(), "What it began as"}}, kOpen), "Free-form"},
      }));
}

}  // namespace snodo
