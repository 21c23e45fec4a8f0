#include "worker/agent/agent.h"

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/git/pack.h"
#include "worker/agent/loop.h"
#include "worker/llm/model.h"
#include "worker/prompts/prompts.h"

namespace snodo {
namespace {

constexpr size_t kCheckpointPackBytes = 32 * limits::kMiB;

constexpr size_t kProgressBytes = 16 * limits::kKiB;

using Results = std::vector<ToolResult>;

// For calls that an earlier lease was running when it ended. One of them may be what ended it.
Results Interrupted(const std::vector<ToolCall>& calls) {
  Results results;
  results.reserve(calls.size());
  for (const ToolCall& call : calls) {
    results.push_back({call.id,
                       "This call was interrupted, and nothing that it did was kept. Make it again "
                       "if you still need it.",
                       /*is_error=*/true});
  }
  return results;
}

class Agent final : public LoopHost {
 public:
  Agent(const AgentTask& task, Workspace& workspace, StepContext& context)
      : task_(task),
        workspace_(workspace),
        context_(context),
        model_(task.model, 0, "coder", context),
        saved_commit_(task.start_commit) {
    conversation_ = {.system = task.system, .messages = {task.request}};
    for (const Tool& tool : task.tools) conversation_.tools.push_back(tool.spec);
  }

  absl::StatusOr<v1::CoderReport> Run() {
    using enum LoopEnd::Reason;
    ABSL_ASSIGN_OR_RETURN(const LoopEnd end, RunLoop(*this, task_.model.max_tool_turns()));
    if (end.reason == kRefused) {
      return AsFault(v1::FAULT_KIND_MODEL,
                     FailedPrecondition("the model refused the task: ", FirstLine(end.words, 300)));
    }
    report_.set_stop_reason(end.reason == kCompleted    ? v1::STOP_REASON_COMPLETED
                            : end.reason == kOutOfTurns ? v1::STOP_REASON_TURN_BUDGET
                            : end.reason == kOutOfTime  ? v1::STOP_REASON_TIMED_OUT
                                                        : v1::STOP_REASON_ABANDONED);
    report_.set_output_tail(Tail(end.words, limits::kOutputTailBytes));
    return report_;
  }

 private:
  absl::StatusOr<Reply> Ask() override {
    absl::StatusOr<Reply> reply = model_.Complete(conversation_, task_.deadline);
    if (reply.ok()) ABSL_RETURN_IF_ERROR(context_.journal.Flush());
    return reply;
  }

  absl::Status Accept(Reply reply) override {
    if (reply.calls.empty()) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(Results results, Answer(reply.calls));
    NoteFiles(reply.calls, results);
    NoteProgress(reply, results);
    conversation_.messages.emplace_back(std::move(reply));
    conversation_.messages.emplace_back(std::move(results));
    return absl::OkStatus();
  }

  absl::Status Tell(std::string text) override {
    conversation_.messages.emplace_back(std::move(text));
    return absl::OkStatus();
  }

  // Begins again from the task and a list of what has been done, since a provider refuses reasoning
  // whose earlier turns have changed.
  absl::StatusOr<bool> Compact() override {
    if (conversation_.messages.size() == 1) return false;
    context_.say(
        "the conversation has outgrown the model's context; going on from a list of its steps");
    const int64_t context = task_.model.endpoints(0).facts().context_tokens();
    const size_t room =
        context > 0 ? std::min<size_t>(context / 2, kProgressBytes) : kProgressBytes;
    conversation_.messages = {absl::StrCat(task_.request, "\n", Prompt("coder_compacted"),
                                           DataBlock("steps", Tail(progress_, room)))};
    return true;
  }

  void NoteProgress(const Reply& reply, const Results& results) {
    if (!reply.text.empty())
      absl::StrAppend(&progress_, "You said: ", Head(reply.text, 1000), "\n");
    for (size_t i = 0; i < results.size(); ++i) {
      absl::StrAppend(&progress_, DescribeCall(reply.calls[i]),
                      results[i].is_error ? ": " + FirstLine(results[i].text, 200) : "", "\n");
    }
  }

  void NoteFiles(const std::vector<ToolCall>& calls, const Results& results) {
    for (size_t i = 0; i < calls.size(); ++i) {
      const std::string path =
          ToUtf8(TextMember(ParseJson(calls[i].arguments).value_or(Json()), "path"));
      if (path.empty() || results[i].is_error || calls[i].name == "search") continue;
      auto& paths = FindTool(task_.tools, calls[i].name)->changes_files
                        ? *report_.mutable_files_written()
                        : *report_.mutable_files_read();
      if (!std::ranges::contains(paths, path)) paths.Add(std::string(path));
    }
  }

  absl::StatusOr<Results> Answer(const std::vector<ToolCall>& calls) {
    if (const std::optional<v1::Checkpoint> earlier = context_.journal.Replay()) {
      ABSL_ASSIGN_OR_RETURN(const Json recorded, ParseJson(earlier->value()));
      // Without its files, a turn is run again.
      if (recorded.is_array() && recorded.size() == calls.size())
        return Replay(calls, recorded, *earlier);
      return RunCalls(calls);
    }
    ABSL_ASSIGN_OR_RETURN(Results results,
                          model_.replayed() ? Interrupted(calls) : RunCalls(calls));
    v1::Checkpoint checkpoint;
    absl::Status saved = SaveFiles(checkpoint);
    if (!saved.ok() && !IsModelsMistake(saved)) return saved;
    checkpoint.set_value(
        !saved.ok() ? "null" : DumpJson(JsonArray(results, [](const ToolResult& result) {
          return Json{{"text", result.text}, {"is_error", result.is_error}};
        })));
    context_.journal.Record(std::move(checkpoint));
    return results;
  }

  absl::StatusOr<Results> RunCalls(const std::vector<ToolCall>& calls) {
    Results results;
    ABSL_RETURN_IF_ERROR(
        RunTools(task_.tools, calls,
                 {.before =
                      [&](const ToolCall& call) {
                        if (context_.cancellation.cancelled()) return absl::CancelledError();
                        context_.say(DescribeCall(call));
                        return absl::OkStatus();
                      },
                  .after =
                      [&](const ToolCall&, const ToolResult& result, absl::Time, absl::Time) {
                        results.push_back(result);
                        return absl::OkStatus();
                      }}));
    return results;
  }

  // Sets the checkpoint's commit and pack only if the files have changed and all of it succeeds.
  absl::Status SaveFiles(v1::Checkpoint& checkpoint) {
    Repository& repository = workspace_.repository();
    ABSL_ASSIGN_OR_RETURN(const std::string tree, workspace_.Snapshot());
    ABSL_ASSIGN_OR_RETURN(const CommitInfo saved, repository.ReadCommit(saved_commit_));
    if (tree == saved.tree) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const std::string commit,
                          repository.WriteCommit(tree, ScratchCommit(saved_commit_)));
    std::string pack;
    ABSL_RETURN_IF_ERROR(
        WritePack(repository, commit, {saved_commit_}, [&](std::string_view bytes) {
          return pack.append(bytes).size() <= kCheckpointPackBytes
                     ? absl::OkStatus()
                     : OverLimit("too large for a checkpoint");
        }));
    checkpoint.set_pack(std::move(pack));
    checkpoint.set_commit(saved_commit_ = commit);
    return absl::OkStatus();
  }

  absl::StatusOr<Results> Replay(const std::vector<ToolCall>& calls, const Json& recorded,
                                 const v1::Checkpoint& checkpoint) {
    if (!checkpoint.commit().empty()) {
      Repository& repository = workspace_.repository();
      ABSL_RETURN_IF_ERROR(
          ImportPack(repository, [&](const ByteSink& sink) { return sink(checkpoint.pack()); }));
      ABSL_ASSIGN_OR_RETURN(const CommitInfo commit,
                            repository.ReadCommit(saved_commit_ = checkpoint.commit()));
      ABSL_RETURN_IF_ERROR(workspace_.Restore(commit.tree));
    }
    Results results;
    for (size_t i = 0; i < calls.size(); ++i) {
      results.push_back(
          {calls[i].id, TextMember(recorded[i], "text"), Member(recorded[i], "is_error") == true});
    }
    return results;
  }

  const AgentTask& task_;
  Workspace& workspace_;
  StepContext& context_;
  Model model_;
  Conversation conversation_;
  v1::CoderReport report_;
  std::string saved_commit_;
  std::string progress_;
};

}  // namespace

absl::StatusOr<v1::CoderReport> RunAgent(const AgentTask& task, Workspace& workspace,
                                         StepContext& context) {
  return Agent(task, workspace, context).Run();
}

}  // namespace snodo
