#include "cli/record/remote_chain.h"

#include "cli/shell/terminal.h"
#include "common/base/limits.h"

namespace snodo {

absl::StatusOr<ChainHead> RemoteChain::Read(
    v1::ReadAuditLogRequest request, const ByteSink& visit,
    const std::function<absl::Status(const ChainHead&)>& after_page) const {
  request.set_project_id(project_id);
  request.set_copy(copy);
  ChainHead head;
  absl::Status visited;
  const auto take = [&](const v1::ReadAuditLogResponse& page) -> absl::Status {
    head = {page.event_count(), page.head_hash()};
    for (std::string_view rest = page.lines(); !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      ABSL_RETURN_IF_ERROR(visit(line));
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    }
    request.backwards() ? request.set_end(page.cursor()) : request.set_start(page.cursor());
    return after_page ? after_page(head) : absl::OkStatus();
  };
  ABSL_RETURN_IF_ERROR(client.Retry([&] {
    const absl::Status read =
        client.Read(&EvidenceStub::ReadAuditLog, v1::ReadAuditLogRequest(request),
                    [&](const v1::ReadAuditLogResponse& page) { return visited = take(page); });
    // The visitor's own errors are not the controller's, and are not retried.
    return visited.ok() ? read : absl::OkStatus();
  }));
  if (!absl::IsCancelled(visited)) ABSL_RETURN_IF_ERROR(visited);
  return head;
}

PartSender::PartSender(int64_t first_sequence, std::function<absl::Status(const v1::LogPart&)> send)
    : send_(std::move(send)) {
  part_.set_first_sequence(first_sequence);
}

absl::Status PartSender::Add(std::string_view line) {
  part_.add_lines(line);
  bytes_ += line.size();
  return bytes_ < limits::kMiB ? absl::OkStatus() : Flush();
}

absl::Status PartSender::Flush() {
  if (part_.lines().empty()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(send_(part_));
  part_.set_first_sequence(part_.first_sequence() + part_.lines_size());
  part_.clear_lines();
  bytes_ = 0;
  return absl::OkStatus();
}

void Progress::Show(int64_t done, int64_t total) {
  if (absl::Now() - shown_ < absl::Seconds(1)) return;
  shown_ = absl::Now();
  PrintError(absl::StrCat(done, " of ", total, " ", things_));
}

}  // namespace snodo
