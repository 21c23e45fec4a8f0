#include "common/audit/chain.h"

#include <absl/log/check.h>
#include <absl/strings/ascii.h>
#include <fcntl.h>

#include <array>

#include "common/audit/python_json.h"
#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

// A line's fields, in sorted order.
enum Field { kData, kEventHash, kEventType, kPreviousHash, kProjectId, kSequence, kTimestamp };
constexpr std::array<std::string_view, 7> kFieldNames = {
    "data", "event_hash", "event_type", "previous_hash", "project_id", "sequence", "timestamp"};

std::string Quoted(std::string_view hash) { return absl::StrCat("\"", hash, "\""); }

}  // namespace

std::string AuditTimestamp(absl::Time time) {
  const bool whole = absl::ToUnixMicros(time) % 1'000'000 == 0;
  return absl::FormatTime(whole ? "%Y-%m-%dT%H:%M:%S+00:00" : "%Y-%m-%dT%H:%M:%E6S+00:00", time,
                          absl::UTCTimeZone());
}

std::string AppendToChain(ChainHead& head, std::string_view project_id, absl::Time time,
                          const AuditEvent& event) {
  const std::string json = DumpJson({{"sequence", head.event_count},
                                     {"timestamp", AuditTimestamp(time)},
                                     {"event_type", event.type},
                                     {"project_id", project_id},
                                     {"data", event.data},
                                     {"previous_hash", head.hash}});
  absl::StatusOr<std::vector<SpelledMember>> sorted = SpellMembers(json, KeyOrder::kSorted);
  absl::StatusOr<std::vector<SpelledMember>> line = SpellMembers(json, KeyOrder::kAsWritten);
  CHECK(sorted.ok() && line.ok());
  head = {head.event_count + 1, Sha256Hex(SpellObject(*sorted))};
  line->push_back({"event_hash", Quoted(head.hash)});
  return SpellObject(*line);
}

void ChainVerifier::Break(std::string reason, std::string detail) {
  if (!break_) break_ = ChainBreak{std::move(reason), head_.event_count, std::move(detail)};
}

void ChainVerifier::AddLine(std::string_view line) {
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  if (break_ || absl::StripAsciiWhitespace(line).empty()) return;
  absl::StatusOr<std::vector<SpelledMember>> parsed = SpellMembers(line, KeyOrder::kSorted);
  if (!parsed.ok())
    return Break("file_malformed", absl::StrCat("the line is ", parsed.status().message()));

  std::vector<SpelledMember>& fields = *parsed;
  if (fields.size() == kFieldNames.size() - 1) {
    fields.insert(fields.begin() + kProjectId, {"project_id", Quoted("")});
  }
  if (!std::ranges::equal(fields, kFieldNames, {}, &SpelledMember::key)) {
    return Break("file_malformed", "the line does not have the fields of an event");
  }
  if (fields[kSequence].value != absl::StrCat(head_.event_count)) {
    return Break("sequence_gap", "found sequence " + FirstLine(fields[kSequence].value, 40));
  }
  if (fields[kPreviousHash].value != Quoted(head_.hash)) {
    return head_.event_count == 0
               ? Break("genesis_hash", "the first previous_hash is not 64 zeros")
               : Break("link_break", "previous_hash is not the hash of the event before");
  }
  const std::string claimed = std::move(fields[kEventHash].value);
  fields.erase(fields.begin() + kEventHash);
  std::string hash = Sha256Hex(SpellObject(fields));
  if (claimed != Quoted(hash))
    return Break("event_hash_mismatch", "the event does not match its hash");
  head_ = {head_.event_count + 1, std::move(hash)};
}

absl::Status ChainVerifier::AddFile(const Path& path) {
  ABSL_ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_RDONLY));
  std::string line;
  const absl::Status status = ReadAll(file.get(), [&](std::string_view bytes) {
    for (size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos; line.clear()) {
      AddLine(line.append(bytes.substr(0, end)));
      bytes.remove_prefix(end + 1);
    }
    if (line.append(bytes).size() > limits::kAuditLineBytes) {
      Break("file_malformed", absl::StrCat("the line is over ", limits::kAuditLineBytes, " bytes"));
    }
    return break_ ? absl::CancelledError() : absl::OkStatus();
  });
  if (!status.ok() && !break_) return Annotate(status, path.native());
  AddLine(line);
  return absl::OkStatus();
}

void ChainVerifier::ExpectEnd(const ChainHead& expected) {
  if (head_.event_count != expected.event_count) {
    Break("sequence_gap",
          absl::StrCat("the chain should have ", Count(expected.event_count, "event"), ", and has ",
                       head_.event_count));
  } else if (head_.hash != expected.hash) {
    Break("link_break", "the last event is not the one that the chain's head records");
  }
}

}  // namespace snodo
