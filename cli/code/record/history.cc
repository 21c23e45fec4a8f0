#include "cli/code/record/history.h"

#include <absl/strings/escaping.h>

#include "common/base/text.h"
#include "worker/prompts/prompts.h"

namespace snodo::code {
namespace {

constexpr size_t kQuotedBytes = 4 * limits::kKiB;

using Results = std::vector<ToolResult>;

std::string ModeNote(const std::string& mode) {
  return absl::StrCat("\n\n[The permission mode is `", mode, "`.]");
}

}  // namespace

std::string Abridged(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  return absl::StrCat(Head(text, bytes / 3), "\n[...]\n", Tail(text, bytes - bytes / 3));
}

void History::Take(const Json& event) {
  for (const Json& call : Member(event, "usage")) usage_.Add(call);
  const std::string kind = TextMember(event, "kind");
  if (kind == "user") TakeUser(event);
  if (kind == "summary") TakeSummary(event);
  if (kind == "git_snapshot") TakeSnapshot(event);
  if (kind == "assistant") {
    entries_.push_back({ReplyFromJson(event), TextMember(event, "binding")});
    last_reply_ = TextMember(event, "text");
  }
  if (kind == "tool_result" && !unanswered().empty()) {
    if (!std::holds_alternative<Results>(entries_.back().message)) entries_.push_back({Results()});
    std::get<Results>(entries_.back().message)
        .push_back({TextMember(event, "call_id"), TextMember(event, "text"),
                    Member(event, "is_error") == true});
  }
}

void History::TakeUser(const Json& event) {
  std::string text = TextMember(event, "text");
  if (Member(event, "landed") == true) work_ = {};
  if (Member(event, "note") != true) {
    if (title_.empty()) title_ = FirstLine(text, 72);
    work_.prompts.push_back({last_prompt_ = text});
    worktree_ = Member(event, "worktree");
    prompt_has_changes_ = false;
  }
  if (const std::string mode = TextMember(event, "mode"); !mode.empty() && mode != mode_)
    text += ModeNote(mode_ = mode);
  entries_.push_back({std::move(text)});
}

void History::TakeSummary(const Json& event) {
  if (event.contains("title")) title_ = TextMember(event, "title");
  if (!event.contains("text")) return;
  entries_ = {{absl::StrCat(
      Prompt("coder_handover"), DataBlock("summary", TextMember(event, "text")),
      "\nThe user's latest request was:\n\n", TextMember(event, "request"), ModeNote(mode_))}};
}

void History::TakeSnapshot(const Json& event) {
  Change change{TextMember(event, "before"), TextMember(event, "after")};
  for (const Json& escaped : Member(event, "spared")) {
    if (std::string path; escaped.is_string() && absl::CUnescape(escaped.get<std::string>(), &path))
      change.spared.insert(path);
  }
  work_.changes.push_back(change);
  const std::optional<Work::Step> undone = std::exchange(work_.redoable, std::nullopt);
  const std::string action = TextMember(event, "action");
  if (action == "undo") {
    prompt_has_changes_ = false;
    if (work_.undoable.empty()) return;
    work_.redoable = Work::Step{work_.undoable.back().prompt, {change}};
    work_.prompts[work_.undoable.back().prompt].undone = true;
    work_.undoable.pop_back();
  } else if (action == "redo" && undone) {
    work_.prompts[undone->prompt].undone = false;
    work_.undoable.push_back({undone->prompt, {change}});
  } else if (!work_.prompts.empty()) {
    if (!std::exchange(prompt_has_changes_, true) || work_.undoable.empty())
      work_.undoable.push_back({work_.prompts.size() - 1});
    work_.undoable.back().changes.push_back(change);
  }
}

std::vector<ToolCall> History::unanswered() const {
  if (entries_.empty()) return {};
  const auto* results = std::get_if<Results>(&entries_.back().message);
  const auto* reply =
      std::get_if<Reply>(&entries_[entries_.size() - (results != nullptr ? 2 : 1)].message);
  if (reply == nullptr) return {};
  return {reply->calls.begin() + (results != nullptr ? std::ssize(*results) : 0),
          reply->calls.end()};
}

std::string History::TranscriptOf(size_t count) const {
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    const Message& message = entries_[i].message;
    if (const auto* said = std::get_if<std::string>(&message)) {
      absl::StrAppend(&text, "\n## User\n\n", *said, "\n");
    } else if (const auto* reply = std::get_if<Reply>(&message)) {
      absl::StrAppend(&text, "\n## Agent\n\n", reply->text, "\n");
      for (const ToolCall& call : reply->calls)
        absl::StrAppend(&text, "Called ", call.name, " ", Abridged(call.arguments, kQuotedBytes),
                        "\n");
    } else {
      for (const ToolResult& result : std::get<Results>(message))
        text +=
            DataBlock(result.is_error ? "error" : "result", Abridged(result.text, kQuotedBytes));
    }
  }
  return text;
}

std::vector<Message> History::MessagesFor(const std::string& binding) const {
  size_t foreign = 0;
  for (size_t i = 0; i < entries_.size(); ++i) {
    const Message& message = entries_[i].message;
    if ((std::holds_alternative<Reply>(message) && entries_[i].binding != binding) ||
        (std::holds_alternative<Results>(message) && foreign == i))
      foreign = i + 1;
  }
  std::vector<Message> messages;
  if (foreign > 0) messages.emplace_back(Prompt("coder_handover") + TranscriptOf(foreign));
  for (size_t i = foreign; i < entries_.size(); ++i) messages.push_back(entries_[i].message);
  return messages;
}

}  // namespace snodo::code
