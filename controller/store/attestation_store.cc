#include "controller/store/attestation_store.h"

#include "common/evidence/checkpoint.h"
#include "common/task/task.h"
#include "controller/engine/predicate.h"
#include "controller/store/audit_store.h"
#include "controller/store/call_ledger.h"
#include "controller/store/signing_keys.h"
#include "controller/store/sql.h"

namespace snodo {

absl::Status SaveAttestation(Sql& sql, const Keys& keys, const v1::Task& task) {
  ABSL_ASSIGN_OR_RETURN(const ChainHead head, ReadChainHead(sql, task.project_id()));
  ABSL_ASSIGN_OR_RETURN(const KeyRing ring, LoadKeyRing(sql, keys));
  const std::string& commit = CurrentChange(task).commit();
  v1::Task with_usage = task;
  AddRecordedUsage(
      sql, {with_usage.mutable_jobs()->pointer_begin(), with_usage.mutable_jobs()->pointer_end()});
  sql.Run(
      "INSERT INTO attestations VALUES ($1, $2, $3, $4) ON CONFLICT (task_id) DO UPDATE SET "
      "commit_id = $3, envelope = $4",
      task.id(), task.project_id(), commit,
      SignAttestation(commit, GatePredicate(with_usage, head),
                      SignerKey(OriginOf(task.project_id()), ring.seed)));
  return absl::OkStatus();
}

absl::StatusOr<Notes> ReadNotes(Database& database, const std::string& project_id,
                                const std::vector<std::string>& commits,
                                const std::vector<std::string>& task_ids) {
  return database.Ask<Notes>([&](Sql& sql) {
    Notes notes;
    for (const auto row : sql.Run(R"(
        SELECT commit_id, envelope FROM attestations WHERE project_id = $1 AND commit_id = ANY($2::text[] || ARRAY(
          SELECT commit_id FROM attestations WHERE task_id = ANY($3::text[]))) ORDER BY task_id)",
                                  project_id, commits, task_ids)) {
      absl::StrAppend(&notes[ReadText(row[0])], row[1].view(), "\n");
    }
    return notes;
  });
}

}  // namespace snodo
