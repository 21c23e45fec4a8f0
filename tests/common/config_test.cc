#include "common/config/config.h"

#include <absl/strings/match.h>

#include "common/config/key_reference.h"
#include "common/config/providers.h"
#include "common/config/run_settings.h"
#include "common/models/cost.h"
#include "common/yaml/edit.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

Config Parse(const std::string& source) { return Must(Config::Parse(source, "config.yml")); }

std::string Resolve(const std::string& source, const std::string& model) {
  v1::Credentials keys;
  const absl::StatusOr<v1::ModelEndpoint> endpoint = ResolveModel(Parse(source), model, keys);
  if (!endpoint.ok()) return std::string(endpoint.status().message());
  std::string text = absl::StrCat(endpoint->base_url(), " ", endpoint->model_id());
  for (const auto& [provider, key] : keys.api_keys())
    absl::StrAppend(&text, " ", provider, "=", key);
  return text;
}

TEST(ConfigTest, UnknownKeysAreErrorsOnlyUnderLlm) {
  EXPECT_THAT(Config::Parse("llm:\n  coder:\n    speed: 1\n", "c.yml").status().message(),
              AllOf(HasSubstr("c.yml:3:5"), HasSubstr("its keys are model, reasoning_effort")));
  EXPECT_THAT(Config::Parse("engine: {token_ttl_seconds: 5}", "c.yml").status().message(),
              HasSubstr("from 60 to 86400"));
  EXPECT_THAT(Config::Parse("api_keys: {openai: k}", "c.yml").status().message(),
              HasSubstr("providers.<name>.api_key"));
  EXPECT_EQ(Parse("mystery: 1\nengine: {other: 2}").Int("engine.token_ttl_seconds"), 600);
  EXPECT_THAT(Parse("llm: {wave: {max_tokens: 9}}").warnings(), HasSubstr("llm.classifier"));
}

TEST(ConfigTest, AKeyGoesOnlyToItsOwnProvider) {
  const std::string source =
      "providers:\n  anthropic: {api_key: a}\n  openrouter: {api_key: r}\n  cloudflare: {api_key: "
      "c, account_id: 7}\n"
      "  claude-local: {base_url: 'http://127.0.0.1:1/v1/'}\n  proxy: {base_url: "
      "'http://127.0.0.1:2', litellm_provider: Anthropic, api_key: p}\n";

  EXPECT_EQ(Resolve(source, "claude-sonnet-5-6"),
            "https://api.anthropic.com/v1 claude-sonnet-5-6 anthropic=a");
  EXPECT_EQ(Resolve(source, "openrouter/anthropic/claude-x:free"),
            "https://openrouter.ai/api/v1 anthropic/claude-x:free openrouter=r");
  EXPECT_EQ(Resolve(source, "openai/@cf/v/m"),
            "https://api.cloudflare.com/client/v4/accounts/7/ai/v1 @cf/v/m cloudflare=c");
  EXPECT_EQ(Resolve(source, "claude-local/m"), "http://127.0.0.1:1/v1 m");
  EXPECT_EQ(Resolve(source, "proxy/claude-x"), "http://127.0.0.1:2/v1 claude-x proxy=p");
  EXPECT_THAT(Resolve(source, "http://127.0.0.1:3/m"), HasSubstr("no provider serves"));
}

v1::ModelEndpoint Endpoint(const std::string& source, const std::string& model) {
  v1::Credentials keys;
  return Must(ResolveModel(Parse(source), model, keys));
}

TEST(ConfigTest, EveryBuiltInProviderNeedsOnlyItsKeyAndALocalOneNotEvenThat) {
  EXPECT_GT(BuiltInProviders().size(), 30U);
  for (const BuiltInProvider& provider : BuiltInProviders()) {
    const std::string name(provider.name);
    const bool local = provider.key_variables.empty();
    const v1::ModelEndpoint endpoint = Endpoint(
        local ? "" : "providers: {" + name + ": {api_key: k, account_id: 7}}", name + "/a/b:c");
    EXPECT_EQ(endpoint.model_id(), "a/b:c");
    EXPECT_THAT(endpoint.base_url(), StartsWith(local ? "http://127.0.0.1:" : "https://"));
    EXPECT_TRUE(local || absl::StrContains(ModelData().at("catalog"),
                                           absl::StrCat("\n", provider.catalog_name, "\t")))
        << name;
  }
  EXPECT_EQ(Resolve("providers: {chutes: {base_url: 'http://127.0.0.1:9/v1'}}", "chutes/m"),
            "http://127.0.0.1:9/v1 m");
  EXPECT_THAT(Resolve("", "chutes/m"), HasSubstr("CHUTES_API_KEY"));
  EXPECT_EQ(Endpoint("", "ollama/m").facts().context_tokens(), 4096);
  EXPECT_EQ(
      Endpoint("providers: {ollama: {context_tokens: 9000}}", "ollama/m").facts().context_tokens(),
      9000);
}

TEST(ConfigTest, TheFormatFollowsTheProviderTheModelAndTheRoutes) {
  const std::string source = R"(providers:
  openai: {api_key: k}
  google: {api_key: k}
  hub:
    base_url: http://127.0.0.1:1/v1
    model_routes: [{match: claude-, litellm_provider: anthropic}, {match: '*-codex', litellm_provider: openai_responses}]
)";
  for (const auto& [model, format] : std::map<std::string, v1::WireFormat>{
           {"gpt-6-luna", v1::WIRE_FORMAT_OPENAI_RESPONSES},
           {"gpt-4.1", v1::WIRE_FORMAT_OPENAI},
           {"openai/responses/gpt-4.1", v1::WIRE_FORMAT_OPENAI_RESPONSES},
           {"gemini/gemini-2.5-pro", v1::WIRE_FORMAT_GEMINI},
           {"gemini-2.5-pro", v1::WIRE_FORMAT_GEMINI},
           {"hub/claude-x", v1::WIRE_FORMAT_ANTHROPIC},
           {"hub/gpt-5-codex", v1::WIRE_FORMAT_OPENAI_RESPONSES},
           {"hub/other", v1::WIRE_FORMAT_OPENAI}})
    EXPECT_EQ(Endpoint(source, model).wire_format(), format) << model;
  EXPECT_EQ(
      Endpoint("providers: {openai: {base_url: 'http://127.0.0.1:1'}}", "gpt-6-luna").wire_format(),
      v1::WIRE_FORMAT_OPENAI);
}

TEST(ConfigTest, AFileWithEveryKeyOfTheOriginalLoadsWithoutAFinding) {
  const Config config = Parse(R"(model: claude-sonnet-5-6
engine: {max_subtask_depth: 3, max_session_age_days: 30, token_ttl_seconds: 600}
llm:
  num_retries: 3
  coder: {model: null, temperature: 0.7, max_tokens: 16000, max_tool_turns: 50, timeout_seconds: 1800, silence_timeout_seconds: 600, concurrency: 2, sandboxed: false}
  validator: {model: null, max_tokens: 8000, max_tool_turns: 6, fallback: []}
  validator_llm: {model: hub/a}
  classifier: {model: null, max_tokens: 500, temperature: 0.0}
  recon: {num_agents: 1, models: [], max_tokens: 16000, max_tool_turns: 40, deadline_seconds: 300}
  wave: {max_age_days: 14, max_idle_days: 5}
providers:
  chatgpt: {auth: chatgpt-oauth}
  hub:
    api_key: ''
    api_key_env: ''
    api_key_ref: command:echo k
    base_url: http://127.0.0.1:1/v1
    litellm_provider: openai
    account_id: ''
    account_id_env: ''
    models_endpoint: ''
    extra_headers: {x-session: '{task_id}'}
    model_routes: []
    probe_model: a
    catalog_provider: openai
cloud: {api_key: '', api_url: '', sync_enabled: false}
notifications: {targets: [{type: ntfy, url: 'http://127.0.0.1:1'}], events: [job_finished], silence_threshold_seconds: 900}
)");
  v1::Credentials keys;

  EXPECT_EQ(config.warnings(), "");
  EXPECT_FALSE(Must(ResolveModel(config, "hub/gpt-4.1", keys)).facts().prices().empty());
  EXPECT_EQ(keys.api_keys().at("hub"), "k");
  EXPECT_EQ(keys.extra_headers().at("hub"), "x-session: {task_id}\n");
  EXPECT_THAT(ResolveModel(config, "chatgpt/m", keys).status().message(), HasSubstr("codex-cli"));
}

TEST(KeyReferenceTest, RunsNoShellAndShowsNoOutput) {
  EXPECT_THAT(FollowKeyReference(R"(command:printf '%s|%s\n2' "a b" $HOME;x)"),
              IsOkAndHolds("a b|$HOME;x"));
  EXPECT_THAT(FollowKeyReference("command:sh -c 'echo hidden; exit 3'").status().message(),
              AllOf(HasSubstr("exited with 3"), Not(HasSubstr("hidden"))));
  EXPECT_THAT(FollowKeyReference("command:echo 'open"), StatusIs(StatusCode::kInvalidArgument));
  EXPECT_THAT(FollowKeyReference("env:SNODO_NO_SUCH_VARIABLE").status().message(),
              HasSubstr("is not set"));
  EXPECT_THAT(FollowKeyReference("sk-pasted").status().message(),
              AllOf(HasSubstr("env:NAME"), Not(HasSubstr("sk-pasted"))));
}

TEST(CostTest, APriceComesFromTheConfigurationThenTheCatalogueAndIsNeverGuessed) {
  const Json api = Must(ParseJson(
      R"({"p": {"models": {"m": {"temperature": false, "limit": {"context": 9, "output": 3},
      "cost": {"input": 2, "output": 10, "cache_read": 0.5, "tiers": [{"input": 4, "output": 20, "tier": {"size": 1000}}]}}, "free": {}}}})"));
  const Catalog catalog(Must(ConvertCatalog(api, {"p"})));
  const v1::ModelFacts facts = catalog.Find("p", "m");
  v1::TokenCounts tokens;
  tokens.set_prompt(1000);
  tokens.set_cache_read(600);
  tokens.set_completion(10);

  EXPECT_TRUE(facts.refuses_temperature());
  EXPECT_DOUBLE_EQ(CostOf(facts, tokens).value_or(-1), (400 * 2 + 600 * 0.5 + 10 * 10) / 1e6);
  EXPECT_EQ(CostOf(catalog.Find("p", "free"), tokens), std::nullopt);
  EXPECT_EQ(CostOf(catalog.Find("p", "m-2"), tokens), std::nullopt);
  EXPECT_EQ(CostOf(Endpoint("", "vllm/m").facts(), tokens), std::nullopt);
  EXPECT_EQ(
      CostOf(Endpoint("model_info: {vllm/m.1: {input_cost: 0, output_cost: 0}}", "hosted_vllm/m.1")
                 .facts(),
             tokens),
      0.0);
  EXPECT_NE(CostOf(Endpoint("providers: {openai: {api_key: k}}\nmodel_info: {openai/responses/m: "
                            "{input_cost: 1, output_cost: 1}}",
                            "openai/responses/m")
                       .facts(),
                   tokens),
            std::nullopt);
  tokens.set_prompt(1001);
  EXPECT_DOUBLE_EQ(CostOf(facts, tokens).value_or(-1), (1001 * 4 + 10 * 20) / 1e6);

  Dice dice;
  for (int i = 0; i < 1000; ++i) {
    const int prompt = 1 + dice.Below(2000);
    tokens.set_prompt(1 + dice.Below(prompt));
    tokens.set_cache_read(dice.Below(tokens.prompt()));
    tokens.set_cache_write(dice.Below(tokens.prompt() - tokens.cache_read()));
    ASSERT_LE(CostOf(facts, tokens).value_or(1), MostCostOf(facts, prompt, 10).value_or(0) + 1e-12);
  }
}

TEST(ConfigTest, ModelsAreChosenInTheDocumentedOrder) {
  const Config config = Parse(
      "model: l/default\nllm: {validator: {model: l/judge}}\nproviders: {l: {base_url: "
      "'http://127.0.0.1:1'}}");
  v1::Rules rules;
  for (const char* model : {"l/own", ""}) {
    v1::Validator& validator = *rules.add_validators();
    validator.set_id(*model != '\0' ? "own" : "plain");
    validator.set_model(model);
    validator.add_criteria("c");
  }
  const auto chosen = [&](const RunRequest& request) {
    v1::Credentials keys;
    const v1::RunSettings settings = Must(ChooseRunSettings(config, request, keys));
    return absl::StrCat(settings.judge_models().at("own").endpoints(0).model_id(), " ",
                        settings.judge_models().at("plain").endpoints(0).model_id(), " ",
                        settings.coder_model().endpoints(0).model_id());
  };
  v1::RunOptions flag;
  flag.set_model("l/flag");

  EXPECT_EQ(chosen({rules}), "own judge default");
  EXPECT_EQ(chosen({rules, flag}), "own flag flag");
  EXPECT_EQ(chosen({rules, flag, {{"validator:own", "l/signed"}, {"coder", "l/signed"}}}),
            "signed flag signed");
}

TEST(EditYamlTest, ChangesOneValueAndKeepsTheRest) {
  const std::string source =
      "# Top\r\na:\r\n    x: 1  # One\r\n    list:\r\n    - p\r\n    - q\r\n\r\n# About b\r\nb: "
      "{}\r\n";

  EXPECT_THAT(EditYaml(source, {"a", "list"}, "[r]"),
              IsOkAndHolds(
                  "# Top\r\na:\r\n    x: 1  # One\r\n    list: [r]\r\n\r\n# About b\r\nb: {}\r\n"));
  EXPECT_THAT(EditYaml(source, {"b", "c", "d"}, "2"),
              IsOkAndHolds(::testing::EndsWith("# About b\r\nb:\r\n  c:\r\n    d: 2\r\n")));
  EXPECT_THAT(EditYaml(source, {"a", "x"}, std::nullopt),
              IsOkAndHolds(StartsWith("# Top\r\na:\r\n    list:\r\n")));
  EXPECT_THAT(EditYaml("\xEF\xBB\xBF"
                       "a: 1",
                       {"a"}, "2"),
              IsOkAndHolds("a: 2\n"));
  EXPECT_THAT(EditYaml("a: &shared\n  x: 1\nb: *shared\n", {"a", "x"}, "2"),
              StatusIs(StatusCode::kFailedPrecondition));
}

TEST(EditYamlTest, WhateverIsSetIsReadBack) {
  Dice dice;
  const TempFolder folder = NewFolder();
  const Path path = folder.path() / "config.yml";
  Files expected;
  for (int i = 0; i < 100; ++i) {
    const auto key = dice.Pick<std::string>({"model", "llm.coder.model", "llm.validator.model",
                                             "providers.a.b.base_url", "providers.c.base_url"});
    expected[key] = dice.Pick<std::string>(
        {"plain", "null", "a: b # c", "'\"\\", "*star", "[x]", "é😀", "two\nlines", "007"});
    Must(Config::Change(path, key, expected[key]));
    const Config config = Must(Config::Load(path));
    for (const auto& [name, value] : expected)
      ASSERT_EQ(config.Text(name), value) << Contents(path);
  }
}

}  // namespace
}  // namespace snodo::test
