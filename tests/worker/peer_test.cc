// The model client against servers that other people wrote.
#include <fcntl.h>

#include "common/base/process.h"
#include "tests/support/http_server.h"
#include "tests/support/own_network.h"
#include "tests/support/paths.h"
#include "tests/support/testing.h"
#include "worker/llm/model.h"

namespace snodo::test {
namespace {

constexpr int kMockPort = 4010;
constexpr int kProxyPort = 4000;

// Left to itself, the mock ends a Gemini tool call with a reason that Gemini does not have.
constexpr const char* kFixtures = R"({"fixtures": [
  {"match": {"userMessage": "Weather", "hasToolResult": true}, "response": {"content": "It is sunny in both towns, é."}},
  {"match": {"userMessage": "Weather", "model": "gemini-m"}, "response": {"finishReason": "stop", "toolCalls": [
    {"name": "look", "arguments": {"town": "Llanfairpwllgwyngyll"}}, {"name": "look", "arguments": {"town": "Ely"}}]}},
  {"match": {"userMessage": "Weather"}, "response": {"toolCalls": [
    {"name": "look", "arguments": {"town": "Llanfairpwllgwyngyll"}}, {"name": "look", "arguments": {"town": "Ely"}}]}},
  {"match": {"userMessage": "Ramble"}, "response": {"content": "And so", "finishReason": "length"}},
  {"match": {"userMessage": "Fail"}, "response": {"error": {"message": "No such luck", "type": "invalid_request_error"}, "status": 400}}]})";

// Runs in a network of its own, so the peers' fixed ports are free and they can reach nothing.
class PeerTest : public ::testing::Test {
 protected:
  Process Serve(int port, const std::vector<std::string>& argv) {
    const Path log = folder.path() / absl::StrCat(port);
    const Fd file = Must(OpenFile(log, O_WRONLY | O_CREAT | O_APPEND));
    Process process = Must(Process::Start(
        {.argv = argv, .directory = folder.path(), .fds = {-1, file.get(), file.get()}}));
    WaitUntil(
        argv.back() + " listens",
        [&] { return IsListening(port) || process.Wait(absl::ZeroDuration()); }, absl::Minutes(5));
    if (!IsListening(port)) throw std::runtime_error(Contents(log));
    return process;
  }

  Process ServeMock() {
    WriteFiles(folder.path(), {{"fixtures.json", kFixtures}});
    return Serve(kMockPort,
                 {"node", BuildFolder() / "node_modules/@copilotkit/aimock/dist/cli.js", "-h",
                  "127.0.0.1", "-p", absl::StrCat(kMockPort), "--strict", "-f", "fixtures.json"});
  }

  static void Converse(v1::WireFormat format, int port) {
    SCOPED_TRACE(v1::WireFormat_Name(format));
    const bool gemini = format == v1::WIRE_FORMAT_GEMINI;
    v1::ModelSettings settings;
    v1::ModelEndpoint& endpoint = *settings.add_endpoints();
    endpoint.set_model_id(gemini ? "gemini-m" : "m");
    endpoint.set_wire_format(format);
    endpoint.set_base_url(absl::StrCat("http://127.0.0.1:", port, gemini ? "/v1beta" : "/v1"));
    settings.set_max_tokens(100);
    settings.set_silence_timeout_seconds(120);
    const Cancellation never;
    StepContext context{.cancellation = never};
    Model model(settings, 0, "coder", context);
    const Json schema = {{"type", "object"}, {"properties", {{"town", {{"type", "string"}}}}}};
    Conversation conversation{
        .system = "Be brief.", .tools = {{"look", "Looks", schema}}, .messages = {"Weather"}};

    const Reply asking = Must(model.Complete(conversation));
    ASSERT_THAT(asking.calls, SizeIs(2));
    EXPECT_EQ(TextMember(Must(ParseJson(asking.calls[0].arguments)), "town"),
              "Llanfairpwllgwyngyll");
    conversation.messages.emplace_back(asking);
    conversation.messages.emplace_back(
        std::vector<ToolResult>{{asking.calls[0].id, "sun"}, {asking.calls[1].id, "sun"}});
    const Reply answer = Must(model.Complete(conversation));
    EXPECT_EQ(answer.text, "It is sunny in both towns, é.");
    EXPECT_EQ(answer.stop, Reply::Stop::kFinished);
    EXPECT_EQ(Must(model.Complete({.system = "s", .messages = {"Ramble"}})).stop,
              Reply::Stop::kCutOff);
    EXPECT_THAT(model.Complete({.system = "s", .messages = {"Fail"}}),
                StatusIs(StatusCode::kUnavailable, HasSubstr("No such luck")));
  }

  TempFolder folder = NewFolder();
};

TEST_F(PeerTest, EachFormatWorksAgainstAimock) {
  if (!EnterOwnNetwork()) return;
  const Process mock = ServeMock();

  for (const v1::WireFormat format : {v1::WIRE_FORMAT_OPENAI, v1::WIRE_FORMAT_OPENAI_RESPONSES,
                                      v1::WIRE_FORMAT_ANTHROPIC, v1::WIRE_FORMAT_GEMINI})
    Converse(format, kMockPort);
}

TEST_F(PeerTest, TheOpenAiFormatWorksThroughALiteLlmProxy) {
  if (!EnterOwnNetwork()) return;
  const Process mock = ServeMock();
  // The proxy imports a package for signing in, which conda-forge lacks and this test does not use.
  WriteFiles(folder.path(),
             {{"fastapi_sso/sso/base.py",
               "from pydantic import BaseModel as OpenID\nDiscoveryDocument = dict\n"},
              {"fastapi_sso/sso/microsoft.py", "MicrosoftSSO = object\n"},
              {"proxy.yml", absl::StrCat("model_list: [{model_name: m, litellm_params: {model: "
                                         "openai/m, api_key: k, api_base: 'http://127.0.0.1:",
                                         kMockPort, "/v1'}}]")}});
  const Process proxy = Serve(
      kProxyPort, {"env", "PYTHONPATH=.", "LITELLM_LOCAL_MODEL_COST_MAP=True",
                   BuildFolder() / "litellm/bin/litellm", "--host", "127.0.0.1", "--port",
                   absl::StrCat(kProxyPort), "--telemetry", "False", "--config", "proxy.yml"});

  Converse(v1::WIRE_FORMAT_OPENAI, kProxyPort);
}

}  // namespace
}  // namespace snodo::test
