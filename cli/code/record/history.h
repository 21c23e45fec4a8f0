// What a conversation's events add up to. A running conversation and a resumed one are both built
// here, from events alone, so they cannot differ.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/code/record/usage.h"
#include "cli/code/tree/snapshots.h"
#include "worker/llm/conversation.h"

namespace snodo::code {

// About `bytes` of `text`, without its middle.
std::string Abridged(std::string_view text, size_t bytes);

class History {
 public:
  void Take(const Json& event);

  // Providers tie a reply's reasoning to the model, the system prompt and the tools, which
  // `binding` stands for. All up to the last reply that was made under another is given as a
  // transcript.
  std::vector<Message> MessagesFor(const std::string& binding) const;
  // Since the last summary, with long results cut.
  std::string Transcript() const { return TranscriptOf(entries_.size()); }
  size_t size() const { return entries_.size(); }
  // Calls of the last reply that have no result yet.
  std::vector<ToolCall> unanswered() const;

  const std::string& title() const { return title_; }
  const std::string& last_prompt() const { return last_prompt_; }
  const std::string& last_reply() const { return last_reply_; }
  // As a `user` event has it; null in the user's own tree.
  const Json& worktree() const { return worktree_; }
  const Usage& usage() const { return usage_; }

  // Since the conversation began, or its change last landed.
  struct Work {
    struct Request {
      std::string text;
      bool undone = false;
    };
    struct Step {
      // Its place in `prompts`.
      size_t prompt = 0;
      std::vector<Change> changes;
    };

    std::vector<Request> prompts;
    std::vector<Change> changes;
    // For each prompt that changed files and has not been undone.
    std::vector<Step> undoable;
    // The last undo, if nothing has changed since.
    std::optional<Step> redoable;
  };
  const Work& work() const { return work_; }

 private:
  struct Entry {
    Message message;
    std::string binding;
  };

  void TakeUser(const Json& event);
  void TakeSummary(const Json& event);
  void TakeSnapshot(const Json& event);
  std::string TranscriptOf(size_t count) const;

  std::vector<Entry> entries_;
  // As the model was last told.
  std::string mode_;
  std::string title_;
  std::string last_prompt_;
  std::string last_reply_;
  Json worktree_;
  Usage usage_;
  Work work_;
  bool prompt_has_changes_ = false;
};

}  // namespace snodo::code
