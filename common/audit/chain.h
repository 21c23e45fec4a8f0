// The audit log's lines and hashes. docs/audit.md gives the format.
#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <string_view>

#include "common/base/file.h"
#include "common/base/json.h"

namespace snodo {

struct AuditEvent {
  std::string type;
  Json data = Json::object();
};

// Where a chain ends.
struct ChainHead {
  int64_t event_count = 0;
  std::string hash = std::string(64, '0');
  bool operator==(const ChainHead&) const = default;
};

// UTC to the microsecond, as the log spells it.
std::string AuditTimestamp(absl::Time time);

// Returns the line, without a newline, that adds `event` at `head`, and moves `head` past it.
std::string AppendToChain(ChainHead& head, std::string_view project_id, absl::Time time,
                          const AuditEvent& event);

struct ChainBreak {
  // `genesis_hash`, `sequence_gap`, `link_break`, `event_hash_mismatch` or `file_malformed`.
  std::string reason;
  // The number that the first bad event should have.
  int64_t sequence = 0;
  std::string detail;
};

// Checks a chain a line at a time, in constant memory.
class ChainVerifier {
 public:
  // Starts after events that are already trusted.
  explicit ChainVerifier(ChainHead start = {}) : head_(std::move(start)) {}

  // Ignores blank lines, and everything after a break.
  void AddLine(std::string_view line);
  // An error means that the file could not be read, not that the chain is broken.
  absl::Status AddFile(const Path& path);
  // Reports a break unless the chain ends exactly at `expected`.
  void ExpectEnd(const ChainHead& expected);

  // The end of the intact part.
  const ChainHead& head() const { return head_; }
  const std::optional<ChainBreak>& first_break() const { return break_; }

 private:
  void Break(std::string reason, std::string detail);

  ChainHead head_;
  std::optional<ChainBreak> break_;
};

}  // namespace snodo
