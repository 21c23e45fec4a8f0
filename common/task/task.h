// Facts that follow from a task's fields, for the engine and its clients alike.
#pragma once

#include <absl/time/time.h>

#include <string>
#include <string_view>

#include "snodo/v1/step.pb.h"

namespace snodo {

// Nothing more happens until a person acts.
bool IsAtRest(const v1::Task& task);

// It has landed, a person has given it up or finished it, or it was an inquiry and nothing of it
// is left to decide. Only a validation can start again.
bool IsClosed(const v1::Task& task);
// An inquiry that an agent has named, and that can earn it a token.
bool IsValidation(const v1::Task& task);

bool IsAsked(const v1::Inquiry& inquiry, const v1::Validator& validator);

// Its change passed the gate, whether or not it has been delivered.
bool HasPassed(const v1::Task& task);

// The rules that govern it now: those of the landing mode once it has been handed off.
const v1::Rules& CurrentRules(const v1::Task& task);

// Whether controllers deliver by this, to a shared repository.
bool NeedsRemote(v1::Delivery delivery);
// Whether it pushes the work's own branch, and leaves the target as it is.
bool PushesOwnBranch(v1::Delivery delivery);

// Where a change that has passed goes.
enum class Destination { kCheckout, kRemote, kOwnBranch, kIntegration };
Destination DestinationOf(const v1::Task& task);
// The target branch, as people name it.
std::string TargetName(const v1::Checkout& checkout);

// The round of `task.stage()`.
const v1::Round& CurrentRound(const v1::Task& task);

// The change as it would land now.
const v1::Change& CurrentChange(const v1::Task& task);

// Whether a test command passed on exactly that change.
bool IsTested(const v1::Task& task);

// `blocker`, `escalate`, `validator_error`, `environment_error` or `internal_error`.
std::string_view HaltType(v1::HaltCause cause);

// The halt type of a halted or escalated task, `running` for one at work, otherwise its state.
std::string StatusWord(const v1::Task& task);

// `<prefix>/<task id>/<the spec's first five words>`.
std::string TaskBranch(std::string_view prefix, std::string_view task_id, std::string_view spec);

// "exited with 2", or "was stopped by" and the limit.
std::string DescribeEnding(const v1::CommandRun& run);

// Sums `usage` into the entry for its role, model and validator.
void AddUsage(const v1::Usage& usage, google::protobuf::RepeatedPtrField<v1::Usage>& totals);

absl::Time FromProto(const google::protobuf::Timestamp& time);
google::protobuf::Timestamp ToProto(absl::Time time);

// Empty if the coder has none, or chooses its own.
std::string CoderModelName(const v1::RunSettings& settings);

// With how to install it.
std::string DescribeMissingCoder(const v1::ExternalCoder& coder);

}  // namespace snodo
