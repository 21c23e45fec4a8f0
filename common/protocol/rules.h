// Works out what a protocol asks of one task.
#pragma once

#include <absl/strings/str_join.h>

#include <array>
#include <string>
#include <string_view>

#include "common/base/status.h"
#include "snodo/v1/protocol.pb.h"

namespace snodo {

// The tools that a validator may list.
inline constexpr std::array<std::string_view, 7> kReadTools = {
    "read_file", "read_file_lines",       "list_files", "summarize_directory", "git_show",
    "git_log",   "read_diff_between_refs"};

enum class ValidatorKind { kQuality, kCommand, kTestIntegrity, kProtocol, kAcceptance, kCriteria };

ValidatorKind KindOf(const v1::Validator& validator);

// Decided by a model, rather than by a command.
bool IsJudge(const v1::Validator& validator);

// A judge with nothing to judge by, which warns without asking its model.
bool LacksCriteria(const v1::Validator& validator);

// `module_id` may be empty. NOT_FOUND lists the ids that exist.
absl::StatusOr<v1::Rules> ResolveRules(const v1::Protocol& protocol, std::string_view mode_id,
                                       std::string_view module_id);

// The rules under which `mode_id` takes over work done in `from_mode_id`: its own, and the other
// mode's `mode_transition` validators.
absl::StatusOr<v1::Rules> ResolveHandoffRules(const v1::Protocol& protocol,
                                              std::string_view mode_id, std::string_view module_id,
                                              std::string_view from_mode_id);

// Null if there is none.
template <typename Messages>
const typename Messages::value_type* FindById(const Messages& messages, std::string_view id) {
  for (const auto& message : messages) {
    if (message.id() == id) return &message;
  }
  return nullptr;
}

template <typename Messages>
std::string ListIds(const Messages& messages) {
  if (messages.empty()) return "(none)";
  return absl::StrJoin(messages, ", ",
                       [](std::string* out, const auto& message) { out->append(message.id()); });
}

}  // namespace snodo
