// The parts of an external coder's adapter that need no sandbox.
#include <absl/strings/str_replace.h>

#include "common/base/process.h"
#include "common/config/run_settings.h"
#include "tests/support/testing.h"
#include "worker/coders/gateway_calls.h"
#include "worker/coders/invocation.h"
#include "worker/coders/sign_in.h"
#include "worker/coders/transcript.h"
#include "worker/llm/wire.h"

namespace snodo::test {
namespace {

Json Parsed(std::string_view text) { return Must(ParseJson(text)); }

// "coder model judge", or the error.
std::string Choose(const std::string& yaml, const std::string& coder, const std::string& model,
                   const std::string& modes_coder = "") {
  const absl::StatusOr<Config> config = Config::Parse(
      "providers: {anthropic: {api_key: k}, openai: {api_key: k}, local: {base_url: "
      "'http://127.0.0.1:1/v1'}}\n" +
          yaml,
      "c.yml");
  if (!config.ok()) return std::string(config.status().message());
  v1::Rules rules;
  rules.mutable_mode()->set_coder(modes_coder);
  v1::Validator& judge = *rules.add_validators();
  judge.set_type("security");
  judge.add_criteria("c");
  RunRequest request{.rules = rules, .on_server = true};
  request.options.set_coder(coder);
  request.options.set_model(model);
  v1::Credentials credentials;
  const absl::StatusOr<v1::RunSettings> settings = ChooseRunSettings(*config, request, credentials);
  if (!settings.ok()) return std::string(settings.status().message());
  return absl::StrCat(settings->coder_name(), " ", settings->external_coder().model(), " ",
                      settings->judge_models().at("").endpoints(0).name());
}

TEST(CoderChoiceTest, AModelReachesAnExternalCoderOnlyUnderItsPrefix) {
  EXPECT_EQ(Choose("", "", "codex-cli/gpt-6.3-astra"), "codex-cli gpt-6.3-astra claude-sonnet-5-6");
  EXPECT_EQ(Choose("", "codex-cli", "gpt-6.3-astra"), "codex-cli gpt-6-luna gpt-6.3-astra");
  EXPECT_EQ(Choose("", "", "opencode-cli/local/qwen"), "opencode-cli qwen claude-sonnet-5-6");
  EXPECT_EQ(Choose("", "", "codex-cli/gpt-6-luna", "claude-cli"),
            "claude-cli claude-sonnet-5-6 claude-sonnet-5-6");
  EXPECT_EQ(Choose("model: claude-cli/claude-opus-5-6", "", ""),
            "claude-cli claude-opus-5-6 claude-opus-5-6");
  EXPECT_EQ(Choose("model: claude-cli/claude-opus-5-6", "litellm", ""), "litellm  claude-opus-5-6");
  EXPECT_EQ(Choose("coders: {mine: {program: m, model_prefix: my}}", "", "my/big"),
            "mine big claude-sonnet-5-6");
}

TEST(CoderChoiceTest, AWrongChoiceOrDescriptionIsRefusedByName) {
  EXPECT_THAT(Choose("", "claude", ""), HasSubstr("claude-cli, codex-cli"));
  EXPECT_THAT(Choose("", "", "claude-cli/gpt-6-luna"), HasSubstr("the coder speaks anthropic"));
  EXPECT_THAT(Choose("coders: {agy: {auth: Subscription}}", "agy", ""),
              HasSubstr("has no sign-in"));
  for (const auto& [fields, problem] :
       Files{{"hosts: [a]", "program` is not set"},
             {"program: m, argumnets: []", "arguments"},
             {"program: m, credential_paths: [../x]", "relative to the home"},
             {"program: m, files: [/etc/x=y]", "relative to the home"},
             {"program: m, environment: [A]", "NAME=VALUE"},
             {"program: m, key_formats: [soap]", "takes anthropic"},
             {"program: m, failure_pattern: '('", "regular expression"}}) {
    EXPECT_THAT(Choose("coders: {mine: {" + fields + "}}", "mine", ""), HasSubstr(problem));
  }
}

TEST(CoderInvocationTest, PromptsAndModelsReachTheProgramAsText) {
  Dice dice;
  for (int round = 0; round < 20; ++round) {
    std::string text = "x";
    for (int i = 0; i < 12; ++i)
      text += dice.Pick<std::string>(
          {"'", "\"", "$(id)", "`id`", "\\", "\nx", " ", "*", "{model}", "{prompt}", "$HOME", ";"});
    v1::CodeWork work;
    v1::ExternalCoder& coder = *work.mutable_external();
    coder.set_program("printf");
    coder.set_model(text);
    for (const char* argument : {"[%s]", "-p={prompt}", "{model}"}) coder.add_arguments(argument);

    const Invocation invocation = DescribeInvocation(work, "/", text);

    const Fd input = Must(MemoryFile(invocation.input));
    EXPECT_EQ(Must(RunProcess({.argv = {"sh", "-c", invocation.script}, .fds = {input.get()}})).out,
              absl::StrCat("[-p=", text, "][", text, "]"));
    EXPECT_THAT(DescribeInvocation(work, "/", std::string(200'000, 'x')).input,
                StartsWith("Your task is in /snodo/home/"));
  }
}

TEST(CoderTranscriptTest, HoweverOutputIsCutItCountsTheSameAndShowsNoPartOfASecret) {
  Dice dice;
  v1::ExternalCoder coder;
  coder.set_usage_event("step");
  coder.add_input_tokens("/a/in");
  KnownSecrets secrets;
  const std::string secret = "Z" + std::string(3000, 'Q');
  secrets.Add(secret);
  for (int round = 0; round < 30; ++round) {
    std::string output;
    const int steps = 1 + dice.Below(40);
    for (int i = 0; i < steps; ++i)
      absl::StrAppend(
          &output, secret, secret,
          "\n{\"type\":\"other step\",\"a\":{\"in\":5}}\n{\"type\":\"step\",\"a\":{\"in\":7}}\r\n");
    Transcript transcript(coder);
    for (size_t at = 0, size = 0; at < output.size(); at += size)
      transcript.Append(std::string_view(output).substr(at, size = 1 + dice.Below(5000)));
    EXPECT_EQ(transcript.tokens().prompt(), 7 * steps);
    EXPECT_THAT(transcript.Ending(secrets), AllOf(Not(HasSubstr("Q")), HasSubstr("step")));
  }
}

TEST(SignInTest, OnlyTokensAndTimesThatTheUserHasNotChangedAreTaken) {
  const Json before =
      Parsed(R"({"type": "an-ordinary-oauth-kind", "token_uri": "https://a.example/token",
      "a": {"access": "old-0123456789abcdef", "expires": 1, "refresh": "old-0123456789abcdef"}, "b": {"key": "old-0123456789abcdef"}})");
  const Json after = Parsed(
      R"({"type": "another-long-named-kind", "token_uri": "https://b.example/token", "added": 1,
      "a": {"access": "new-0123456789abcdef", "expires": 2, "refresh": ""}, "b": {"key": "lost-0123456789abcdef"}})");
  Json users = before;
  users["b"]["key"] = "users-0123456789abcdef";
  Json expected = users;
  expected["a"]["access"] = "new-0123456789abcdef";
  expected["a"]["expires"] = 2;
  KnownSecrets secrets;

  ApplyRenewals(before, after, users, secrets);

  EXPECT_EQ(users, expected);
  EXPECT_EQ(secrets.Mask("new-0123456789abcdef lost-0123456789abcdef"), "[masked] [masked]");
}

TEST(SignInTest, OfCodersThatStartTogetherTheSecondGetsWhatTheFirstRenewed) {
  const TempFolder folder = NewFolder();
  WriteFiles(folder.path(),
             {{"auth", R"({"token": "old-0123456789abcdef"})"}, {"one/x", ""}, {"two/x", ""}});
  v1::SignInFile file;
  file.set_path("auth");
  file.set_source((folder.path() / "auth").native());
  KnownSecrets secrets;
  const Cancellation never;
  SignIn first = Must(SignIn::Lend(file, "", folder.path() / "one", secrets, never));
  std::jthread second(
      [&] { EXPECT_THAT(SignIn::Lend(file, "", folder.path() / "two", secrets, never), IsOk()); });
  absl::SleepFor(absl::Milliseconds(100));

  WriteFiles(folder.path(), {{"one/auth", R"({"token": "new-0123456789abcdef"})"}});
  Must(first.Sync());

  second.join();
  EXPECT_THAT(Contents(folder.path() / "two/auth"), HasSubstr("new-"));
}

TEST(SignInTest, OtherServicesTokensAreNotLentAndOutliveARenewal) {
  const TempFolder folder = NewFolder();
  WriteFiles(
      folder.path(),
      {{"auth",
        R"({"own": {"token": "old-0123456789abcdef"}, "mcpOAuth": {"token": "mcp-0123456789abcdef"}})"},
       {"home/x", ""}});
  v1::SignInFile file;
  file.set_path("auth");
  file.set_source((folder.path() / "auth").native());
  KnownSecrets secrets;
  SignIn lent = Must(SignIn::Lend(file, "", folder.path() / "home", secrets, Cancellation()));
  EXPECT_THAT(Contents(folder.path() / "home/auth"),
              AllOf(HasSubstr("old-"), Not(HasSubstr("mcp"))));

  WriteFiles(folder.path(), {{"home/auth", R"({"own": {"token": "new-0123456789abcdef"}})"}});
  Must(lent.Return());

  EXPECT_THAT(Contents(folder.path() / "auth"), AllOf(HasSubstr("new-"), HasSubstr("mcp-")));
  EXPECT_THAT(CodersPart(R"({"a": {"key": "one"}, "b": {"key": "two"}})", "b/m"),
              AllOf(HasSubstr("two"), Not(HasSubstr("one"))));
  EXPECT_TRUE(secrets.FoundIn("new-0123456789abcdef", "old-0123456789abcdef"));
  EXPECT_FALSE(secrets.FoundIn("x old-0123456789abcdef", "old-0123456789abcdef"));
}

v1::ModelSettings ModelIn(v1::WireFormat format) {
  v1::ModelSettings model;
  model.set_max_tokens(100);
  v1::ModelEndpoint& endpoint = *model.add_endpoints();
  endpoint.set_wire_format(format);
  endpoint.set_base_url("http://provider/v9");
  endpoint.set_model_id("ours");
  return model;
}

TEST(GatewayTest, ACallIsAimedAtTheRunsModelAndBounded) {
  const GatewayCall chat = Must(
      AdmitCall(ModelIn(v1::WIRE_FORMAT_OPENAI), "/v1/chat/completions",
                R"({"model": "dear", "n": 9, "stream": true, "max_completion_tokens": 5000})"));
  EXPECT_EQ(chat.url, "http://provider/v9/chat/completions");
  EXPECT_EQ(
      chat.body,
      R"({"model":"ours","stream":true,"max_tokens":100,"stream_options":{"include_usage":true}})");
  const GatewayCall gemini =
      Must(AdmitCall(ModelIn(v1::WIRE_FORMAT_GEMINI), "/v1beta/models/dear:generateContent",
                     R"({"generationConfig": {"maxOutputTokens": 7, "candidate_count": 8}})"));
  EXPECT_EQ(gemini.url, "http://provider/v9/models/ours:generateContent");
  EXPECT_EQ(gemini.body, R"({"generationConfig":{"maxOutputTokens":7}})");
  EXPECT_EQ(gemini.max_tokens, 7);
}

TEST(GatewayTest, ACallCannotAskForADearerRate) {
  const GatewayCall call = Must(AdmitCall(
      ModelIn(v1::WIRE_FORMAT_ANTHROPIC), "/v1/messages",
      R"({"speed": "fast", "service_tier": "priority", "system": [{"cache_control": {"type": "ephemeral", "ttl": "1h"}}]})"));

  EXPECT_THAT(call.body, AllOf(HasSubstr("ephemeral"), Not(HasSubstr("fast")),
                               Not(HasSubstr("priority")), Not(HasSubstr("1h"))));
}

TEST(GatewayTest, OtherUsesOfTheKeyAreDenied) {
  const auto expect_denied = [](v1::WireFormat format, const char* path, const char* body) {
    EXPECT_THAT(AdmitCall(ModelIn(format), path, body), StatusIs(StatusCode::kPermissionDenied))
        << path << body;
  };
  for (const char* path :
       {"/v1/messages/batches", "/v1/messages/../files", "/v1/responses", "//v1/messages"})
    expect_denied(v1::WIRE_FORMAT_ANTHROPIC, path, "{}");
  for (
      const char* body :
      {"[]", "{", R"({"mcp_servers": []})", R"({"model": "a", "model": "b"})",
       R"({"messages": [{"content": [{"source": {"type": "url", "url": "https://a.example"}}]}]})"})
    expect_denied(v1::WIRE_FORMAT_ANTHROPIC, "/v1/messages", body);
  for (const char* body :
       {R"({"previous_response_id": "r"})",
        R"({"input": [{"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}]})"})
    expect_denied(v1::WIRE_FORMAT_OPENAI_RESPONSES, "/v1/responses", body);
  for (const char* body : {R"({"tools": [{"url_context": {}}]})",
                           R"({"tools": {"urlContext": {}}})", R"({"generation_config": {}})"})
    expect_denied(v1::WIRE_FORMAT_GEMINI, "/v1beta/models/m:generateContent", body);
}

TEST(GatewayTest, AReplyThatIsNotStreamedIsCountedToo) {
  for (
      const auto& [format, reply] : std::map<v1::WireFormat, std::string>{
          {v1::WIRE_FORMAT_ANTHROPIC,
           R"({"type": "message", "usage": {"input_tokens": 3, "cache_read_input_tokens": 10, "output_tokens": 8}})"},
          {v1::WIRE_FORMAT_OPENAI,
           R"({"choices": [], "usage": {"prompt_tokens": 13, "completion_tokens": 8}})"},
          {v1::WIRE_FORMAT_OPENAI_RESPONSES,
           R"({"error": null, "usage": {"input_tokens": 13, "output_tokens": 8}})"},
          {v1::WIRE_FORMAT_GEMINI,
           R"({"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 13, "candidatesTokenCount": 8}})"}}) {
    const std::unique_ptr<Wire> wire = MakeWire(format);
    Must(wire->ReadEvent(AsEvent(format, reply)));
    EXPECT_EQ(wire->tokens().prompt(), 13) << reply;
    EXPECT_EQ(wire->tokens().completion(), 8) << reply;
  }
}

}  // namespace
}  // namespace snodo::test
