#include "cli/record/witness.h"

#include <unistd.h>

#include "cli/local/contexts.h"
#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/config/config.h"

namespace snodo {
namespace {

// What is remembered of one chain, locked for as long as this lives.
class Memory {
 public:
  static absl::StatusOr<Memory> Open(const std::string& project_id, const std::string& copy) {
    ABSL_ASSIGN_OR_RETURN(const std::optional<ServerContext> server, ChooseServer());
    if (!IsFolder(SnodoHome())) ABSL_RETURN_IF_ERROR(MakeFolders(SnodoHome(), 0700));
    ABSL_RETURN_IF_ERROR(MakeFolders(WitnessFolder(), 0700));
    Memory memory;
    memory.path_ =
        WitnessFolder() /
        (HashFields({server ? server->url : kLocalContext, project_id, copy}).substr(0, 32) +
         ".json");
    ABSL_ASSIGN_OR_RETURN(memory.file_, LockFile(memory.path_, /*wait=*/true));
    return memory;
  }

  absl::StatusOr<Json> ReadJson() const {
    ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(path_, limits::kMiB));
    return text.empty() ? Json() : ParseJson(text).value_or(Json::object());
  }

  absl::StatusOr<std::optional<SeenCheckpoint>> Read() const {
    ABSL_ASSIGN_OR_RETURN(const Json json, ReadJson());
    if (json.is_null()) return std::nullopt;
    SeenCheckpoint seen{
        .checkpoint = TextMember(json, "checkpoint"),
        .name = "the checkpoint that this machine saw at " + TextMember(json, "time")};
    for (const Json& text : Member(json, "keys")) {
      if (const auto key = VerifierKey::Parse(text.is_string() ? text.get<std::string>() : "");
          key.ok())
        seen.keys.push_back(*key);
    }
    const absl::StatusOr<TreeHead> tree = OpenCheckpoint(seen.checkpoint, seen.keys);
    if (!tree.ok())
      return FailedPrecondition(path_.native(), " is damaged; `snodo audit trust` replaces it");
    seen.tree = *tree;
    return seen;
  }

  // In place, with no wait for the disk: this is on the way of every command.
  absl::Status Write(const SeenCheckpoint& seen) const {
    const std::string text =
        DumpJson({{"checkpoint", seen.checkpoint},
                  {"size", seen.tree.size},
                  {"keys", JsonArray(seen.keys, std::mem_fn(&VerifierKey::ToString))},
                  {"time",
                   absl::FormatTime("%Y-%m-%d %H:%M:%S UTC", absl::Now(), absl::UTCTimeZone())}}) +
        "\n";
    ABSL_RETURN_IF_ERROR(Annotate(WriteAll(file_.get(), text), path_.native()));
    return ftruncate(file_.get(), std::ssize(text)) == 0 ? absl::OkStatus()
                                                         : FileError("write", path_);
  }

 private:
  Path path_;
  Fd file_;
};

Proof ProofOf(const google::protobuf::RepeatedPtrField<std::string>& hashes) {
  Proof proof;
  for (const std::string& hash : hashes) proof.push_back(Hash::FromBytes(hash).value_or(Hash()));
  return proof;
}

// Whether each key since `known` is vouched for by the one before it.
bool Succeeds(const VerifierKey& known, const v1::GetCheckpointResponse& response) {
  auto key = std::ranges::find(response.keys(), known.public_key, &v1::SigningKey::public_key);
  if (key == response.keys().end()) return false;
  for (VerifierKey signer = known; ++key != response.keys().end();
       signer.public_key = key->public_key()) {
    if (!signer.Verifies(SuccessionText(key->public_key()), key->endorsement())) return false;
  }
  return true;
}

absl::StatusOr<Testimony> Ask(const RemoteChain& chain,
                              const std::optional<SeenCheckpoint>& earlier,
                              std::optional<int64_t> sequence) {
  v1::GetCheckpointRequest request;
  request.set_project_id(chain.project_id);
  request.set_copy(chain.copy);
  if (earlier) request.set_earlier_size(earlier->tree.size);
  if (sequence) request.set_sequence(*sequence);
  const absl::StatusOr<v1::GetCheckpointResponse> response =
      chain.client.Call(&EvidenceStub::GetCheckpoint, request);
  Testimony seen{.earlier = earlier};
  if (absl::IsDataLoss(response.status())) {
    seen.alarm = {"tree_mismatch", 0, std::string(response.status().message())};
  } else if (earlier && absl::IsNotFound(response.status())) {
    seen.alarm = Departure(*earlier, 0);
  }
  if (seen.alarm) return seen;
  ABSL_RETURN_IF_ERROR(response.status());

  seen.now.checkpoint = response->checkpoint();
  for (const v1::SigningKey& key : response->keys())
    seen.now.keys.push_back({OriginOf(chain.project_id, chain.copy), key.public_key()});
  if (seen.now.keys.empty()) return absl::InternalError("the server named no signing key");
  const absl::StatusOr<TreeHead> tree = OpenCheckpoint(seen.now.checkpoint, {seen.now.keys.back()});
  ABSL_RETURN_IF_ERROR(Annotate(tree.status(), seen.now.name));
  seen.now.tree = *tree;
  seen.inclusion_proof = ProofOf(response->inclusion_proof());
  if (!earlier) return seen;
  if (!ProvesConsistency(ProofOf(response->consistency_proof()), earlier->tree, *tree)) {
    seen.alarm = Departure(*earlier, tree->size);
  } else if (!Succeeds(earlier->keys.back(), *response)) {
    seen.alarm = {
        "key_changed", earlier->tree.size,
        absl::StrCat("the server now signs with a key that does not descend from the key of ",
                     earlier->name)};
  }
  return seen;
}

}  // namespace

Path WitnessFolder() { return SnodoHome() / "checkpoints"; }

absl::StatusOr<std::optional<SeenCheckpoint>> RecallCheckpoint(const std::string& project_id,
                                                               const std::string& copy) {
  ABSL_ASSIGN_OR_RETURN(const Memory memory, Memory::Open(project_id, copy));
  return memory.Read();
}

absl::StatusOr<Testimony> Witness(const RemoteChain& chain, std::optional<int64_t> sequence) {
  ABSL_ASSIGN_OR_RETURN(const std::optional<SeenCheckpoint> earlier,
                        RecallCheckpoint(chain.project_id, chain.copy));
  ABSL_ASSIGN_OR_RETURN(Testimony seen, Ask(chain, earlier, sequence));
  if (seen.alarm || (earlier && earlier->checkpoint == seen.now.checkpoint)) return seen;
  // No lock was held during the call, so another command may have seen further.
  ABSL_ASSIGN_OR_RETURN(const Memory memory, Memory::Open(chain.project_id, chain.copy));
  ABSL_ASSIGN_OR_RETURN(const Json latest, memory.ReadJson());
  if (IntMember(latest, "size") <= seen.now.tree.size) ABSL_RETURN_IF_ERROR(memory.Write(seen.now));
  return seen;
}

absl::StatusOr<Testimony> WitnessOrFail(const RemoteChain& chain, std::optional<int64_t> sequence) {
  ABSL_ASSIGN_OR_RETURN(Testimony seen, Witness(chain, sequence));
  if (!seen.alarm) return seen;
  return absl::DataLossError(
      absl::StrCat("the audit history has changed: ", seen.alarm->detail,
                   "\nLook into it with `snodo audit verify`. If the change was meant, as after "
                   "restoring a backup, accept it with `snodo audit trust`"));
}

absl::StatusOr<SeenCheckpoint> TrustAnew(const RemoteChain& chain) {
  ABSL_ASSIGN_OR_RETURN(Testimony seen, Ask(chain, std::nullopt, std::nullopt));
  if (seen.alarm)
    return absl::DataLossError(seen.alarm->detail + "; restore the database from a backup");
  ABSL_ASSIGN_OR_RETURN(const Memory memory, Memory::Open(chain.project_id, chain.copy));
  ABSL_RETURN_IF_ERROR(memory.Write(seen.now));
  return std::move(seen.now);
}

ChainBreak Departure(const SeenCheckpoint& earlier, int64_t size) {
  const int64_t last = earlier.tree.size - 1;
  if (size > last)
    return {"history_rewritten", 0,
            absl::StrCat("events 0 to ", last, " are not all those of ", earlier.name)};
  return {"history_truncated", size,
          absl::StrCat(size == last ? "event " : absl::StrCat("events ", size, " to "), last,
                       size == last ? " is" : " are", " missing: the chain has ",
                       Count(size, "event"), ", and ", earlier.name, " has ", last + 1)};
}

}  // namespace snodo
