#include "cli/mcp/server.h"

#include <thread>

#include "cli/flow/follow.h"
#include "cli/mcp/methods.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"

namespace snodo::mcp {
namespace {

// Some clients give up on a call that has been silent for a while.
constexpr absl::Duration kHeartbeat = absl::Seconds(5);
constexpr size_t kProgressBytes = 500;

// Tells a client that asked for it how its request is getting on.
class ProgressReport {
 public:
  ProgressReport(const Json& request, const Peer& peer)
      : token_(Member(Member(Member(request, "params"), "_meta"), "progressToken")), peer_(peer) {
    if (!wanted()) return;
    heart_ = std::jthread([this] {
      while (done_.Sleep(kHeartbeat)) Say("Still at work");
    });
  }
  ~ProgressReport() { done_.Cancel(); }

  void Say(std::string_view line) {
    if (!wanted()) return;
    const absl::MutexLock lock(mutex_);
    peer_.notify({{"jsonrpc", "2.0"},
                  {"method", "notifications/progress"},
                  {"params",
                   {{"progressToken", token_},
                    {"progress", ++count_},
                    {"message", FirstLine(line, kProgressBytes)}}}});
  }

 private:
  bool wanted() const { return token_.is_string() || token_.is_number(); }

  const Json& token_;
  const Peer& peer_;
  absl::Mutex mutex_;
  int count_ = 0;
  Cancellation done_;
  std::jthread heart_;
};

Json AnswerWithProgress(ServedProject& served, const Json& request, const Peer& peer) {
  ProgressReport progress(request, peer);
  const PrintDiversion diversion([&](std::string_view line) { progress.Say(line); });
  // One request's fault must not end the others.
  try {
    return Answer(served, request);
  } catch (const std::exception& fault) {
    return ErrorReply(request, kInternalError, fault.what());
  }
}

void Log(const Json& request, const Json& reply, absl::Duration time) {
  const bool failed = reply.contains("error") || Member(Member(reply, "result"), "isError") == true;
  PrintError(absl::StrCat(FirstLine(absl::StrCat(TextMember(request, "method"), " ",
                                                 TextMember(Member(request, "params"), "name")),
                                    100),
                          reply.is_null() ? ": cancelled"
                          : failed        ? ": failed"
                                          : ": done",
                          " in ", absl::ToInt64Milliseconds(time), " ms"));
}

}  // namespace

void Server::Take(const absl::StatusOr<Json>& message, const Peer& peer) {
  if (!message.ok())
    return peer.finish(ErrorReply(nullptr, kParseError, message.status().message()));
  message->is_array() && !message->empty() ? TakeBatch(*message, peer) : TakeOne(*message, peer);
}

// Only 2025-03-26 has these.
void Server::TakeBatch(const Json& batch, const Peer& peer) {
  struct Gathered {
    absl::Mutex mutex;
    size_t awaited = 0;
    Json replies;
  };
  const auto gathered = std::make_shared<Gathered>();
  gathered->awaited = batch.size();
  Peer part = peer;
  part.finish = [gathered, finish = peer.finish](const Json& reply) {
    const absl::MutexLock lock(gathered->mutex);
    if (!reply.is_null()) gathered->replies.push_back(reply);
    if (--gathered->awaited == 0) finish(gathered->replies);
  };
  for (const Json& message : batch) TakeOne(message, part);
}

void Server::TakeOne(const Json& message, const Peer& peer) {
  const Json& id = Member(message, "id");
  // This server asks nothing, so an answer needs no handling.
  if (message.contains("result") || message.contains("error")) return peer.finish(nullptr);
  if (Member(message, "jsonrpc") != "2.0" || !Member(message, "method").is_string() ||
      (message.contains("id") && !id.is_string() && !id.is_number()))
    return peer.finish(ErrorReply(message, kInvalidRequest, "This is not a JSON-RPC 2.0 request"));
  if (id.is_null()) {
    if (message["method"] == "notifications/cancelled") {
      const Json& cancelled = Member(Member(message, "params"), "requestId");
      CancelIf([&](const Call& call) {
        return call.peer.client == peer.client && call.request["id"] == cancelled;
      });
    }
    return peer.finish(nullptr);
  }

  absl::ReleasableMutexLock lock(mutex_);
  if (calls_.size() >= kCallsAtOnce) {
    lock.Release();
    return peer.finish(
        ErrorReply(message, kInternalError,
                   absl::StrCat(kCallsAtOnce, " requests are under way, which is the limit")));
  }
  const auto call = calls_.emplace(calls_.end());
  call->request = message;
  call->peer = peer;
  // Drain waits for it.
  std::thread([this, call] { Run(call); }).detach();
}

void Server::Run(std::list<Call>::iterator call) {
  const absl::Time start = absl::Now();
  const InterruptScope scope(call->interrupt);
  Json reply = AnswerWithProgress(served_, call->request, call->peer);
  if (call->unwanted) reply = nullptr;
  if (verbose_) Log(call->request, reply, absl::Now() - start);
  call->peer.finish(reply);
  const absl::MutexLock lock(mutex_);
  calls_.erase(call);
}

void Server::CancelIf(const std::function<bool(const Call&)>& chosen) {
  const absl::MutexLock lock(mutex_);
  for (Call& call : calls_) {
    if (!chosen(call)) continue;
    call.unwanted = true;
    call.interrupt.Cancel();
  }
}

void Server::HangUp(const std::string& connection) {
  CancelIf([&](const Call& call) { return call.peer.connection == connection; });
}

void Server::Drain(absl::Duration grace) {
  const auto idle = [this] { return calls_.empty(); };
  const absl::MutexLock lock(mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&idle), grace);
  for (const Call& call : calls_) call.interrupt.Cancel();
  mutex_.Await(absl::Condition(&idle));
}

}  // namespace snodo::mcp
