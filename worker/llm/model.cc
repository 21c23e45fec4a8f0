#include "worker/llm/model.h"

#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/models/access.h"
#include "worker/llm/embeddings.h"
#include "worker/llm/event_stream.h"
#include "worker/llm/failure.h"
#include "worker/llm/pace.h"
#include "worker/llm/prompt_size.h"
#include "worker/llm/wire.h"

namespace snodo {
namespace {

using enum Failure::Kind;

// Each few characters of a reply come wrapped in an event many times their size.
constexpr size_t kStreamBytes = 4 * limits::kModelReplyBytes;
constexpr size_t kErrorBytes = 16 * limits::kKiB;
constexpr int64_t kLeastReplyTokens = 512;

std::string Encode(const absl::StatusOr<Reply>& reply) {
  if (!reply.ok())
    return DumpJson(
        {{absl::IsOutOfRange(reply.status()) ? "too_long" : "error", reply.status().message()}});
  return DumpJson(ReplyToJson(*reply));
}

absl::StatusOr<Reply> Decode(const std::string& text) {
  ABSL_ASSIGN_OR_RETURN(const Json json, ParseJson(text));
  if (json.contains("error")) return absl::UnavailableError(TextMember(json, "error"));
  if (json.contains("too_long")) return OverLimit(TextMember(json, "too_long"));
  if (!json.contains("stop"))
    return absl::InternalError("a checkpoint is not the model's reply that was expected");
  return ReplyFromJson(json);
}

absl::Status DescribeRefusal(const v1::ModelEndpoint& endpoint, const HttpResponse& response) {
  const std::string message = DescribeProviderError(ParseJson(response.body).value_or(Json()));
  const bool denied = response.status == 401 || response.status == 403;
  return absl::UnavailableError(absl::StrCat(
      "HTTP ", response.status, denied ? " (check the key for `" + endpoint.provider() + "`)" : "",
      ": ", message.empty() ? response.body : message));
}

// OK once it is the caller's turn. UNAVAILABLE if the provider serves nobody for `patience`, or
// not this caller for four times that, since a limit may be on one model alone.
absl::Status AwaitTurn(Pace& pace, absl::Time since, absl::Duration patience, absl::Time deadline,
                       const Cancellation& cancellation) {
  for (absl::Time now = absl::Now(); now < deadline; now = absl::Now()) {
    const absl::Duration wait = pace.TakeTurn(now);
    if (wait == absl::ZeroDuration()) return absl::OkStatus();
    if (now + wait > std::min(std::max(since, pace.last_served()) + patience, since + 4 * patience))
      return absl::UnavailableError("its rate limit is not lifting");
    if (!cancellation.Sleep(std::min(wait, deadline - now))) return absl::CancelledError();
  }
  return absl::DeadlineExceededError("out of time");
}

}  // namespace

absl::StatusOr<Reply> Model::Complete(const Conversation& conversation, absl::Time deadline) {
  const std::optional<v1::Checkpoint> earlier = context_.journal.Replay();
  replayed_ = earlier.has_value();
  if (!earlier) ABSL_RETURN_IF_ERROR(context_.journal.Flush());
  absl::StatusOr<Reply> reply =
      earlier ? Decode(earlier->value()) : CallIfItFits(conversation, deadline);
  if (!reply.ok() && !AnotherModelMayHelp(reply.status())) return reply;
  // A failure is recorded too, since what follows it may be a call to another model.
  if (!earlier) {
    v1::Checkpoint checkpoint;
    checkpoint.set_value(Encode(reply));
    context_.journal.Record(std::move(checkpoint));
  }
  return reply.ok() ? reply : AsFault(v1::FAULT_KIND_MODEL, reply.status());
}

absl::Status Model::TooLong(std::string_view evidence) const {
  return OverLimit("the prompt does not fit the context of ", endpoint_.name(), ": ", evidence,
                   ". Use a larger model, or enlarge the server's context and set `providers.",
                   endpoint_.provider(), ".context_tokens` to match");
}

absl::StatusOr<Reply> Model::CallIfItFits(const Conversation& conversation, absl::Time deadline) {
  const v1::ModelFacts& facts = endpoint_.facts();
  WireCall call{endpoint_, conversation, settings_.max_tokens(), std::nullopt,
                settings_.reasoning_effort()};
  if (settings_.has_temperature() && !facts.refuses_temperature())
    call.temperature = settings_.temperature();
  if (facts.output_tokens() > 0) call.max_tokens = std::min(call.max_tokens, facts.output_tokens());
  bool squeezed = false;
  if (facts.context_tokens() > 0) {
    const int64_t prompt = LikelyTokens(conversation);
    const int64_t room = facts.context_tokens() - prompt;
    if (room < std::min(call.max_tokens, kLeastReplyTokens))
      return TooLong(
          absl::StrCat("about ", prompt, " tokens and a reply, in ", facts.context_tokens()));
    squeezed = room < call.max_tokens;
    call.max_tokens = std::min(call.max_tokens, room);
  }
  Reply reply;
  ABSL_RETURN_IF_ERROR(WithRetries(deadline, [&](Failure& failure) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(reply, Call(call, deadline, failure));
    return absl::OkStatus();
  }));
  if (squeezed && reply.stop == Reply::Stop::kCutOff)
    return TooLong("it leaves too little room for the reply");
  if (WasCut(conversation, reply.prompt_tokens))
    return TooLong(absl::StrCat("the server read only ", reply.prompt_tokens, " tokens of it"));
  return reply;
}

absl::Status Model::WithRetries(absl::Time deadline,
                                absl::FunctionRef<absl::Status(Failure&)> attempt) {
  Pace& pace = Pace::Of(endpoint_, context_.credentials);
  const std::string where = absl::StrCat(endpoint_.name(), " at ", endpoint_.base_url(), ": ");
  const absl::Time since = absl::Now();
  absl::Duration waited;
  std::string problem;
  for (int failures = 0, limited = 0;;) {
    if (const absl::Status turn =
            AwaitTurn(pace, since, rate_patience_, deadline, context_.cancellation);
        !turn.ok())
      return Annotate(turn, where + (problem.empty() ? "waiting" : problem));
    const absl::Time started = absl::Now();
    Failure failure;
    absl::Status outcome = attempt(failure);
    if (outcome.ok()) pace.NoteServed(absl::Now());
    if (!absl::IsUnavailable(outcome)) return outcome;
    problem = FirstLine(MaskKey(endpoint_, context_.credentials, outcome.message()), 500);
    if (failure.kind == kTooLong) return TooLong(problem);

    const int count = failure.kind == kRateLimit ? ++limited : ++failures;
    const absl::Duration wait =
        std::max(failure.retry_after.value_or(Backoff(count)), absl::Milliseconds(1));
    if (failure.kind == kRateLimit && wait <= rate_patience_) {
      pace.NoteLimit(started, absl::Now(), wait);
      if (limited == 1) context_.say(absl::StrCat(where, problem, "; waiting for its rate limit"));
      continue;
    }
    waited += wait;
    if (failure.kind != kPassing || failures > settings_.retries() || waited > patience_)
      return absl::UnavailableError(absl::StrCat(
          where, problem, failures > 1 ? absl::StrCat(" (tried ", failures, " times)") : ""));
    context_.say(absl::StrCat(where, problem, "; trying again"));
    if (!context_.cancellation.Sleep(wait)) return absl::CancelledError();
  }
}

HttpRequest Model::Address(const WireRequest& written, absl::Time deadline) const {
  HttpRequest request{.url = endpoint_.base_url() + written.path,
                      .headers = ProviderHeaders(endpoint_, context_.credentials, context_.task_id),
                      .body = DumpJson(written.body),
                      .silence = absl::Seconds(settings_.silence_timeout_seconds()),
                      .deadline = deadline};
  request.headers.emplace_back("Content-Type: application/json");
  return request;
}

absl::StatusOr<Embeddings> Model::Embed(const std::vector<std::string>& texts,
                                        absl::Time deadline) {
  ABSL_ASSIGN_OR_RETURN(const WireRequest written, EmbeddingRequest(endpoint_, texts));
  const HttpRequest request = Address(written, deadline);
  Embeddings embeddings;
  ABSL_RETURN_IF_ERROR(WithRetries(deadline, [&](Failure& failure) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(
        Meter::Call metered,
        context_.meter.Begin(role_, endpoint_, std::ssize(request.body) / kBytesPerToken, 0));
    const absl::StatusOr<HttpResponse> response = HttpFetch(request, context_.cancellation);
    if (!response.ok() || response->status != 200) {
      metered.SetUnserved();
      ABSL_RETURN_IF_ERROR(response.status());
      failure = Failure::OfResponse(*response);
      return DescribeRefusal(endpoint_, *response);
    }
    const Json body = ParseJson(response->body).value_or(Json());
    metered.Measure(EmbeddingTokens(body));
    ABSL_ASSIGN_OR_RETURN(embeddings, ReadEmbeddings(body, texts.size()));
    return absl::OkStatus();
  }));
  return embeddings;
}

absl::StatusOr<Reply> Model::Call(const WireCall& call, absl::Time deadline, Failure& failure) {
  const std::unique_ptr<Wire> wire = MakeWire(endpoint_.wire_format());
  wire->set_listener(listener_);
  const HttpRequest request = Address(wire->Request(call), deadline);
  ABSL_ASSIGN_OR_RETURN(
      Meter::Call metered,
      context_.meter.Begin(role_, endpoint_, LikelyTokens(call.conversation), call.max_tokens));

  EventStream events([&](std::string_view data) { return wire->ReadEvent(data); });
  const absl::Time sent = absl::Now();
  size_t received = 0;
  std::string start;
  const absl::StatusOr<HttpResponse> response =
      HttpStream(request, context_.cancellation, [&](std::string_view bytes) {
        if (start.size() < kErrorBytes) start.append(bytes);
        received += bytes.size();
        return received <= kStreamBytes
                   ? events.Feed(bytes)
                   : absl::UnavailableError("the reply is over the limit on its size");
      });
  metered.Measure(wire->tokens());
  if (response.ok() && response->status != 200) {
    metered.SetUnserved();
    failure = Failure::OfResponse(*response);
    return DescribeRefusal(endpoint_, *response);
  }
  absl::StatusOr<Reply> reply = response.ok() ? wire->Finish() : response.status();
  if (reply.ok()) {
    reply->prompt_tokens = wire->tokens().prompt();
    reply->completion_tokens = wire->tokens().completion();
    return reply;
  }
  // Some gateways answer 200, and then with an error in place of a stream.
  const std::string instead = DescribeProviderError(ParseJson(start).value_or(Json()));
  if (!instead.empty()) reply = absl::UnavailableError(instead);
  failure =
      received > kStreamBytes ? Failure{kLasting} : Failure::OfMessage(reply.status().message());
  // A model that was silent all along may still have been thinking.
  const bool unreachable =
      received == 0 && absl::IsUnavailable(reply.status()) && absl::Now() - sent < request.silence;
  const bool never_began = unreachable || !instead.empty();
  if (wire->tokens().prompt() == 0 &&
      (never_began || failure.kind == kRateLimit || failure.kind == kTooLong))
    metered.SetUnserved();
  return reply;
}

}  // namespace snodo
