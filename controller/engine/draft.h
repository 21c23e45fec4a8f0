// The Transition that an input is producing, and the moves that every part of the engine makes.
#pragma once

#include <absl/strings/str_cat.h>

#include <string>
#include <string_view>

#include "controller/engine/engine.h"

namespace snodo {

class Draft {
 public:
  Draft(v1::Task task, const Context& context);

  v1::Task& task() { return next_.task; }
  Transition& next() { return next_; }
  const Context& context() const { return context_; }
  v1::Round& round();
  v1::Attempt& attempt() { return *task().mutable_attempts()->rbegin(); }

  // Hex digits, different on each call.
  std::string NewId(size_t digits);

  // Records an audit event about this task.
  void Emit(std::string type, const Json& fields = Json::object());

  // Adds a line to the task's log.
  template <typename... Parts>
  void Say(const Parts&... parts) {
    Announce(v1::SEVERITY_UNSPECIFIED, absl::StrCat(parts...));
  }
  void Announce(v1::Severity severity, std::string text);

  // The result is valid until the next call.
  v1::Step& StartStep(v1::StepKind kind, const std::string& validator_id = "");
  v1::WorkspaceSettings Workspace() const;

  void OpenJob();
  void OpenAttempt();
  // Keeps a failure that is no validator's with the attempt, for the coder of a retry.
  void NoteFailure(const std::string& source, const std::string& finding);
  void ClearQuestions();

  // Nothing waits for the classifier, so it is left to finish.
  void WithdrawSteps();
  // Brings the task to rest in `state`, and withdraws its steps.
  void Rest(v1::TaskState state);
  void Halt(v1::HaltCause cause, std::string reason);

  Transition Finish() &&;

 private:
  void CloseJob(v1::Job& job);

  const Context& context_;
  Transition next_;
  int ids_ = 0;
};

// Copies `model` to `target`, and lets `step` have the keys for it.
void GiveModel(const v1::ModelSettings& model, v1::Step& step, v1::ModelSettings& target);

// Lets `step` have the keys by which that participant is reached.
void GiveKeysOf(const v1::Participant& participant, v1::Step& step);

// The spec as coders and judges read it, after any background.
std::string BriefOf(const v1::Task& task);

// The spec as validators judge it: rewritten, if it was.
const std::string& JudgedSpec(const v1::Task& task);

// UTF-8, with anything like a secret masked by the default patterns.
std::string Masked(std::string_view text);

// `text` as it may be stored: UTF-8, bounded, and with anything like a secret masked.
std::string Scrub(const v1::Task& task, std::string_view text);

}  // namespace snodo
