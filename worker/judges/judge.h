// The steps in which a model is asked for an opinion.
#pragma once

#include <string>

#include "common/git/repository.h"
#include "worker/context/step_context.h"

namespace snodo {

// Whether the judge reads any commit.
bool JudgeNeedsCode(const v1::JudgeWork& work);

absl::StatusOr<v1::Verdict> Judge(const v1::JudgeWork& work, const Repository& repository,
                                  StepContext& context);

// A change is judged in parts that fit `model`, and the worst verdict counts. One with files that
// were not read is at best a warn for a person.
using HearPart = absl::FunctionRef<absl::StatusOr<v1::Verdict>(const std::string& request)>;
absl::StatusOr<v1::Verdict> JudgeChange(const v1::JudgeWork& work, const v1::ModelSettings& model,
                                        const Repository& repository, StepContext& context,
                                        HearPart hear);

absl::StatusOr<std::string> RewriteSpec(const v1::RewriteWork& work, StepContext& context);

// Fails after two unusable answers.
absl::StatusOr<v1::Classification> Classify(const v1::ClassifyWork& work, StepContext& context);

}  // namespace snodo
