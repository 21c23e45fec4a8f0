#include "worker/llm/model.h"

#include <atomic>

#include "tests/support/model_server.h"
#include "tests/support/testing.h"
#include "worker/llm/event_stream.h"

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
    endpoint.set_base_url(server.base_url());
    settings.set_max_tokens(100);
    settings.set_retries(1);
    settings.set_silence_timeout_seconds(1);
    (*context.credentials.mutable_api_keys())["p"] = kProviderKey;
  }

  absl::StatusOr<Reply> Complete() {
    return Model(settings, 0, "coder", context).Complete(conversation);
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

TEST_P(ModelTest, AssemblesCallsAndReturnsReasoningUnchangedEvenAfterAReplay) {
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
  for (const auto& [status, message, retried] :
       std::vector<std::tuple<int, std::string, bool>>{{429, "Slow down", true},
                                                       {529, "Overloaded", true},
                                                       {400, "Bad", false},
                                                       {429, "insufficient_quota", false}}) {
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

INSTANTIATE_TEST_SUITE_P(Formats, ModelTest,
                         ::testing::Values(v1::WIRE_FORMAT_OPENAI, v1::WIRE_FORMAT_ANTHROPIC));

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
