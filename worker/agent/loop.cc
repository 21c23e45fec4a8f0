#include "worker/agent/loop.h"

#include "worker/agent/tool.h"

namespace snodo {
namespace {

constexpr int kRepeatsBeforeWarning = 3;
constexpr int kRepeatsBeforeStop = 5;

class Repeats {
 public:
  // How many replies running have made these same calls.
  int Count(const Reply& reply) {
    std::string signature = "calls:";
    for (const ToolCall& call : reply.calls) signature += CallSignature(call);
    count_ = signature == last_ ? count_ + 1 : 1;
    last_ = std::move(signature);
    return count_;
  }

 private:
  std::string last_;
  int count_ = 0;
};

}  // namespace

absl::StatusOr<LoopEnd> RunLoop(LoopHost& host, int max_turns) {
  using enum LoopEnd::Reason;
  Repeats repeats;
  for (int turn = 0; turn < max_turns; ++turn) {
    absl::StatusOr<Reply> reply = host.Ask();
    if (absl::IsDeadlineExceeded(reply.status())) return LoopEnd{kOutOfTime};
    if (absl::IsOutOfRange(reply.status())) {
      ABSL_ASSIGN_OR_RETURN(const bool shorter, host.Compact());
      if (shorter) continue;
    }
    ABSL_RETURN_IF_ERROR(reply.status());
    if (reply->stop == Reply::Stop::kRefused) return LoopEnd{kRefused, reply->text};
    const bool cut_off = reply->stop == Reply::Stop::kCutOff;
    if (!cut_off && reply->calls.empty()) {
      ABSL_RETURN_IF_ERROR(host.Accept(*reply));
      return LoopEnd{kCompleted, reply->text};
    }
    const int count = repeats.Count(*reply);
    if (count >= kRepeatsBeforeStop) {
      return LoopEnd{kRepeating, cut_off ? "its replies kept running past `llm.coder.max_tokens`"
                                         : absl::StrCat("it repeated the same call ", count,
                                                        " times: ", DescribeCall(reply->calls[0]))};
    }
    if (cut_off) {
      ABSL_RETURN_IF_ERROR(host.Tell(
          "Your reply ran past the length limit, and none of it was carried out. Work in smaller "
          "steps."));
      continue;
    }
    ABSL_RETURN_IF_ERROR(host.Accept(*std::move(reply)));
    if (count >= kRepeatsBeforeWarning)
      ABSL_RETURN_IF_ERROR(
          host.Tell("You keep making this same call. Do something else, or finish."));
  }
  return LoopEnd{kOutOfTurns};
}

}  // namespace snodo
