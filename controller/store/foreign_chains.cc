#include "controller/store/foreign_chains.h"

#include <absl/strings/match.h>

#include "common/base/text.h"
#include "controller/store/audit_store.h"
#include "controller/store/sql.h"

namespace snodo {
namespace {

// No project's id has a newline.
std::string CopyId(const std::string& project_id, const std::string& copy) {
  return absl::StrCat(project_id, "\n", copy);
}

// The chain as it was when it had `count` events.
ChainHead HeadAt(Sql& sql, const std::string& chain_id, int64_t count) {
  ChainHead head{count};
  LineQuery last{.start = count - 1, .end = count};
  ReadLines(sql, chain_id, last, [&](std::string_view line) {
    head.hash = TextMember(ParseJson(line).value_or(Json()), "event_hash");
  });
  return head;
}

absl::Status Fork(int64_t sequence) {
  return FailedPrecondition("the log is a fork: at or before event ", sequence,
                            " it differs from the one that is held, so nothing was added");
}

absl::StatusOr<ChainHead> Extend(Sql& sql, const std::string& chain_id, const v1::LogPart& part) {
  sql.Run("INSERT INTO audit_heads (project_id) VALUES ($1) ON CONFLICT DO NOTHING", chain_id);
  ABSL_ASSIGN_OR_RETURN(ChainHead held, LockChain(sql, chain_id));
  if (part.first_sequence() < 0 || part.first_sequence() > held.event_count)
    return FailedPrecondition("the next event must be number ", held.event_count);
  ChainVerifier chain(HeadAt(sql, chain_id, part.first_sequence()));
  std::vector<std::string> fresh;
  for (const std::string& line : part.lines()) {
    const int64_t sequence = chain.head().event_count;
    chain.AddLine(line);
    const std::optional<ChainBreak>& broken = chain.first_break();
    if (broken && broken->reason == "link_break" && fresh.empty()) return Fork(sequence - 1);
    if (chain.head().event_count == sequence || absl::StrContains(line, '\n'))
      return InvalidArgument("event ", sequence,
                             " does not verify: ", broken ? broken->detail : "it is not one line");
    if (sequence + 1 == held.event_count && chain.head() != held) return Fork(sequence);
    if (sequence >= held.event_count) fresh.push_back(line);
  }
  if (fresh.empty()) {
    if (chain.head() != HeadAt(sql, chain_id, chain.head().event_count))
      return Fork(chain.head().event_count - 1);
    return held;
  }
  if (!InsertLines(sql, chain_id, held, fresh, chain.head()))
    return absl::DataLossError("the chain that is held has been altered; run `snodo audit verify`");
  return chain.head();
}

absl::StatusOr<ChainHead> Receive(Database& database, const std::string& chain_id,
                                  const v1::LogPart& part, Database::Work prepare) {
  if (part.lines().empty()) {
    absl::StatusOr<ChainHead> held = ReadChainHead(database, chain_id);
    return absl::IsNotFound(held.status()) ? ChainHead() : held;
  }
  ChainHead head;
  ABSL_RETURN_IF_ERROR(database.Transact([&](Sql& sql) -> absl::Status {
    ABSL_RETURN_IF_ERROR(prepare(sql));
    ABSL_ASSIGN_OR_RETURN(head, Extend(sql, chain_id, part));
    return absl::OkStatus();
  }));
  return head;
}

}  // namespace

absl::StatusOr<std::string> FindChain(Database& database, const std::string& project_id,
                                      const std::string& copy) {
  if (copy.empty()) return project_id;
  return database.Ask<std::string>([&](Sql& sql) -> absl::StatusOr<std::string> {
    std::vector<std::string> copies;
    for (const auto row : sql.Run("SELECT substr(project_id, length($1) + 1) FROM audit_heads "
                                  "WHERE starts_with(project_id, $1) ORDER BY 1",
                                  CopyId(project_id, ""))) {
      if (copies.emplace_back(row[0].view()) == copy) return CopyId(project_id, copy);
    }
    return NotFound("the server has no copy `", copy, "` for this project; it has ",
                    copies.empty() ? "none" : ListPaths(copies, 100));
  });
}

absl::StatusOr<ChainHead> ExtendCopy(Database& database, const std::string& project_id,
                                     const std::string& copy, const v1::LogPart& part) {
  return Receive(database, CopyId(project_id, copy), part, [](Sql&) { return absl::OkStatus(); });
}

absl::StatusOr<ChainHead> ImportPart(Database& database, const std::string& project_id,
                                     const v1::LogPart& part, bool only_if_unused) {
  return Receive(database, project_id, part, [&](Sql& sql) {
    const pqxx::result project = sql.Run(
        "INSERT INTO projects (id, display_name) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET id "
        "= $1 RETURNING protocol_hash",
        project_id, Path(project_id).filename().native());
    return only_if_unused && !project[0][0].view().empty()
               ? FailedPrecondition("the project is in use, so no log can be imported into it")
               : absl::OkStatus();
  });
}

}  // namespace snodo
