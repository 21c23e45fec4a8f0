#include "controller/store/audit_tree.h"

#include <absl/strings/escaping.h>

#include "common/base/text.h"
#include "controller/store/audit_store.h"
#include "controller/store/sql.h"

namespace snodo {
namespace {

template <typename... Parts>
absl::Status Altered(const Parts&... parts) {
  return absl::DataLossError(absl::StrCat("the audit chain has been altered: ", parts...));
}

absl::Status CheckEndsWith(TiledTree& tree, const std::string& event_hash) {
  if (tree.size() == 0 || tree.Leaf(tree.size() - 1) == EventLeaf(event_hash))
    return absl::OkStatus();
  return Altered("event ", tree.size() - 1, " is not the one that was signed for");
}

absl::Status AddPage(Sql& sql, const std::string& project_id, TiledTree& tree, int64_t end) {
  LineQuery query{.start = tree.size(), .end = end};
  std::vector<std::string> lines;
  ReadLines(sql, project_id, query, [&](std::string_view line) { lines.emplace_back(line); });
  if (lines.empty()) return Altered("event ", tree.size(), " is missing");
  ChainHead start{tree.size()};
  if (tree.size() > 0)
    start.hash = TextMember(ParseJson(lines[0]).value_or(Json()), "previous_hash");
  ABSL_RETURN_IF_ERROR(CheckEndsWith(tree, start.hash));
  ChainVerifier chain(start);
  for (const std::string& line : lines) {
    chain.AddLine(line);
    if (chain.head().event_count == tree.size())
      return Altered("event ", tree.size(), " is missing, or does not verify");
    tree.Add(EventLeaf(chain.head().hash));
  }
  return tree.damaged() ? DamagedTree() : absl::OkStatus();
}

// Writers that race agree on every hash, so the longer tile wins.
void SaveTiles(Sql& sql, const std::string& project_id, const TiledTree::Tiles& tiles) {
  std::vector<int> levels;
  std::vector<int64_t> indexes;
  std::vector<std::string> hashes;
  for (const auto& [id, tile] : tiles) {
    levels.push_back(id.level);
    indexes.push_back(id.index);
    hashes.push_back(absl::BytesToHexString(tile));
  }
  // If a crash loses them they are made again, so nobody waits for the disk.
  sql.Run(R"(
      INSERT INTO audit_tiles SELECT $1, level, index, decode(hex, 'hex')
      FROM unnest($2::integer[], $3::bigint[], $4::text[]) AS new (level, index, hex), set_config('synchronous_commit', 'off', true)
      ON CONFLICT (project_id, level, index) DO UPDATE SET hashes = excluded.hashes
      WHERE length(excluded.hashes) > length(audit_tiles.hashes))",
          project_id, levels, indexes, hashes);
}

}  // namespace

absl::Status DamagedTree() { return Altered("part of its Merkle tree is missing"); }

absl::StatusOr<TiledTree> CatchUpTree(Sql& sql, const std::string& project_id) {
  const auto load = [&sql, project_id](TiledTree::TileId id) {
    const pqxx::result tile = sql.Run(
        "SELECT hashes FROM audit_tiles WHERE project_id = $1 AND level = $2 AND index = $3",
        project_id, id.level, id.index);
    return tile.empty() ? "" : ReadBytes(tile[0][0]);
  };
  // Before the head, which then cannot be behind it.
  const pqxx::result last = sql.Run(
      "SELECT index * $2 + length(hashes) / 32 FROM audit_tiles WHERE project_id = $1 AND level = "
      "0 AND index >= 0 ORDER BY index DESC LIMIT 1",
      project_id, TiledTree::kTileWidth);
  int64_t size = last.empty() ? 0 : last[0][0].as<int64_t>();
  ABSL_ASSIGN_OR_RETURN(const ChainHead head, ReadChainHead(sql, project_id));
  if (size > head.event_count)
    return Altered("it has ", Count(head.event_count, "event"), ", and ", size, " were signed for");
  // A tree for each page keeps memory flat.
  while (true) {
    TiledTree tree(size, load);
    if (size < head.event_count) {
      ABSL_RETURN_IF_ERROR(AddPage(sql, project_id, tree, head.event_count));
      SaveTiles(sql, project_id, tree.ChangedTiles());
    }
    size = tree.size();
    if (size < head.event_count) continue;
    ABSL_RETURN_IF_ERROR(CheckEndsWith(tree, head.hash));
    return tree;
  }
}

}  // namespace snodo
