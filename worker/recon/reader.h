// A model that reads a commit, never a workspace, until it answers in text.
#pragma once

#include <string>
#include <vector>

#include "common/git/repository.h"
#include "worker/agent/tool.h"
#include "worker/llm/model.h"

namespace snodo {

// UNAVAILABLE, marked as the model's fault.
absl::Status NoAnswer(std::string_view why);

class Reader {
 public:
  struct Options {
    std::string system;
    // What it may read. Empty: it has no tools.
    std::string tree;
    int max_turns = 0;
    // The section of the configuration that errors point to, such as `llm.recon`.
    std::string section;
    absl::Time deadline = absl::InfiniteFuture();
  };

  // `model` and `repository` must outlive it.
  Reader(Model& model, const Repository& repository, Options options);
  Reader(const Reader&) = delete;

  // A second request continues the conversation. The answer may be empty.
  absl::StatusOr<std::string> Ask(std::string request);

 private:
  absl::StatusOr<std::vector<ToolResult>> RunCalls(const std::vector<ToolCall>& calls);
  bool DropLastResults();

  Model& model_;
  const Options options_;
  std::vector<Tool> tools_;
  Conversation conversation_;
  int turns_ = 0;
  bool dropped_ = false;
};

}  // namespace snodo
