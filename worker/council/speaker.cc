#include "worker/council/speaker.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>
#include <re2/re2.h>

#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/net/http.h"
#include "common/task/deliberation.h"
#include "worker/coders/external.h"
#include "worker/judges/answers.h"
#include "worker/prompts/prompts.h"
#include "worker/recon/reader.h"

namespace snodo {
namespace {

constexpr int kTries = 2;
constexpr size_t kReplyBytes = 256 * limits::kKiB;
constexpr const char* kRole = "council";

absl::Status OutOfTime() { return absl::DeadlineExceededError("out of time"); }

}  // namespace

std::string Speaker::Introduction() const {
  const v1::Participant& participant = setting_.participant;
  return absl::StrCat(
      absl::StrReplaceAll(Prompt("council"), {{"{name}", participant.name()},
                                              {"{peers}", absl::StrJoin(setting_.peers, ", ")}}),
      participant.perspective().empty() ? "" : "\nWhat you attend to above all: ",
      participant.perspective(), "\n");
}

absl::Status Speaker::CheckVoice(const Json& object) const {
  const std::string& own = setting_.participant.name();
  const std::string signed_by = CleanText(TextMember(object, "participant"));
  if (!absl::EqualsIgnoreCase(signed_by, own)) {
    return signed_by.empty()
               ? InvalidArgument("`participant` is missing")
               : InvalidArgument("it is written as ", FirstLine(signed_by, 60), ", not as ", own);
  }
  static const RE2 kSelfNaming(
      R"((?i)^\W*(?:I am|I'm|this is|speaking as|as)\s+([\w-]+)\s*(?:[,.:;!]|$))");
  for (const Json& member : object) {
    std::string named;
    if (member.is_string() &&
        RE2::PartialMatch(member.get_ref<const std::string&>(), kSelfNaming, &named) &&
        std::ranges::any_of(setting_.peers, [&](const std::string& peer) {
          return absl::EqualsIgnoreCase(peer, named);
        }))
      return InvalidArgument("it is written as ", named, ", not as ", own);
  }
  return absl::OkStatus();
}

absl::Status Speaker::Consult(const std::string& instructions, const std::string& request,
                              Take take) {
  const int seconds = setting_.participant.timeout_seconds();
  const absl::Time deadline = absl::Now() + absl::Seconds(seconds);
  const std::string system = absl::StrCat(Introduction(), "\n", instructions);
  std::string correction;
  for (int tries = 1;; ++tries) {
    v1::Exchange& exchange = *exchanges_.Add();
    exchange.set_prompt(absl::StrCat(system, "\n", request, correction));
    const Text reply = Ask(system, request + correction, deadline);
    if (absl::IsDeadlineExceeded(reply.status()))
      return NoAnswer(absl::StrCat("no reply within its ", seconds, " s (`timeout_seconds`)"));
    ABSL_RETURN_IF_ERROR(reply.status());
    exchange.set_reply(*reply);
    const absl::StatusOr<Json> object = ReadJsonReply(*reply);
    absl::Status used = object.ok() ? CheckVoice(*object) : object.status();
    if (used.ok()) used = take(*reply, *object);
    if (used.ok()) return used;
    if (tries == kTries)
      return NoAnswer(absl::StrCat("its reply could not be used, twice: ", used.message()));
    correction = absl::StrCat("\nYou have replied:\n", DataBlock("reply", *reply),
                              "That cannot be used:\n", DataBlock("reason", used.message()),
                              "Reply again, in full, as ", setting_.participant.name(), ".\n");
  }
}

Speaker::Text Speaker::Ask(const std::string& system, const std::string& request,
                           absl::Time deadline) {
  const v1::Adapter adapter = AdapterOf(setting_.participant);
  // A model keeps the journal itself.
  if (adapter == v1::ADAPTER_MODEL) return AskModel(system, request, deadline);
  if (std::optional<v1::Checkpoint> earlier = context_.journal.Replay()) return earlier->value();
  ABSL_RETURN_IF_ERROR(context_.journal.Flush());
  ABSL_ASSIGN_OR_RETURN(const std::string reply,
                        adapter == v1::ADAPTER_CODER
                            ? AskCoder(system, request, deadline)
                            : AskEndpoint(system + "\n" + request, deadline));
  v1::Checkpoint checkpoint;
  checkpoint.set_value(CleanText(ToUtf8(reply)));
  context_.journal.Record(checkpoint);
  return checkpoint.value();
}

Speaker::Text Speaker::AskModel(const std::string& system, const std::string& request,
                                absl::Time deadline) {
  const v1::ModelSettings& settings = setting_.participant.model();
  Reader::Options options{.system = system,
                          .max_turns = settings.max_tool_turns(),
                          .section = "llm.council",
                          .deadline = deadline};
  if (!setting_.commit.empty()) {
    ABSL_ASSIGN_OR_RETURN(const CommitInfo commit, repository_.ReadCommit(setting_.commit));
    options.tree = commit.tree;
  }
  Model model(settings, 0, kRole, context_);
  return Reader(model, repository_, std::move(options)).Ask(request);
}

Speaker::Text Speaker::AskCoder(const std::string& system, const std::string& request,
                                absl::Time deadline) {
  ABSL_ASSIGN_OR_RETURN(Workspace workspace, workspaces_.Open(repository_, setting_.workspace,
                                                              setting_.commit, context_));
  v1::CodeWork work;
  *work.mutable_workspace() = setting_.workspace;
  *work.mutable_external() = setting_.participant.coder();
  *work.mutable_model() = setting_.participant.model();
  work.set_timeout_seconds(static_cast<int32_t>(
      absl::ToInt64Seconds(absl::Ceil(deadline - absl::Now(), absl::Seconds(1)))));
  if (work.timeout_seconds() < 1) return OutOfTime();
  // Random, so that no repository can hold a reply beforehand.
  const std::string file = absl::StrCat("council-reply-", RandomHex(12), ".json");
  const std::string instructions =
      absl::StrCat(system, "\n", absl::StrReplaceAll(Prompt("council_coder"), {{"{file}", file}}));
  ABSL_ASSIGN_OR_RETURN(
      const v1::CoderReport report,
      RunExternalCoder(work, {instructions, request, kRole}, workspace, context_));
  if (report.stop_reason() == v1::STOP_REASON_TIMED_OUT) return OutOfTime();
  const Text reply =
      workspace.files().Read(JoinPath(setting_.workspace.subdirectory(), file), kReplyBytes);
  if (absl::IsOutOfRange(reply.status()))
    return NoAnswer("its reply is over the limit on its size");
  return workspace.secrets().Mask(reply.value_or(""));
}

Speaker::Text Speaker::AskEndpoint(const std::string& prompt, absl::Time deadline) {
  const v1::Participant& participant = setting_.participant;
  HttpRequest request{.url = participant.url(),
                      .headers = {"Content-Type: application/json"},
                      .body = DumpJson({{"prompt", prompt},
                                        {"participant", participant.name()},
                                        {"stage", setting_.stage},
                                        {"id", context_.task_id}}),
                      .silence = absl::Seconds(participant.timeout_seconds()),
                      .deadline = deadline};
  KnownSecrets secrets;
  if (const auto key = context_.credentials.api_keys().find(participant.key_name());
      key != context_.credentials.api_keys().end()) {
    request.headers.push_back("Authorization: Bearer " + key->second);
    secrets.Add(key->second);
  }
  ABSL_ASSIGN_OR_RETURN(const Meter::Call metered,
                        context_.meter.BeginOnSubscription(kRole, "http/" + participant.name()));
  std::string body;
  const absl::StatusOr<HttpResponse> response =
      HttpStream(request, context_.cancellation, [&](std::string_view bytes) {
        return body.append(bytes).size() <= kReplyBytes
                   ? absl::OkStatus()
                   : absl::UnavailableError("its reply is over the limit on its size");
      });
  if (!response.ok() && absl::Now() >= deadline) return OutOfTime();
  if (absl::IsUnavailable(response.status())) return NoAnswer(response.status().message());
  ABSL_RETURN_IF_ERROR(response.status());
  if (response->status / 100 != 2)
    return NoAnswer(absl::StrCat("HTTP ", response->status, ": ",
                                 FirstLine(secrets.Mask(response->body), 300)));
  const Json object = ParseJson(body).value_or(Json());
  return secrets.Mask(Member(object, "response").is_string() ? TextMember(object, "response")
                                                             : body);
}

}  // namespace snodo
