#include "worker/llm/model.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>

#include "common/base/digest.h"
#include "common/base/installation.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/task/task.h"
#include "worker/llm/event_stream.h"
#include "worker/llm/wire.h"

namespace snodo {
namespace {

// Each few characters of a reply come wrapped in an event many times their size.
constexpr size_t kStreamBytes = 4 * limits::kModelReplyBytes;

std::string Encode(const absl::StatusOr<Reply>& reply) {
  if (!reply.ok()) return DumpJson({{"error", reply.status().message()}});
  return DumpJson({{"stop", reply->stop},
                   {"text", reply->text},
                   {"calls", JsonArray(reply->calls,
                                       [](const ToolCall& call) {
                                         return Json{{"id", call.id},
                                                     {"name", call.name},
                                                     {"arguments", call.arguments}};
                                       })},
                   {"original", reply->original},
                   {"prompt_tokens", reply->prompt_tokens.value_or(-1)},
                   {"completion_tokens", reply->completion_tokens.value_or(-1)}});
}

absl::StatusOr<Reply> Decode(const std::string& text) {
  ABSL_ASSIGN_OR_RETURN(const Json json, ParseJson(text));
  if (json.contains("error")) return absl::UnavailableError(TextMember(json, "error"));
  if (!json.contains("stop"))
    return absl::InternalError("a checkpoint is not the model's reply that was expected");
  Reply reply{.stop = static_cast<Reply::Stop>(IntMember(json, "stop")),
              .text = TextMember(json, "text"),
              .original = Member(json, "original")};
  for (const Json& call : Member(json, "calls")) {
    reply.calls.push_back(
        {TextMember(call, "id"), TextMember(call, "name"), TextMember(call, "arguments")});
  }
  if (IntMember(json, "prompt_tokens") >= 0) {
    reply.prompt_tokens = IntMember(json, "prompt_tokens");
    reply.completion_tokens = IntMember(json, "completion_tokens");
  }
  return reply;
}

std::string Header(const HttpResponse& response, const std::string& name) {
  const auto found = response.headers.find(name);
  return found == response.headers.end() ? "" : found->second;
}

bool IsTransient(const HttpResponse& response) {
  if (const std::string advice = Header(response, "x-should-retry");
      advice == "true" || advice == "false")
    return advice == "true";
  // These come as 429, and waiting does not mend them.
  if (absl::StrContains(response.body, "insufficient_quota") ||
      absl::StrContains(response.body, "spend_limit_reached"))
    return false;
  return response.status == 408 || response.status == 409 || response.status == 429 ||
         response.status >= 500;
}

std::optional<absl::Duration> RetryAfter(const HttpResponse& response) {
  if (const std::optional<absl::Duration> scaled =
          ParseRetryAfter(Header(response, "retry-after-ms")))
    return *scaled / 1000;
  return ParseRetryAfter(Header(response, "retry-after"));
}

absl::Duration Backoff(int tries) {
  const double jitter = 1 - static_cast<unsigned char>(RandomBytes(1)[0]) / 1024.0;
  return std::min(absl::Milliseconds(500) * (1 << (tries - 1)), absl::Seconds(8)) * jitter;
}

}  // namespace

std::string Model::Key() const {
  const auto found = context_.credentials.api_keys().find(endpoint_.provider());
  return found == context_.credentials.api_keys().end() ? "" : found->second;
}

absl::StatusOr<Reply> Model::Complete(const Conversation& conversation, absl::Time deadline) {
  const std::optional<v1::Checkpoint> earlier = context_.journal.Replay();
  if (!earlier) ABSL_RETURN_IF_ERROR(context_.journal.Flush());
  absl::StatusOr<Reply> reply =
      earlier ? Decode(earlier->value()) : CallWithRetries(conversation, deadline);
  if (!reply.ok() && !absl::IsUnavailable(reply.status())) return reply;
  // A failure is recorded too, since what follows it may be a call to another model.
  if (!earlier) {
    v1::Checkpoint checkpoint;
    checkpoint.set_value(Encode(reply));
    context_.journal.Record(std::move(checkpoint));
  }
  if (!reply.ok()) return AsFault(v1::FAULT_KIND_MODEL, reply.status());

  v1::Usage usage;
  usage.set_role(role_);
  usage.set_model(endpoint_.name());
  usage.set_calls(1);
  usage.set_prompt_tokens(reply->prompt_tokens.value_or(0));
  usage.set_completion_tokens(reply->completion_tokens.value_or(0));
  usage.set_unmeasured_calls(reply->prompt_tokens ? 0 : 1);
  AddUsage(usage, context_.usage);
  return reply;
}

absl::StatusOr<Reply> Model::CallWithRetries(const Conversation& conversation,
                                             absl::Time deadline) {
  absl::Duration waited;
  for (int tries = 1;; ++tries) {
    Failure failure;
    absl::StatusOr<Reply> reply = Call(conversation, deadline, failure);
    if (!absl::IsUnavailable(reply.status())) return reply;
    std::string problem = ToUtf8(reply.status().message());
    if (!Key().empty()) absl::StrReplaceAll({{Key(), "[masked]"}}, &problem);
    problem =
        absl::StrCat(endpoint_.name(), " at ", endpoint_.base_url(), ": ", FirstLine(problem, 500));

    const absl::Duration wait =
        std::max(failure.retry_after.value_or(Backoff(tries)), absl::ZeroDuration());
    waited += wait;
    if (!failure.transient || tries > settings_.retries() || waited > patience_) {
      return absl::UnavailableError(
          absl::StrCat(problem, tries > 1 ? absl::StrCat(" (tried ", tries, " times)") : ""));
    }
    context_.say(problem + "; trying again");
    if (!context_.cancellation.Sleep(wait)) return absl::CancelledError();
  }
}

absl::StatusOr<Reply> Model::Call(const Conversation& conversation, absl::Time deadline,
                                  Failure& failure) {
  if (absl::Now() >= deadline) return absl::DeadlineExceededError("out of time");
  const std::unique_ptr<Wire> wire =
      endpoint_.wire_format() == v1::WIRE_FORMAT_ANTHROPIC ? MakeAnthropicWire() : MakeOpenAiWire();
  HttpRequest request = wire->Request(endpoint_, settings_, Key(), conversation);
  request.headers.emplace_back("Content-Type: application/json");
  request.headers.push_back(absl::StrCat("User-Agent: snodo/", Version()));
  request.silence = absl::Seconds(settings_.silence_timeout_seconds());
  request.deadline = deadline;

  EventStream events([&](std::string_view data) { return wire->ReadEvent(data); });
  size_t received = 0;
  ABSL_ASSIGN_OR_RETURN(const HttpResponse response,
                        HttpStream(request, context_.cancellation, [&](std::string_view bytes) {
                          received += bytes.size();
                          failure.transient = received <= kStreamBytes;
                          return failure.transient ? events.Feed(bytes)
                                                   : absl::UnavailableError(
                                                         "the reply is over the limit on its size");
                        }));
  if (response.status == 200) return wire->Finish();

  failure = {IsTransient(response), RetryAfter(response)};
  const std::string message =
      TextMember(Member(ParseJson(response.body).value_or(Json()), "error"), "message");
  const bool denied = response.status == 401 || response.status == 403;
  return absl::UnavailableError(absl::StrCat(
      "HTTP ", response.status, denied ? " (check the key for `" + endpoint_.provider() + "`)" : "",
      ": ", message.empty() ? response.body : message));
}

}  // namespace snodo
