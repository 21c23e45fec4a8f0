#include <absl/strings/escaping.h>

#include "cli/mcp/methods.h"
#include "cli/mcp/outbox.h"
#include "cli/mcp/transports.h"
#include "common/base/digest.h"
#include "common/listener/loopback_guard.h"

namespace snodo::mcp {
namespace {

// A reply that takes longer is sent as a stream.
constexpr absl::Duration kPlainReplyTime = absl::Seconds(1);

Outgoing Refuse(int status, std::string_view reason) {
  return {.status = status, .content_type = "text/plain", .body = absl::StrCat(reason, "\n")};
}

Outgoing JsonReply(int status, const Json& reply) {
  return {.status = status, .content_type = "application/json", .body = DumpJson(reply)};
}

Outgoing EventStream(std::function<void(const OutgoingStream&)> stream) {
  return {.headers = {{"Cache-Control", "no-cache"}},
          .content_type = "text/event-stream",
          .stream = std::move(stream)};
}

std::string DecodeName(std::string_view header) {
  std::string name(header);
  if (absl::ConsumePrefix(&header, "=?base64?") && absl::ConsumeSuffix(&header, "?="))
    absl::Base64Unescape(header, &name);
  return name;
}

// A modern request repeats parts of its body in headers, for proxies to go by.
Json RefuseModern(const Incoming& incoming, const Json& request) {
  if (VersionOf(request).empty()) return RefuseMeta(request);
  const std::string method = TextMember(request, "method");
  const bool named =
      method == "tools/call" || method == "prompts/get" || method == "resources/read";
  const std::string name =
      TextMember(Member(request, "params"), method == "resources/read" ? "uri" : "name");
  const char* wrong = incoming.Header("mcp-protocol-version") != VersionOf(request)
                          ? "MCP-Protocol-Version"
                      : incoming.Header("mcp-method") != method                  ? "Mcp-Method"
                      : named && DecodeName(incoming.Header("mcp-name")) != name ? "Mcp-Name"
                                                                                 : nullptr;
  if (wrong == nullptr) return RefuseMeta(request);
  return ErrorReply(request, kHeaderMismatch,
                    absl::StrCat("The header ", wrong, " does not match the body"));
}

int StatusOf(const Json& reply, bool modern) {
  const int64_t code = IntMember(Member(reply, "error"), "code");
  if (code == kParseError || code == kInvalidRequest) return 400;
  return modern && code == kMethodNotFound ? 404 : 200;
}

// Streamable HTTP. A legacy session's id only tells one client's requests from another's, so
// nothing is kept for it and it never expires.
Outgoing ServeStreamable(Server& server, const Incoming& incoming) {
  if (incoming.path != "/mcp") return Refuse(404, "The endpoint is /mcp");
  if (incoming.method != "POST") return {.status = 405, .headers = {{"Allow", "POST"}}};
  const absl::StatusOr<Json> parsed = ParseJson(incoming.body);
  const Json message = parsed.value_or(Json());
  const bool is_request = message.contains("id") && message.contains("method");
  const std::string version = incoming.Header("mcp-protocol-version");
  const bool initializes = Member(message, "method") == "initialize" && !IsModern(message);
  const bool modern =
      IsModern(message) || (!version.empty() && !IsLegacyVersion(version) && !initializes);
  if (modern && is_request) {
    if (const Json refusal = RefuseModern(incoming, message); !refusal.is_null())
      return JsonReply(400, refusal);
  }

  const auto outbox = std::make_shared<Outbox>();
  const std::string connection = RandomHex(32);
  const std::string session = incoming.Header("mcp-session-id");
  server.Take(parsed, {.client = session.empty() ? connection : session,
                       .connection = connection,
                       .notify = [outbox](const Json& note) { outbox->Add(note); },
                       .finish = [outbox](const Json& reply) { outbox->Close(reply); }});
  const std::optional<Json> reply = outbox->AwaitSoleReply(kPlainReplyTime);
  if (reply && reply->is_null() && !is_request) return {.status = 202};
  // Runs when the reply is over, even if that is before its stream has begun.
  const std::shared_ptr<void> hang_up(nullptr,
                                      [&server, connection](void*) { server.HangUp(connection); });
  Outgoing outgoing = reply && !reply->is_null()
                          ? JsonReply(StatusOf(*reply, modern), *reply)
                          : EventStream([outbox, hang_up](const OutgoingStream& stream) {
                              outbox->StreamTo(stream);
                            });
  if (initializes) outgoing.headers.emplace_back("Mcp-Session-Id", connection);
  return outgoing;
}

// The transport of 2024-11-05: a client keeps one stream open, and posts to the address that it
// gives.
class OldSse {
 public:
  explicit OldSse(Server& server) : server_(server) {}

  Outgoing Serve(const Incoming& incoming) {
    if (incoming.method == "GET" && incoming.path == "/sse")
      return EventStream([this](const OutgoingStream& stream) { KeepOpen(stream); });
    if (incoming.method != "POST" || incoming.path != "/messages")
      return Refuse(404, "Begin with GET /sse");
    const auto named = incoming.parameters.find("session_id");
    const std::string session = named == incoming.parameters.end() ? "" : named->second;
    const std::shared_ptr<Outbox> outbox = Find(session);
    if (!outbox) return Refuse(404, "That stream has closed; begin again with GET /sse");
    const auto send = [outbox](const Json& message) { outbox->Add(message); };
    server_.Take(ParseJson(incoming.body), {session, session, send, send});
    return {.status = 202};
  }

 private:
  std::shared_ptr<Outbox> Find(const std::string& session) {
    const absl::MutexLock lock(mutex_);
    const auto found = outboxes_.find(session);
    return found == outboxes_.end() ? nullptr : found->second;
  }

  void KeepOpen(const OutgoingStream& stream) {
    const std::string session = RandomHex(32);
    const auto outbox = std::make_shared<Outbox>();
    {
      const absl::MutexLock lock(mutex_);
      outboxes_[session] = outbox;
    }
    if (stream.write("event: endpoint\ndata: /messages?session_id=" + session + "\n\n"))
      outbox->StreamTo(stream);
    const absl::MutexLock lock(mutex_);
    outboxes_.erase(session);
    server_.HangUp(session);
  }

  Server& server_;
  absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<Outbox>> outboxes_;
};

}  // namespace

absl::Status ServeHttp(Server& server, const HttpOptions& options) {
  const Cancellation& stop = OnTermination();
  OldSse old_sse(server);
  const auto serve = [&](const Incoming& incoming) {
    return options.old_sse ? old_sse.Serve(incoming) : ServeStreamable(server, incoming);
  };
  // Some connections stay free for cancelling, however many calls are open.
  ABSL_ASSIGN_OR_RETURN(const Listener listener,
                        Listener::Start({.address = absl::StrCat("127.0.0.1:", options.port),
                                         .body_bytes = kMessageBytes,
                                         .connections = kCallsAtOnce + 50},
                                        GuardLoopback(options.token, serve)));
  options.announce(
      absl::StrCat("http://127.0.0.1:", listener.port(), options.old_sse ? "/sse" : "/mcp"));
  stop.Sleep(absl::InfiniteDuration());
  return absl::OkStatus();
}

}  // namespace snodo::mcp
