#include "controller/core/protocols.h"

#include "common/base/digest.h"
#include "common/protocol/load.h"
#include "common/protocol/rules.h"

namespace snodo {
namespace {

constexpr size_t kMaxKept = 64;

}  // namespace

absl::StatusOr<Protocols::Shared> Protocols::Load(const std::string& source) {
  const std::string key = Sha256Hex(source);
  {
    const absl::MutexLock lock(mutex_);
    if (const auto found = by_source_hash_.find(key); found != by_source_hash_.end())
      return found->second;
  }
  LoadedProtocol loaded = LoadProtocol(source);
  if (!loaded.protocol) return InvalidArgument(loaded.findings.Format("protocol"));
  const absl::MutexLock lock(mutex_);
  if (by_source_hash_.size() >= kMaxKept) by_source_hash_.clear();
  return by_source_hash_[key] = std::make_shared<const v1::Protocol>(*std::move(loaded.protocol));
}

absl::StatusOr<Protocols::Shared> Protocols::Find(const std::string& project_id,
                                                  const std::string& hash) {
  ABSL_ASSIGN_OR_RETURN(const std::string source, projects_.ReadProtocolSource(project_id, hash));
  return Load(source);
}

absl::StatusOr<Protocols::Current> Protocols::FindCurrent(const std::string& project_id) {
  ABSL_ASSIGN_OR_RETURN(const ProjectRecord project, projects_.Read(project_id));
  ABSL_ASSIGN_OR_RETURN(const Shared protocol, Find(project_id, project.protocol_hash));
  return Current{protocol, ModeInEffect(*protocol, project.mode)};
}

std::string ModeInEffect(const v1::Protocol& protocol, const std::string& stored_mode) {
  return FindById(protocol.modes(), stored_mode) != nullptr ? stored_mode : protocol.initial_mode();
}

}  // namespace snodo
