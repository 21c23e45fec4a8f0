#include "worker/context/step_context.h"

#include <absl/strings/cord.h>

#include "common/base/text.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

constexpr std::string_view kFaultPayload = "snodo.v1.FaultKind";

}  // namespace

std::optional<v1::Checkpoint> Journal::Replay() {
  if (earlier_.empty()) return std::nullopt;
  v1::Checkpoint checkpoint = std::move(earlier_.front());
  earlier_.pop_front();
  ++count_;
  return checkpoint;
}

absl::Status Journal::Flush() {
  for (; !unsaved_.empty(); unsaved_.pop_front())
    ABSL_RETURN_IF_ERROR(save_(count_++, unsaved_.front()));
  return absl::OkStatus();
}

absl::StatusOr<Path> StepContext::NewScratchFolder() {
  ABSL_ASSIGN_OR_RETURN(TempFolder folder, TempFolder::Create(scratch_parent));
  return scratch.emplace_back(std::move(folder)).path();
}

absl::Status AsFault(v1::FaultKind kind, absl::Status error) {
  error.SetPayload(kFaultPayload, absl::Cord(Word(kind)));
  return error;
}

v1::Fault ToFault(const absl::Status& error) {
  const std::string kind(error.GetPayload(kFaultPayload).value_or(absl::Cord()));
  v1::Fault fault;
  fault.set_kind(ParseWord<v1::FaultKind>(kind).value_or(v1::FAULT_KIND_ENVIRONMENT));
  fault.set_message(ToUtf8(error.message()));
  return fault;
}

}  // namespace snodo
