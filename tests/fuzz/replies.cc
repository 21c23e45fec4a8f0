// What providers, models and sandboxed programs send.
#include <absl/strings/str_join.h>
#include <sys/socket.h>

#include "common/base/text.h"
#include "common/models/catalog.h"
#include "tests/fuzz/target.h"
#include "tests/support/model_formats.h"
#include "worker/coders/gateway_calls.h"
#include "worker/coders/transcript.h"
#include "worker/council/stage_text.h"
#include "worker/judges/answers.h"
#include "worker/llm/event_stream.h"
#include "worker/llm/failure.h"
#include "worker/llm/wire.h"
#include "worker/sandbox/proxy.h"

namespace snodo::fuzz {
namespace {

const test::ModelAnswer& SomeAnswer() {
  static const test::ModelAnswer kAnswer{.text = "Reading",
                                         .calls = {{"read_file", {{"path", "a"}}}}};
  return kAnswer;
}

// A reply that has been read can be sent back.
Target::Run ReadStream(v1::WireFormat format) {
  return [format](std::string_view input) {
    const std::unique_ptr<Wire> wire = MakeWire(format);
    EventStream events([&](std::string_view data) { return wire->ReadEvent(data); });
    if (!events.Feed(input.substr(0, input.size() / 2)).ok() ||
        !events.Feed(input.substr(input.size() / 2)).ok())
      return;
    const absl::StatusOr<Reply> reply = wire->Finish();
    if (!reply.ok()) return;
    CHECK(reply->stop == Reply::Stop::kFinished || reply->calls.empty());
    CHECK(wire->tokens().prompt() >= 0 && wire->tokens().completion() >= 0);
    Conversation conversation{.messages = {"Go", *reply}};
    std::vector<ToolResult> results;
    results.reserve(reply->calls.size());
    for (const ToolCall& call : reply->calls) results.push_back({call.id, "done"});
    if (!results.empty()) conversation.messages.emplace_back(results);
    DumpJson(MakeWire(format)->Request({v1::ModelEndpoint(), conversation, 100}).body);
  };
}

const Target kAnthropic("anthropic", {absl::StrJoin(test::AnthropicEvents(SomeAnswer(), 0), "")},
                        ReadStream(v1::WIRE_FORMAT_ANTHROPIC));
const Target kChat("openai", {absl::StrJoin(test::OpenAiEvents(SomeAnswer(), 0, true), "")},
                   ReadStream(v1::WIRE_FORMAT_OPENAI));
const Target kResponses("responses", {absl::StrJoin(test::ResponsesEvents(SomeAnswer(), 0), "")},
                        ReadStream(v1::WIRE_FORMAT_OPENAI_RESPONSES));
const Target kGemini("gemini", {absl::StrJoin(test::GeminiEvents(SomeAnswer()), "")},
                     ReadStream(v1::WIRE_FORMAT_GEMINI));

const Target kRefusal("refusal",
                      {"1.5\n--\n{\"error\": {\"message\": \"Slow\", \"code\": 429, \"details\": "
                       "[{\"retryDelay\": \"2s\"}]}}"},
                      [](std::string_view input) {
                        const auto [wait, body] = Halves(input);
                        for (const char* header : {"retry-after", "retry-after-ms", "other"})
                          Failure::OfResponse(
                              {429, {{header, std::string(wait)}}, std::string(body)});
                        DescribeProviderError(ParseJson(body).value_or(Json()));
                      });

const Target kCatalog(
    "catalog",
    {R"({"p": {"models": {"m": {"tool_call": true, "temperature": false, "modalities": {"output": ["text"]}, "limit": {"context": 9, "output": 1}, "cost": {"input": 1, "output": 2, "tiers": [{"input": 2, "output": 3, "tier": {"size": 5}}]}}}}})",
     "p\tm\t9\t1\tfixed\t0 1 2 3 4\n"},
    [](std::string_view input) {
      Catalog(ConvertCatalog(ParseJson(input).value_or(Json()), {"p"}).value_or(std::string(input)))
          .Find("p", "m");
    });

const Target kAnswer(
    "answer",
    {"Here:\n```json\n{\"severity\": \"warn\", \"justification\": \"x\", \"cited_criteria\": [1], "
     "\"tool_access_missing\": {\"criterion\": 1, \"capability\": \"y\"}}\n```",
     R"({"proposal": "a", "review": "b", "findings": [{"about": "elm", "text": "c", "blocker": true}], "decision": "d", "confidence": 0.5, "answers": [], "accept": false, "reasons": ["e"]})"},
    [](std::string_view input) {
      if (const auto verdict = ReadVerdictReply(input); verdict.ok())
        CHECK(v1::Verdict().ParseFromString(verdict->SerializeAsString()));
      const Json object = ReadJsonReply(input).value_or(Json());
      v1::DeliberateWork work;
      work.add_peers("elm");
      for (int stage = v1::COUNCIL_STAGE_PLAN; stage <= v1::CouncilStage_MAX; ++stage) {
        work.set_stage(static_cast<v1::CouncilStage>(stage));
        if (const auto statement = ReadStatement(work, object); statement.ok())
          CHECK(v1::Statement().ParseFromString(statement->SerializeAsString()));
      }
    });

// Whatever a coder asks for, the key goes to the run's own address.
const Target kGateway("gateway",
                      {"/v1/messages\n--\n{\"model\": \"x\", \"max_tokens\": 9, \"stream\": true, "
                       "\"messages\": [{\"role\": \"user\", \"content\": [{\"type\": \"text\", "
                       "\"text\": \"a\"}]}], \"tools\": [{\"name\": \"t\"}]}",
                       "/v1/chat/completions\n--\n{\"messages\": [], \"n\": 1}",
                       "/v1/responses\n--\n{\"input\": [], \"store\": false}",
                       "/v1beta/models/x:generateContent\n--\n{\"contents\": [], "
                       "\"generationConfig\": {\"maxOutputTokens\": 5}}"},
                      [](std::string_view input) {
                        const auto [path, body] = Halves(input);
                        v1::ModelSettings model;
                        model.set_max_tokens(100);
                        model.add_endpoints()->set_base_url("http://127.0.0.1:1/v1");
                        for (int number = v1::WIRE_FORMAT_OPENAI; number <= v1::WireFormat_MAX;
                             ++number) {
                          const auto format = static_cast<v1::WireFormat>(number);
                          model.mutable_endpoints(0)->set_wire_format(format);
                          if (const auto call = AdmitCall(model, path, body); call.ok())
                            CHECK(call->url.starts_with("http://127.0.0.1:1/v1/") &&
                                  call->max_tokens > 0 && call->max_tokens <= 100);
                          AsEvent(format, body);
                        }
                      });

const Target kTranscript(
    "transcript", {"text\n{\"type\": \"result\", \"usage\": {\"in\": 5, \"out\": 6}}\nfailed"},
    [](std::string_view input) {
      v1::ExternalCoder coder;
      coder.set_usage_event("result");
      coder.add_input_tokens("/usage/in");
      coder.add_output_tokens("/usage/out");
      coder.set_failure_pattern("^failed");
      Transcript transcript(coder);
      transcript.Append(input);
      transcript.Append(input);
      transcript.Finish();
      CHECK(transcript.tokens().prompt() >= 0 && transcript.tokens().completion() >= 0);
      transcript.Ending(KnownSecrets());
    });

// No host is allowed, so nothing is ever connected to.
const Target kProxy("proxy",
                    {"CONNECT example.com:443 HTTP/1.1\r\nHost: example.com\r\n\r\n",
                     "GET http://example.com:81/a HTTP/1.1\r\nConnection: keep-alive\r\n\r\n"},
                    [](std::string_view input) {
                      std::array<int, 2> ends{};
                      CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
                      const Fd client(ends[0]);
                      Proxy proxy([] { return std::vector<std::string>(); });
                      proxy.Adopt(Fd(ends[1]));
                      send(client.get(), input.data(), input.size(), MSG_NOSIGNAL);
                      shutdown(client.get(), SHUT_WR);
                      std::string answer;
                      ReadAll(client.get(), [&](std::string_view bytes) {
                        answer.append(bytes);
                        return absl::OkStatus();
                      }).IgnoreError();
                      CHECK(!answer.starts_with("HTTP/1.1 2")) << answer;
                    });

}  // namespace
}  // namespace snodo::fuzz
