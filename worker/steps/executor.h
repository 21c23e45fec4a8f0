// Carries out a step of any kind, and returns its evidence.
#pragma once

#include "worker/steps/check_gate.h"
#include "worker/steps/code_cache.h"
#include "worker/workspace/workspaces.h"

namespace snodo {

// Thread-safe.
class Executor {
 public:
  // `check_slots` is as CheckGate takes it. A check's time starts in its turn.
  Executor(CodeCache& code, Workspaces& workspaces, int check_slots)
      : code_(code), workspaces_(workspaces), checks_(check_slots) {}

  absl::StatusOr<v1::StepResult> Execute(const v1::Step& step, StepContext& context);

 private:
  absl::StatusOr<v1::CommandRun> Check(const v1::CheckWork& work, Repository& repository,
                                       const std::string& commit, const std::string& prepared_from,
                                       StepContext& context);
  absl::StatusOr<v1::CoderRun> Code(const v1::CodeWork& work, Repository& repository,
                                    StepContext& context);

  CodeCache& code_;
  Workspaces& workspaces_;
  CheckGate checks_;
};

}  // namespace snodo
