// One model's judging of one request, from the first call to its verdict.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "worker/agent/tool.h"
#include "worker/llm/model.h"

namespace snodo {

class Hearing {
 public:
  // With `tools` empty the verdict is the reply itself. Arguments must outlive it.
  Hearing(Model& model, const std::vector<Tool>& tools, const std::string& task_id, int max_turns)
      : model_(model), tools_(tools), task_id_(task_id), max_turns_(max_turns) {}

  absl::StatusOr<v1::Verdict> Run(const std::string& system, const std::string& request);

  // Whether the model has given any verdict, usable or not. If so, no other model may be asked.
  bool has_answered() const { return has_answered_; }

 private:
  absl::StatusOr<Reply> Ask(const Conversation& conversation);
  // Nothing, with `correction` set, if the reply holds no usable verdict but another might.
  absl::StatusOr<std::optional<v1::Verdict>> TakeVerdict(const Reply& reply,
                                                         std::string& correction);
  // Sets `anything_new` unless every call repeats an earlier one.
  absl::StatusOr<std::vector<ToolResult>> AnswerCalls(const Reply& reply,
                                                      const std::string& correction,
                                                      bool& anything_new);
  absl::StatusOr<v1::Verdict> Conclude(const std::string& system, const std::string& request);

  Model& model_;
  const std::vector<Tool>& tools_;
  const std::string& task_id_;
  const int max_turns_;
  bool has_answered_ = false;
  std::vector<std::string> signatures_;
  std::vector<std::string> examined_;
  // All that the tools have shown.
  std::string evidence_;
};

}  // namespace snodo
