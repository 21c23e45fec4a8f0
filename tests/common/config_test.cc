#include "common/config/config.h"

#include "common/config/providers.h"
#include "common/config/run_settings.h"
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
              AllOf(HasSubstr("c.yml:3:5"), HasSubstr("its keys are model, temperature")));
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
