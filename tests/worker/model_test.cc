#include "worker/llm/model.h"

#include <absl/time/clock.h>

#include <atomic>
#include <future>

#include "tests/support/model_server.h"
#include "tests/support/testing.h"
#include "worker/llm/event_stream.h"
#include "worker/llm/wire.h"

namespace snodo::test {
namespace {

using Flaw = ModelAnswer::Flaw;

class ModelTest : public ::testing::TestWithParam<v1::WireFormat> {
 protected:
  ModelTest() {
    v1::ModelEndpoint& endpoint = *settings.add_endpoints();
    endpoint.set_provider("p");
    endpoint.set_model_id("m");
    endpoint.set_wire_format(GetParam());
    endpoint.set_base_url(GetParam() == v1::WIRE_FORMAT_GEMINI ? server.gemini_url()
                                                               : server.base_url());
    settings.set_max_tokens(100);
    settings.set_retries(1);
    settings.set_silence_timeout_seconds(1);
    (*context.credentials.mutable_api_keys())["p"] = kProviderKey;
  }

  absl::StatusOr<Reply> Complete() {
    return Model(settings, 0, "coder", context).Complete(conversation);
  }

  v1::ModelFacts& facts() { return *settings.mutable_endpoints(0)->mutable_facts(); }
  ModelCalls Metered() {
    ModelCalls all;
    Must(context.meter.Send([&](const ModelCalls& calls) {
      all = calls;
      return absl::OkStatus();
    }));
    return all;
  }

  ModelServer server;
  v1::ModelSettings settings;
  Cancellation cancellation;
  StepContext context{.cancellation = cancellation};
  Conversation conversation{
      .system = "Be brief.",
      .tools = {{"act", "Acts", {{"type", "object"}, {"properties", Json::object()}}}},
      .messages = {"Go"}};
};

TEST_P(ModelTest, M3AssemblesCallsAndReturnsReasoningUnchangedEvenAfterAReplay) {
  server.Script([](const ModelCall&) {
    return ModelAnswer{.text = "Acting é", .calls = {{"act", {{"n", 1}}}, {"act", {{"n", 2}}}}};
  });
  std::deque<v1::Checkpoint> saved;
  context.journal = Journal({}, [&](int, const v1::Checkpoint& checkpoint) {
    saved.push_back(checkpoint);
    return absl::OkStatus();
  });
  Must(Complete());
  Must(context.journal.Flush());
  context.journal = Journal(saved, [](int index, const v1::Checkpoint&) {
    return index == 1 ? absl::OkStatus() : absl::InternalError("index");
  });

  const Reply reply = Must(Complete());

  EXPECT_THAT(server.calls(), SizeIs(1));
  EXPECT_EQ(reply.text, "Acting é");
  ASSERT_THAT(reply.calls, SizeIs(2));
  EXPECT_EQ(reply.calls[1].arguments, R"({"n":2})");
  EXPECT_EQ(reply.prompt_tokens, 100);
  EXPECT_EQ(reply.completion_tokens, 20);
  conversation.messages.emplace_back(reply);
  conversation.messages.emplace_back(
      std::vector<ToolResult>{{reply.calls[0].id, "one"}, {reply.calls[1].id, "two", true}});
  EXPECT_THAT(Complete().status(), IsOk());
  EXPECT_THAT(context.journal.Flush(), IsOk());
}

TEST_P(ModelTest, M1AStreamThatBreaksOffIsRetriedAndThenAnError) {
  for (const Flaw flaw :
       {Flaw::kEndsEarly, Flaw::kDropsConnection, Flaw::kFallsSilent, Flaw::kErrorEvent}) {
    const size_t before = server.calls().size();
    server.Script([=](const ModelCall&) {
      return ModelAnswer{.calls = {{"act", {{"n", 1}}}}, .flaw = flaw};
    });

    EXPECT_THAT(Complete().status(),
                StatusIs(StatusCode::kUnavailable, HasSubstr("tried 2 times")));
    EXPECT_EQ(server.calls().size(), before + 2);
  }
}

TEST_P(ModelTest, ACutOffOrRefusedReplyHasNoCalls) {
  for (const Flaw flaw : {Flaw::kOutOfTokens, Flaw::kRefusal}) {
    server.Script([=](const ModelCall&) {
      return ModelAnswer{.calls = {{"act", Json::object()}}, .flaw = flaw};
    });
    const Reply reply = Must(Complete());
    EXPECT_THAT(reply.calls, IsEmpty());
    EXPECT_EQ(reply.stop, flaw == Flaw::kRefusal ? Reply::Stop::kRefused : Reply::Stop::kCutOff);
  }
}

TEST_P(ModelTest, OnlyPassingFaultsAreRetried) {
  for (const auto& [status, message, retried] : std::vector<std::tuple<int, std::string, bool>>{
           {429, "Slow down", true},
           {529, "Overloaded", true},
           {400, "Bad", false},
           {429, "insufficient_quota", false},
           {429, "GenerateRequestsPerDayPerProjectPerModel", false}}) {
    std::atomic<int> tries = 0;
    server.Script([&](const ModelCall&) {
      return ++tries == 1 ? ModelAnswer{.text = message, .status = status}
                          : ModelAnswer{.text = "Fine"};
    });
    EXPECT_EQ(Complete().ok(), retried) << message;
  }
}

TEST_P(ModelTest, AKeyThatTheProviderEchoesIsMasked) {
  (*context.credentials.mutable_api_keys())["p"] = "the-wrong-key";

  EXPECT_THAT(Complete().status().message(),
              AllOf(HasSubstr("check the key for `p`"), HasSubstr("[masked]"),
                    Not(HasSubstr("the-wrong-key"))));
}

TEST_P(ModelTest, EachServedCallIsPricedAndOneWithoutCountsCostsAnUnknownSum) {
  v1::Price& price = *facts().add_prices();
  price.set_input(1000);
  price.set_cache_write(1000);
  price.set_cache_read(100);
  price.set_output(5000);
  for (const ModelAnswer& answer :
       {ModelAnswer{.text = "a"}, ModelAnswer{.text = "b", .prompt_tokens = 0},
        ModelAnswer{.text = "Bad", .status = 400}}) {
    server.Script([=](const ModelCall&) { return answer; });
    Complete().IgnoreError();
  }

  const ModelCalls calls = Metered();

  ASSERT_THAT(calls, SizeIs(2));
  EXPECT_EQ(calls[0].tokens().cache_read(), 60);
  EXPECT_NEAR(calls[0].cost(), (40 * 1000 + 60 * 100 + 20 * 5000) / 1e6, 1e-12);
  EXPECT_FALSE(calls[1].has_tokens() || calls[1].has_cost());
  EXPECT_GT(calls[1].most_cost(), 100 * 5000 / 1e6);
}

TEST_P(ModelTest, APromptOverTheContextIsAnErrorHoweverThatComesToLight) {
  std::string words;
  for (int i = 0; i < 9000; ++i) words += "word ";
  conversation.messages = {words};
  const auto too_long = StatusIs(StatusCode::kOutOfRange, HasSubstr("does not fit the context"));

  server.Script(
      [](const ModelCall&) { return ModelAnswer{.text = "Fine", .prompt_tokens = 4096}; });
  EXPECT_THAT(Complete(), too_long);
  server.Script([](const ModelCall&) {
    return ModelAnswer{.text = "prompt is too long: 9000 tokens", .status = 400};
  });
  EXPECT_THAT(Complete(), too_long);
  facts().set_context_tokens(8192);
  EXPECT_THAT(Complete(), too_long);
  EXPECT_THAT(server.calls(), SizeIs(2));
  settings.set_max_tokens(8000);
  facts().set_context_tokens(17'000);
  server.Script(
      [](const ModelCall&) { return ModelAnswer{.text = "And", .flaw = Flaw::kOutOfTokens}; });
  EXPECT_THAT(Complete(), too_long);
}

TEST_P(ModelTest, SendsOnlyWhatTheModelTakesOverOneConnection) {
  settings.set_temperature(0.25);
  settings.set_reasoning_effort("high");
  (*context.credentials.mutable_extra_headers())["p"] = "X-Session: of {task_id}\n";
  context.task_id = "task_1";
  Must(Complete());
  facts().set_refuses_temperature(true);
  facts().set_output_tokens(77);
  Must(Complete());

  const std::vector<ModelCall> calls = server.calls();
  EXPECT_THAT(calls[0].request.body,
              AllOf(HasSubstr("0.25"), HasSubstr("\"high\""), HasSubstr("okens\":100")));
  EXPECT_THAT(calls[1].request.body, AllOf(Not(HasSubstr("temperature")), HasSubstr("okens\":77")));
  EXPECT_EQ(calls[0].request.headers.at("x-session"), "of task_1");
  EXPECT_EQ(calls[0].request.client_port, calls[1].request.client_port);
}

TEST_P(ModelTest, ARateLimitHoldsBackEveryCallerAndFailsNone) {
  settings.set_retries(0);
  absl::Mutex mutex;
  absl::Time lifts = absl::InfinitePast();
  int refused = 0;
  int early = 0;
  server.Script([&](const ModelCall&) {
    const absl::MutexLock lock(mutex);
    early += absl::Now() < lifts ? 1 : 0;
    if (refused == 3) return ModelAnswer{.text = "Fine"};
    const int wait = ++refused == 1 ? 300 : 1;
    if (refused == 1) lifts = absl::Now() + absl::Milliseconds(wait);
    return ModelAnswer{.text = "Slow down", .status = 429, .retry_after_ms = wait};
  });
  std::vector<std::future<absl::Status>> others;
  context.say = [&](const std::string&) {
    for (int i = 0; i < 4; ++i) {
      others.push_back(std::async([&] {
        StepContext own{.cancellation = cancellation, .credentials = context.credentials};
        return Model(settings, 0, "validator", own).Complete(conversation).status();
      }));
    }
  };

  EXPECT_THAT(Complete(), IsOk());

  ASSERT_THAT(others, SizeIs(4));
  for (auto& other : others) EXPECT_THAT(other.get(), IsOk());
  EXPECT_EQ(early, 0);
}

TEST_P(ModelTest, ARateLimitThatNeverLiftsEndsTheCall) {
  server.Script([](const ModelCall&) { return ModelAnswer{.text = "Slow down", .status = 429}; });
  Model model(settings, 0, "coder", context);
  model.set_rate_patience(absl::Milliseconds(100));

  EXPECT_THAT(
      model.Complete(conversation),
      StatusIs(StatusCode::kUnavailable, AllOf(HasSubstr("Slow down"), HasSubstr("not lifting"))));
  EXPECT_THAT(Metered(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Formats, ModelTest,
                         ::testing::Values(v1::WIRE_FORMAT_OPENAI, v1::WIRE_FORMAT_ANTHROPIC,
                                           v1::WIRE_FORMAT_OPENAI_RESPONSES,
                                           v1::WIRE_FORMAT_GEMINI));

TEST(WireTest, M3AGatewaysReasoningAndSignaturesGoBackWhole) {
  const std::unique_ptr<Wire> wire = MakeWire(v1::WIRE_FORMAT_OPENAI);
  for (
      const char* delta :
      {R"("reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "Let me "}])",
       R"("reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "think."}])",
       R"("reasoning_details": [{"type": "reasoning.text", "index": 0, "signature": "s"}])",
       R"("tool_calls": [{"index": 0, "id": "c", "function": {"name": "act"}, "extra_content": {"google": {"thought_signature": "g"}}}])"})
    Must(wire->ReadEvent(
        absl::StrCat(R"({"choices": [{"finish_reason": "tool_calls", "delta": {)", delta, "}}]}")));
  const Conversation conversation{
      .messages = {"Go", Must(wire->Finish()), std::vector<ToolResult>{{"c", "done"}}, "Shorter"}};

  const Json messages = wire->Request({v1::ModelEndpoint(), conversation}).body["messages"];

  EXPECT_EQ(DumpJson(messages[2]["reasoning_details"]),
            R"([{"type":"reasoning.text","index":0,"text":"Let me think.","signature":"s"}])");
  EXPECT_EQ(messages[2]["tool_calls"][0]["extra_content"]["google"]["thought_signature"], "g");
  EXPECT_EQ(messages.back()["content"], "done\n\nShorter");
}

TEST(WireTest, OlderModelsAreGivenAnEffortAsACountOfTokens) {
  const auto body = [](v1::WireFormat format, const char* id) {
    v1::ModelEndpoint endpoint;
    endpoint.set_model_id(id);
    return DumpJson(MakeWire(format)
                        ->Request({endpoint, {.messages = {"Go"}}, 16'000, std::nullopt, "medium"})
                        .body);
  };

  EXPECT_THAT(body(v1::WIRE_FORMAT_ANTHROPIC, "claude-haiku-4-5-20251001"),
              HasSubstr(R"("budget_tokens":4000)"));
  EXPECT_THAT(body(v1::WIRE_FORMAT_ANTHROPIC, "claude-opus-4-6"), HasSubstr("adaptive"));
  EXPECT_THAT(body(v1::WIRE_FORMAT_GEMINI, "gemini-2.5-pro"),
              HasSubstr(R"("thinkingBudget":4000)"));
}

TEST(EventStreamTest, GivesTheSameEventsHoweverTheBytesAreCut) {
  Dice dice;
  for (int i = 0; i < 500; ++i) {
    std::vector<std::string> events;
    EventStream stream([&](std::string_view data) {
      events.emplace_back(data);
      return absl::OkStatus();
    });
    for (std::string_view rest =
             ": note\r\n\r\nevent: x\r\ndata: a\r\ndata:b\r\n\r\ndata:  c\n\ndata: d\r\rdata: "
             "unfinished\n";
         !rest.empty();) {
      const std::string_view piece = rest.substr(0, 1 + dice.Below(7));
      Must(stream.Feed(piece));
      rest.remove_prefix(piece.size());
    }
    ASSERT_THAT(events, ElementsAre("a\nb", " c", "d"));
  }
}

}  // namespace
}  // namespace snodo::test
