#include "worker/judges/hearing.h"

#include "common/base/text.h"
#include "worker/judges/answers.h"
#include "worker/prompts/prompts.h"

namespace snodo {
namespace {

constexpr std::string_view kSubmit = "submit_verdict";
constexpr int kMaxFreeTurns = 3;
constexpr int kMaxMisses = 2;
constexpr size_t kMaxCallsInTurn = 20;

ToolSpec SubmitSpec() {
  ToolSpec spec = MakeToolSpec(
      std::string(kSubmit), "Give your verdict, which ends your work.",
      {{"task_id", "string", "The task's id, exactly as given"},
       {"justification", "string", "Your findings, and what would satisfy you"},
       {"severity", "string", "Your verdict"},
       {"cited_criteria", "array", "Numbers of the criteria that are broken", false},
       {"tool_access_missing", "object", "Only where your instructions call for it", false}});
  Json& properties = spec.parameters["properties"];
  properties["severity"]["enum"] = Json::array({"pass", "warn", "blocker"});
  properties["cited_criteria"]["items"] = {{"type", "integer"}};
  properties["tool_access_missing"]["properties"] = {{"criterion", {{"type", "integer"}}},
                                                     {"capability", {{"type", "string"}}}};
  return spec;
}

absl::Status NoVerdict(std::string_view why) {
  return AsFault(v1::FAULT_KIND_MODEL, InvalidArgument("the judge gave no usable verdict: ", why));
}

}  // namespace

absl::StatusOr<Reply> Hearing::Ask(const Conversation& conversation) {
  ABSL_ASSIGN_OR_RETURN(Reply reply, model_.Complete(conversation));
  if (reply.stop == Reply::Stop::kRefused) return NoVerdict("the model refused");
  if (reply.stop == Reply::Stop::kCutOff)
    return NoVerdict("its reply was cut off; raise `llm.validator.max_tokens`");
  return reply;
}

absl::StatusOr<std::optional<v1::Verdict>> Hearing::TakeVerdict(const Reply& reply,
                                                                std::string& correction) {
  const auto submissions = std::ranges::count(reply.calls, kSubmit, &ToolCall::name);
  correction = "Call submit_verdict. Nothing else is a verdict.";
  if (submissions == 0) return std::nullopt;
  has_answered_ = true;
  if (submissions > 1) return NoVerdict("it submitted several at once");

  const absl::StatusOr<Json> arguments =
      ParseJson(std::ranges::find(reply.calls, kSubmit, &ToolCall::name)->arguments);
  if (arguments.ok() && TextMember(*arguments, "task_id") != task_id_)
    return NoVerdict("it did not give this task's id");
  absl::StatusOr<v1::Verdict> verdict =
      arguments.ok() ? ReadVerdict(*arguments) : arguments.status();
  if (!verdict.ok()) {
    correction = verdict.status().message();
    return std::nullopt;
  }
  verdict->mutable_examined()->Assign(examined_.begin(), examined_.end());
  return *std::move(verdict);
}

absl::StatusOr<std::vector<ToolResult>> Hearing::AnswerCalls(const Reply& reply,
                                                             const std::string& correction,
                                                             bool& anything_new) {
  std::vector<ToolResult> results;
  for (const ToolCall& call : reply.calls) {
    const std::string signature = CallSignature(call);
    if (std::ranges::contains(signatures_, signature)) {
      results.push_back({call.id, "You have asked for this already; the answer is above."});
      continue;
    }
    anything_new = true;
    if (call.name == kSubmit || results.size() >= kMaxCallsInTurn) {
      results.push_back({call.id, call.name == kSubmit ? correction : "Too many calls in one turn.",
                         /*is_error=*/true});
      continue;
    }
    absl::StatusOr<ToolResult> result = RunTool(tools_, call);
    if (!result.ok())
      return AsFault(v1::FAULT_KIND_MODEL,
                     Annotate(result.status(), "the judge's tool " + call.name));
    if (!result->is_error) {
      signatures_.push_back(signature);
      examined_.push_back(ToUtf8(DescribeCall(call)));
      absl::StrAppend(&evidence_, result->text, "\n");
    }
    results.push_back(*std::move(result));
  }
  return results;
}

absl::StatusOr<v1::Verdict> Hearing::Run(const std::string& system, const std::string& request) {
  Conversation conversation{.system = system, .messages = {request}};
  if (tools_.empty()) {
    ABSL_ASSIGN_OR_RETURN(const Reply reply, Ask(conversation));
    has_answered_ = true;
    absl::StatusOr<v1::Verdict> verdict = ReadVerdictReply(reply.text);
    return verdict.ok() ? verdict : NoVerdict(verdict.status().message());
  }

  for (const Tool& tool : tools_) conversation.tools.push_back(tool.spec);
  conversation.tools.push_back(SubmitSpec());
  for (int turn = 1, free_turns = 0; turn < max_turns_ && free_turns < kMaxFreeTurns;) {
    ABSL_ASSIGN_OR_RETURN(Reply reply, Ask(conversation));
    std::string correction;
    ABSL_ASSIGN_OR_RETURN(std::optional<v1::Verdict> verdict, TakeVerdict(reply, correction));
    if (verdict) return *std::move(verdict);
    if (reply.calls.empty()) {
      if (!reply.text.empty())
        absl::StrAppend(&evidence_, "Your notes:\n", DataBlock("notes", reply.text));
      break;
    }
    bool anything_new = false;
    ABSL_ASSIGN_OR_RETURN(std::vector<ToolResult> results,
                          AnswerCalls(reply, correction, anything_new));
    turn += anything_new ? 1 : 0;
    free_turns = anything_new ? 0 : free_turns + 1;
    conversation.messages.emplace_back(std::move(reply));
    conversation.messages.emplace_back(std::move(results));
  }
  return Conclude(system, request);
}

// A new conversation, because some providers refuse one whose tools have changed midway.
absl::StatusOr<v1::Verdict> Hearing::Conclude(const std::string& system,
                                              const std::string& request) {
  Conversation conversation{
      .system = system,
      .tools = {SubmitSpec()},
      .messages = {absl::StrCat(request, evidence_.empty() ? "" : "\nWhat you have read:\n",
                                evidence_, "\nReading is over. Call submit_verdict now.")}};
  std::string correction;
  for (int miss = 0; miss < kMaxMisses; ++miss) {
    ABSL_ASSIGN_OR_RETURN(const Reply reply, Ask(conversation));
    ABSL_ASSIGN_OR_RETURN(std::optional<v1::Verdict> verdict, TakeVerdict(reply, correction));
    if (verdict) return *std::move(verdict);
    conversation.messages.emplace_back("Your last reply could not be used: " + correction);
  }
  return NoVerdict(has_answered_ ? correction : "it never called submit_verdict");
}

}  // namespace snodo
