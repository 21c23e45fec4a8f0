#include <absl/strings/escaping.h>
#include <re2/re2.h>

#include "common/client/tokens.h"
#include "common/evidence/checkpoint.h"
#include "controller/core/launch.h"
#include "controller/rpc/service.h"
#include "controller/store/attestation_store.h"
#include "controller/store/audit_store.h"
#include "controller/store/audit_tree.h"
#include "controller/store/foreign_chains.h"
#include "controller/store/signing_keys.h"
#include "snodo/v1/evidence_service.grpc.pb.h"

namespace snodo {
namespace {

// Polling spares every append a notification.
constexpr absl::Duration kFollowInterval = absl::Milliseconds(250);
constexpr int kMaxAttestationsAsked = 5000;
// Whoever reads backwards most often wants only the last few.
// A reader holds a few pages at once.
constexpr int kPageLines = 1000;
constexpr int kFirstPageBackwards = 100;

void AddProof(const Proof& proof, google::protobuf::RepeatedPtrField<std::string>& field) {
  for (const Hash& hash : proof) field.Add(std::string(hash.view()));
}

class EvidenceService final : public v1::EvidenceService::Service {
 public:
  explicit EvidenceService(Backend& backend) : backend_(backend), database_(*backend.database) {}

  SNODO_UNARY(GetCheckpoint)
  SNODO_UNARY(ImportAuditLog)
  SNODO_UNARY(CopyAuditLog)
  SNODO_UNARY(GetAttestations)
  SNODO_UNARY(RotateSigningKey)

  grpc::Status ReadAuditLog(grpc::ServerContext* context, const v1::ReadAuditLogRequest* request,
                            grpc::ServerWriter<v1::ReadAuditLogResponse>* writer) override {
    return Serve(backend_, *context, "ReadAuditLog", request,
                 [&](Gate::Pass& pass) { return Read(pass, *request, *writer); });
  }

 private:
  absl::Status Read(Gate::Pass& pass, const v1::ReadAuditLogRequest& request,
                    grpc::ServerWriter<v1::ReadAuditLogResponse>& writer) {
    if (request.start() < 0 || (request.follow() && (request.backwards() || request.has_end())))
      return InvalidArgument(
          "`start` may not be negative, and `follow` goes only forwards, with no `end`");
    ABSL_ASSIGN_OR_RETURN(const std::string chain,
                          FindChain(database_, request.project_id(), request.copy()));
    LineQuery query{.start = request.start(), .backwards = request.backwards()};
    query.most = query.backwards ? kFirstPageBackwards : kPageLines;
    for (const auto& filter : request.filters())
      query.filters.emplace_back(filter.texts().begin(), filter.texts().end());
    v1::ReadAuditLogResponse response;
    do {
      ABSL_ASSIGN_OR_RETURN(const ChainHead head, ReadChainHead(database_, chain));
      query.end = std::max(
          query.start, std::min(head.event_count, request.has_end() ? request.end() : INT64_MAX));
      ABSL_RETURN_IF_ERROR(StreamStatus(backend_, pass));
      if (query.start == query.end && !response.head_hash().empty()) continue;
      response.set_event_count(head.event_count);
      response.set_head_hash(head.hash);
      do {
        ABSL_RETURN_IF_ERROR(StreamStatus(backend_, pass));
        std::string& lines = *response.mutable_lines();
        lines.clear();
        ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
          ReadLines(sql, chain, query, [&](std::string_view line) { lines.append(line) += '\n'; });
          return absl::OkStatus();
        }));
        query.most = kPageLines;
        response.set_cursor(query.backwards ? query.end : query.start);
        if (!writer.Write(response)) return absl::CancelledError();
      } while (query.start < query.end);
    } while (request.follow() && backend_.stopping.Sleep(kFollowInterval));
    return request.follow() ? StreamStatus(backend_, pass) : absl::OkStatus();
  }

  absl::Status Handle(const Caller&, const v1::GetCheckpointRequest& request,
                      v1::GetCheckpointResponse& response) {
    ABSL_ASSIGN_OR_RETURN(const std::string chain,
                          FindChain(database_, request.project_id(), request.copy()));
    return database_.Query([&](Sql& sql) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(TiledTree tree, CatchUpTree(sql, chain));
      if (request.earlier_size() > 0 && request.earlier_size() <= tree.size())
        AddProof(tree.ConsistencyProof(request.earlier_size()),
                 *response.mutable_consistency_proof());
      if (request.has_sequence()) {
        if (request.sequence() < 0 || request.sequence() >= tree.size())
          return OverLimit("there is no event ", request.sequence(), "; the last is ",
                           tree.size() - 1);
        AddProof(tree.InclusionProof(request.sequence()), *response.mutable_inclusion_proof());
      }
      const TreeHead head = tree.Head();
      if (tree.damaged()) return DamagedTree();
      ABSL_ASSIGN_OR_RETURN(const KeyRing ring, LoadKeyRing(sql, *backend_.keys));
      response.set_checkpoint(SignCheckpoint(
          head, SignerKey(OriginOf(request.project_id(), request.copy()), ring.seed)));
      for (const KeyRing::Entry& entry : ring.entries) {
        v1::SigningKey& key = *response.add_keys();
        key.set_public_key(entry.public_key);
        key.set_endorsement(entry.endorsement);
      }
      return absl::OkStatus();
    });
  }

  absl::Status Handle(const Caller& caller, const v1::ImportAuditLogRequest& request,
                      v1::ImportAuditLogResponse& response) {
    ABSL_RETURN_IF_ERROR(CheckProjectId(request.project_id()));
    ABSL_ASSIGN_OR_RETURN(const ChainHead head,
                          ImportPart(database_, request.project_id(), request.part(),
                                     /*only_if_unused=*/caller.team));
    response.set_event_count(head.event_count);
    response.set_head_hash(head.hash);
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::CopyAuditLogRequest& request,
                      v1::CopyAuditLogResponse& response) {
    static const RE2 kName(R"([\w.-]{1,100})");
    if (!caller.team) return FailedPrecondition("only a team server keeps copies");
    if (!RE2::FullMatch(request.name(), kName))
      return InvalidArgument(
          "a copy's name is up to 100 letters, digits, dots, hyphens and underscores; give one "
          "with --name");
    response.set_copy(absl::StrCat(caller.name(), "/", request.name()));
    ABSL_ASSIGN_OR_RETURN(const ChainHead head, ExtendCopy(database_, request.project_id(),
                                                           response.copy(), request.part()));
    response.set_event_count(head.event_count);
    response.set_head_hash(head.hash);
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller&, const v1::GetAttestationsRequest& request,
                      v1::GetAttestationsResponse& response) {
    if (request.commits_size() + request.task_ids_size() > kMaxAttestationsAsked)
      return OverLimit("ask for at most ", kMaxAttestationsAsked, " attestations at once");
    ABSL_ASSIGN_OR_RETURN(const Notes notes,
                          ReadNotes(database_, request.project_id(),
                                    {request.commits().begin(), request.commits().end()},
                                    {request.task_ids().begin(), request.task_ids().end()}));
    response.mutable_notes()->insert(notes.begin(), notes.end());
    return absl::OkStatus();
  }

  absl::Status Handle(const Caller& caller, const v1::RotateSigningKeyRequest& request,
                      v1::RotateSigningKeyResponse&) {
    return database_.Transact([&](Sql& sql) {
      const std::optional<std::string> key = RotateKey(sql, *backend_.keys, request.replaces());
      if (!key) return absl::OkStatus();
      return AppendEvents(
          sql, caller.team ? std::string(kServerProject) : request.project_id(),
          {ProjectEvent("signing_key_rotated",
                        {{"public_key", absl::Base64Escape(*key)}, {"by", caller.name()}})});
    });
  }

  Backend& backend_;
  Database& database_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeEvidenceService(Backend& backend) {
  return std::make_unique<EvidenceService>(backend);
}

}  // namespace snodo
