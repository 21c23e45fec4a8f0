#include "cli/code/session/turn.h"

#include "cli/code/session/local_tools.h"
#include "cli/code/tree/worktree.h"
#include "common/base/digest.h"
#include "common/base/text.h"
#include "worker/agent/loop.h"
#include "worker/llm/prompt_size.h"
#include "worker/prompts/prompts.h"
#include "worker/workspace/known_secrets.h"

namespace snodo::code {
namespace {

constexpr int64_t kCompactAtPercent = 80;
constexpr int64_t kAssumedContextTokens = 100'000;

// Bytes that fill at most one part in `parts` of the model's context.
size_t Room(const v1::ModelSettings& model, int64_t parts) {
  const int64_t context = model.endpoints(0).facts().context_tokens();
  return (context > 0 ? context : kAssumedContextTokens) * kBytesPerToken / parts;
}

class Turn final : public LoopHost {
 public:
  Turn(Session& session, Caller& caller)
      : session_(session), caller_(caller), tools_(LocalTools(session, caller)) {
    if (!session.bench->guidance.skills.empty())
      tools_.push_back(SkillTool(session.bench->guidance, std::bind_front(&Turn::Adopt, this)));
    for (Tool& tool : tools_) {
      tool.run = [this, name = tool.spec.name,
                  run = tool.run](const Json& arguments) -> absl::StatusOr<std::string> {
        ABSL_RETURN_IF_ERROR(CheckSkillsAllow(name));
        return run(arguments);
      };
    }
  }

  absl::StatusOr<Reply> Ask() override {
    ABSL_ASSIGN_OR_RETURN(const v1::ModelSettings* settings, session_.Resolve(model()));
    const v1::ModelEndpoint& endpoint = settings->endpoints(0);
    Conversation conversation = Compose(endpoint);
    const int64_t context = endpoint.facts().context_tokens();
    if (context > 0 && LikelyTokens(conversation) * 100 > context * kCompactAtPercent) {
      ABSL_RETURN_IF_ERROR(Compact().status());
      conversation = Compose(endpoint);
    }
    session_.view.SetBusy("Thinking");
    return caller_.Complete(model(), "main", conversation);
  }

  absl::Status Accept(Reply reply) override {
    Json fields = {{"model", model()}, {"binding", binding_}};
    fields.update(ReplyToJson(reply));
    ABSL_RETURN_IF_ERROR(session_.Record("assistant", std::move(fields)));
    if (!reply.calls.empty()) session_.view.SetBusy("Working");
    return RunTools(
        tools_, reply.calls,
        {std::bind_front(&Turn::BeforeCall, this), std::bind_front(&Turn::AfterCall, this)});
  }

  absl::Status Tell(std::string text) override { return session_.RecordNote(std::move(text)); }

  absl::StatusOr<bool> Compact() override {
    const History& history = session_.history();
    if (history.size() <= 1) return false;
    ABSL_ASSIGN_OR_RETURN(const v1::ModelSettings* reader, session_.Resolve(model()));
    ABSL_ASSIGN_OR_RETURN(const v1::ModelSettings* writer, session_.Resolve(caller_.aside_model()));
    session_.view.SetBusy("Summarising");
    const std::string transcript = history.Transcript();
    absl::StatusOr<std::string> summary =
        caller_.AskAside("summary", Prompt("coder_summary") + "\n" + Prompt("data"),
                         DataBlock("conversation", Abridged(transcript, Room(*writer, 2))));
    if (absl::IsUnavailable(summary.status()) || absl::IsOutOfRange(summary.status())) {
      session_.view.ShowWarning(absl::StrCat("there is no summary, so the start and end are kept: ",
                                             summary.status().message()));
      summary = transcript;
    }
    ABSL_RETURN_IF_ERROR(summary.status());
    ABSL_RETURN_IF_ERROR(session_.Record(
        "summary", {{"text", Abridged(*summary, Room(*reader, 6))},
                    {"request", Abridged(history.last_prompt(), Room(*reader, 6))}}));
    session_.view.ShowNotice("The conversation so far is now a summary.");
    return true;
  }

 private:
  const std::string& model() const {
    return skill_model_.empty() ? session_.model() : skill_model_;
  }

  Conversation Compose(const v1::ModelEndpoint& endpoint) {
    Conversation conversation{.system = session_.bench->system_prompt};
    Sha256 hash;
    hash.AddField(HashFields({endpoint.provider(), endpoint.model_id(),
                              absl::StrCat(endpoint.wire_format()), conversation.system}));
    for (const Tool& tool : tools_) {
      conversation.tools.push_back(tool.spec);
      hash.AddField(
          HashFields({tool.spec.name, tool.spec.description, DumpJson(tool.spec.parameters)}));
    }
    binding_ = hash.Finish().substr(0, 16);
    conversation.messages = session_.history().MessagesFor(binding_);
    return conversation;
  }

  // A skill holds until the end of this prompt.
  absl::Status Adopt(const Skill& skill) {
    skills_.push_back(&skill);
    if (skill.model.empty() || skill.model == "inherit") return absl::OkStatus();
    const std::string name = session_.setup.models.Qualify(skill.model);
    if (const absl::Status usable = session_.Resolve(name).status(); !usable.ok()) {
      session_.view.ShowWarning(absl::StrCat("the skill's model is not used: ", usable.message()));
    } else {
      skill_model_ = name;
    }
    return absl::OkStatus();
  }

  absl::Status CheckSkillsAllow(const std::string& tool) const {
    for (const Skill* skill : skills_) {
      if (tool != "load_skill" && skill->allowed_tools &&
          !std::ranges::contains(*skill->allowed_tools, tool))
        return absl::PermissionDeniedError("Refused: the skill in use allows only " +
                                           ListPaths(*skill->allowed_tools, 20));
    }
    return absl::OkStatus();
  }

  absl::Status BeforeCall(const ToolCall& call) {
    if (caller_.cancellation().cancelled()) return absl::CancelledError();
    ABSL_RETURN_IF_ERROR(session_.budget.AdmitToolCall());
    return session_.Record(
        "tool_use", {{"call_id", call.id}, {"name", call.name}, {"arguments", call.arguments}});
  }

  absl::Status AfterCall(const ToolCall& call, const ToolResult& result, absl::Time start,
                         absl::Time end) {
    // The project's own files may hold the key, as a `.env` does.
    KnownSecrets keys;
    for (const auto& [provider, key] : session_.credentials().api_keys()) keys.Add(key);
    const std::string text = keys.Mask(result.text);
    // A name that the model made up is its own text.
    const std::string name = FindTool(tools_, call.name) != nullptr ? call.name : "unknown";
    caller_.trace().Add(
        {.operation = "execute_tool",
         .subject = name,
         .start = start,
         .end = end,
         .attributes = {{"gen_ai.tool.name", name}, {"gen_ai.tool.call.id", call.id}},
         .body = {{"gen_ai.tool.call.arguments", call.arguments},
                  {"gen_ai.tool.call.result", text}},
         .error = result.is_error ? "tool_error" : ""});
    return session_.Record("tool_result",
                           {{"call_id", call.id}, {"text", text}, {"is_error", result.is_error}});
  }

  Session& session_;
  Caller& caller_;
  std::vector<Tool> tools_;
  std::vector<const Skill*> skills_;
  std::string skill_model_;
  // Of the latest request.
  std::string binding_;
};

// The weak model's name for the work, which becomes the conversation's title. Nothing without one.
std::optional<WorkName> AskName(Session& session, Caller& caller, const std::string& prompt) {
  if (session.setup.models.weak.empty()) return std::nullopt;
  const absl::StatusOr<std::string> reply =
      caller.AskAside("title", Prompt("coder_title"), DataBlock("request", Head(prompt, 2000)));
  if (!reply.ok() && !absl::IsCancelled(reply.status()))
    session.view.ShowWarning(
        absl::StrCat("`weak_model` gave no title: ", reply.status().message()));
  return reply.ok() ? WorkName::Parse(*reply) : std::nullopt;
}

absl::StatusOr<LoopEnd> Carry(Session& session, Caller& caller, const std::string& prompt) {
  session.view.SetBusy("Thinking");
  const bool first = !session.is_stored();
  const bool moving = session.options.wants_worktree && !session.place().is_worktree();
  std::optional<WorkName> name;
  if (moving) {
    name = AskName(session, caller, prompt);
    ABSL_ASSIGN_OR_RETURN(Place worktree,
                          MakeWorktree(session.place(), name.value_or(WorkName::Guess(prompt))));
    session.view.ShowNotice(
        absl::StrCat("Working in ", worktree.root.native(), ", on ", worktree.branch));
    session.MoveTo(std::move(worktree));
    session.StartServers(caller.cancellation());
  }
  ABSL_RETURN_IF_ERROR(session.CloseOpenCalls());
  ABSL_RETURN_IF_ERROR(session.Record("user", {{"text", prompt},
                                               {"mode", NameOf(session.permissions.mode())},
                                               {"folder", session.place().folder().native()},
                                               {"worktree", WorktreeJson(session.place())}}));
  Turn turn(session, caller);
  absl::StatusOr<LoopEnd> end = RunLoop(turn, session.setup.settings.limits.turns);
  ABSL_RETURN_IF_ERROR(session.CloseOpenCalls());
  if (absl::IsCancelled(end.status()))
    ABSL_RETURN_IF_ERROR(session.RecordNote("[The user stopped you here.]"));
  // After the work, so that nobody waits for it to begin.
  if (first && !moving && end.ok() && end->reason == LoopEnd::Reason::kCompleted)
    name = AskName(session, caller, prompt);
  ABSL_RETURN_IF_ERROR(session.RecordTitle(name ? name->title : ""));
  return end;
}

PromptResult Explain(const absl::StatusOr<LoopEnd>& end, Budget& budget) {
  using enum LoopEnd::Reason;
  if (end.ok() && end->reason == kCompleted) return {"completed", end->words};
  if (end.ok() && end->reason == kRefused) return {"refused", end->words, "the model refused"};
  if (end.ok() && end->reason == kRepeating)
    return {"repeating", "", "the model is stuck: " + end->words};
  if (absl::IsCancelled(end.status())) return {"interrupted", "", "interrupted"};
  const absl::Status stop = end.ok() && end->reason == kOutOfTurns ? budget.OutOfTurns()
                            : end.ok() || absl::IsDeadlineExceeded(end.status())
                                ? budget.OutOfTime()
                                : end.status();
  return {budget.spent().empty() ? "error" : budget.spent(), "", std::string(stop.message())};
}

}  // namespace

PromptResult RunPrompt(Session& session, const std::string& prompt,
                       const Cancellation& cancellation) {
  Caller caller(session, cancellation);
  PromptResult result = Explain(Carry(session, caller, prompt), session.budget);
  result.turns = session.budget.turns();
  session.view.SetBusy("");
  caller.Finish(result.completed() ? "" : result.stop_reason);
  return result;
}

absl::StatusOr<bool> CompactNow(Session& session, const Cancellation& cancellation) {
  Caller caller(session, cancellation);
  ABSL_RETURN_IF_ERROR(session.CloseOpenCalls());
  absl::StatusOr<bool> shorter = Turn(session, caller).Compact();
  session.view.SetBusy("");
  caller.Finish(ErrorWord(shorter.status()));
  return shorter;
}

}  // namespace snodo::code
