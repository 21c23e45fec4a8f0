// Carries out a step of any kind, and returns its evidence.
#pragma once

#include <semaphore>

#include "worker/steps/code_cache.h"
#include "worker/workspace/workspaces.h"

namespace snodo {

// Thread-safe.
class Executor {
 public:
  // At most `check_slots` test commands and linters run at once; a check's time starts in its turn.
  Executor(CodeCache& code, Workspaces& workspaces, int check_slots)
      : code_(code), workspaces_(workspaces), check_slots_(check_slots) {}

  absl::StatusOr<v1::StepResult> Execute(const v1::Step& step, StepContext& context);

 private:
  absl::StatusOr<v1::CommandRun> Check(const v1::CheckWork& work, Repository& repository,
                                       const std::string& commit, const std::string& prepared_from,
                                       StepContext& context);
  absl::StatusOr<v1::CoderRun> Code(const v1::CodeWork& work, Repository& repository,
                                    StepContext& context);

  CodeCache& code_;
  Workspaces& workspaces_;
  std::counting_semaphore<> check_slots_;
};

}  // namespace snodo
