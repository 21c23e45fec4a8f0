#include "cli/mcp/served_project.h"

#include "cli/local/contexts.h"
#include "common/protocol/rules.h"
#include "common/task/plan.h"

namespace snodo::mcp {

ServedProject::ServedProject(Project project, Path protocol_path, const std::string& mode,
                             const Command& commands)
    : project_(std::move(project)),
      protocol_path_(std::move(protocol_path)),
      named_mode_(mode),
      commands_(commands),
      mode_(mode) {}

std::string ServedProject::SettleMode(const std::string& candidate) {
  const absl::MutexLock lock(mutex_);
  if (mode_.empty()) mode_ = candidate;
  return mode_;
}

ServedProject::Scope ServedProject::KnownScope() {
  absl::StatusOr<ProtocolFile> file = ProtocolFile::Load(protocol_path_);
  if (!file.ok()) return {};
  Scope scope{.protocol = std::move(file->protocol)};
  // A team server's protocol may grant other tools than the file does.
  if (ChooseServer().value_or(std::nullopt)) return scope;
  const auto& modes = scope.protocol.modes();
  if (const v1::Mode* mode = FindById(modes, SettleMode(modes.size() == 1 ? modes[0].id() : "")))
    scope.mode = *mode;
  return scope;
}

absl::StatusOr<ServedProject::Scope> ServedProject::CurrentScope() {
  if (Scope known = KnownScope(); !known.mode.id().empty()) return known;
  ABSL_ASSIGN_OR_RETURN(const Opened opened, Open());
  return Scope{opened.project.file.protocol, opened.rules.mode()};
}

absl::StatusOr<ServedProject::Opened> ServedProject::Open() {
  ABSL_ASSIGN_OR_RETURN(GovernedProject open,
                        GovernedProject::Open(project_, ProtocolFile::Load(protocol_path_)));
  ABSL_ASSIGN_OR_RETURN(v1::Rules rules,
                        ResolveRules(open.file.protocol, SettleMode(open.state.mode()), ""));
  return Opened{std::move(open), std::move(rules)};
}

void ServedProject::NoteValidation(const std::string& name, const std::string& spec) {
  const absl::MutexLock lock(mutex_);
  validations_by_spec_hash_[SpecHash(spec)] = latest_validation_ = name;
}

std::string ServedProject::ValidationFor(const std::string& spec) {
  const absl::MutexLock lock(mutex_);
  const auto found = validations_by_spec_hash_.find(SpecHash(spec));
  return found == validations_by_spec_hash_.end() ? latest_validation_ : found->second;
}

}  // namespace snodo::mcp
