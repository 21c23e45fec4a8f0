#include "common/audit/chain.h"

#include <absl/log/check.h>
#include <absl/strings/escaping.h>

#include <array>

#include "common/audit/hash.h"
#include "common/audit/key_sorter.h"
#include "common/audit/log_file.h"
#include "common/audit/python_json.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

// A line's fields, in sorted order.
enum Field { kData, kEventHash, kEventType, kPreviousHash, kProjectId, kSequence, kTimestamp };
constexpr std::array<std::string_view, 7> kFieldNames = {
    "data", "event_hash", "event_type", "previous_hash", "project_id", "sequence", "timestamp"};

using Fields = std::vector<KeySorter::Member>;

bool IsQuoted(std::string_view json, std::string_view text) {
  return json.size() == text.size() + 2 && json[0] == '"' && json.substr(1, text.size()) == text;
}

// The members of `line`, sorted at every depth. They last until this thread's next call.
absl::StatusOr<Fields*> ReadFields(std::string_view line) {
  thread_local KeySorter sorter;
  thread_local std::vector<SpelledMember> respelled;
  thread_local Fields fields;
  if (sorter.Sort(line)) return &(fields = sorter.members());
  ABSL_ASSIGN_OR_RETURN(respelled, SpellMembers(line));
  fields.resize(respelled.size());
  for (size_t i = 0; i < fields.size(); ++i) fields[i] = {respelled[i].key, respelled[i].value};
  return &fields;
}

// `fields` are all of an event's but its hash.
std::string EventHash(const Fields& fields) {
  thread_local std::string text;
  text.clear();
  for (const auto& [key, value] : fields)
    text.append(text.empty() ? "{\"" : ", \"").append(key).append("\": ").append(value);
  return absl::BytesToHexString(Hash::Of({text, "}"}).view());
}

}  // namespace

std::string AuditTimestamp(absl::Time time) {
  const bool whole = absl::ToUnixMicros(time) % 1'000'000 == 0;
  return absl::FormatTime(whole ? "%Y-%m-%dT%H:%M:%S+00:00" : "%Y-%m-%dT%H:%M:%E6S+00:00", time,
                          absl::UTCTimeZone());
}

std::string AppendToChain(ChainHead& head, std::string_view project_id, absl::Time time,
                          const AuditEvent& event) {
  std::string line = absl::StrCat("{\"sequence\": ", head.event_count, ", \"timestamp\": \"",
                                  AuditTimestamp(time), "\", \"event_type\": ");
  SpellJson(event.type, line);
  SpellJson(project_id, line += ", \"project_id\": ");
  SpellJson(event.data, line += ", \"data\": ");
  absl::StrAppend(&line, ", \"previous_hash\": \"", head.hash, "\"}");
  const absl::StatusOr<Fields*> fields = ReadFields(line);
  CHECK_OK(fields);
  head = {head.event_count + 1, EventHash(**fields)};
  line.pop_back();
  absl::StrAppend(&line, ", \"event_hash\": \"", head.hash, "\"}");
  return line;
}

void ChainVerifier::Break(std::string reason, std::string detail) {
  if (!break_) break_ = ChainBreak{std::move(reason), head_.event_count, std::move(detail)};
}

void ChainVerifier::AddLine(std::string_view line) {
  line = TrimLogLine(line);
  if (break_ || line.empty()) return;
  if (line.size() > limits::kAuditLineBytes)
    return Break("file_malformed",
                 absl::StrCat("the line is over ", limits::kAuditLineBytes, " bytes"));
  const absl::StatusOr<Fields*> parsed = ReadFields(line);
  if (!parsed.ok())
    return Break("file_malformed", absl::StrCat("the line is ", parsed.status().message()));

  Fields& fields = **parsed;
  if (fields.size() == kFieldNames.size() - 1) {
    fields.insert(fields.begin() + kProjectId, {"project_id", "\"\""});
  }
  if (!std::ranges::equal(fields, kFieldNames, {}, &KeySorter::Member::key)) {
    return Break("file_malformed", "the line does not have the fields of an event");
  }
  if (fields[kSequence].value != absl::AlphaNum(head_.event_count).Piece()) {
    return Break("sequence_gap", "found sequence " + FirstLine(fields[kSequence].value, 40));
  }
  if (!IsQuoted(fields[kPreviousHash].value, head_.hash)) {
    return head_.event_count == 0
               ? Break("genesis_hash", "the first previous_hash is not 64 zeros")
               : Break("link_break", "previous_hash is not the hash of the event before");
  }
  const std::string_view claimed = fields[kEventHash].value;
  fields.erase(fields.begin() + kEventHash);
  std::string hash = EventHash(fields);
  if (!IsQuoted(claimed, hash))
    return Break("event_hash_mismatch", "the event does not match its hash");
  head_ = {head_.event_count + 1, std::move(hash)};
}

absl::Status ChainVerifier::AddFile(const Path& path) {
  const absl::Status status = ReadLogFile(path, [&](std::string_view line) {
    AddLine(line);
    return break_ ? absl::CancelledError() : absl::OkStatus();
  });
  return break_ ? absl::OkStatus() : status;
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
