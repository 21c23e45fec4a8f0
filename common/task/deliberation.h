// Facts about a deliberation, for the engine, its workers and its clients alike.
#pragma once

#include <string>
#include <vector>

#include "common/base/json.h"
#include "snodo/v1/council.pb.h"

namespace snodo {

inline constexpr int kMinParticipants = 2;
inline constexpr int kMaxParticipants = 7;
// Of all the text in one statement.
inline constexpr size_t kStatementBytes = size_t{64} * 1024;

// Whether a step's `task_id` is a deliberation's.
inline bool IsDeliberationId(std::string_view id) { return id.starts_with("del_"); }

v1::Adapter AdapterOf(const v1::Participant& participant);

// Sorted.
std::vector<std::string> NamesOf(const v1::Deliberation& deliberation);

// Whether it ended with a decision.
bool IsDecided(const v1::Deliberation& deliberation);

// The usable statements of one stage, in the order of their participants' names.
std::vector<const v1::Statement*> StatementsOf(const v1::Deliberation& deliberation,
                                               v1::CouncilStage stage);

// INVALID_ARGUMENT, in words for the participant, unless `statement` answers `work` in full.
absl::Status CheckStatement(const v1::DeliberateWork& work, const v1::Statement& statement);

// Who implements the decision, and who reviews that. The implementer is the synthesizer, or if that
// is an HTTP endpoint, which has no workspace, the next by name that is not.
absl::StatusOr<v1::CouncilLink> CastForChange(const v1::Deliberation& deliberation);

std::string DescribeDissent(const v1::Dissent& dissent);

}  // namespace snodo
