#include "common/evidence/merkle.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <bit>
#include <ranges>

namespace snodo {
namespace {

constexpr size_t kHashBytes = sizeof(Hash);

Hash NodeHash(const Hash& left, const Hash& right) {
  return Hash::Of({"\1", left.view(), right.view()});
}

Hash RootOfRun(std::string_view hashes) {
  TreeHasher tree;
  for (size_t i = 0; i < hashes.size(); i += kHashBytes)
    tree.Add(Hash::FromBytes(hashes.substr(i, kHashBytes)).value_or(Hash()));
  return tree.Head().root;
}

// A node, by its leaves.
struct Range {
  int64_t begin;
  int64_t end;

  // Where its right child begins.
  int64_t Split() const {
    return begin + static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(end - begin - 1)));
  }
};

// A node, and then the siblings on its way up to the root. The node is the leaf `index`, or with
// `largest`, the largest that ends with that leaf. Proofs of both kinds are made of these.
std::vector<Range> PathFrom(int64_t index, int64_t size, bool largest) {
  std::vector<Range> path;
  Range node{0, size};
  while (node.end != index + 1 || (!largest && node.begin != index)) {
    const int64_t split = node.Split();
    const Range left{node.begin, split};
    const Range right{split, node.end};
    path.push_back(index < split ? right : left);
    node = index < split ? left : right;
  }
  path.push_back(node);
  std::ranges::reverse(path);
  return path;
}

// Hashes up `path`, whose nodes have `hashes`, leaving out those that begin at or after `size`.
Hash Climb(const std::vector<Range>& path, const Proof& hashes, int64_t size) {
  Hash hash = hashes[0];
  for (size_t i = 1; i < path.size(); ++i) {
    if (path[i].begin >= size) continue;
    hash = path[i].begin < path[0].begin ? NodeHash(hashes[i], hash) : NodeHash(hash, hashes[i]);
  }
  return hash;
}

}  // namespace

Hash LeafHash(std::string_view data) { return Hash::Of({std::string_view("\0", 1), data}); }

Hash EventLeaf(std::string_view event_hash) {
  thread_local std::string bytes;
  return LeafHash(absl::HexStringToBytes(event_hash, &bytes) ? bytes : event_hash);
}

bool ProvesInclusion(const Proof& proof, int64_t index, const Hash& leaf, const TreeHead& tree) {
  if (index < 0 || index >= tree.size) return false;
  const std::vector<Range> path = PathFrom(index, tree.size, /*largest=*/false);
  Proof hashes = proof;
  hashes.insert(hashes.begin(), leaf);
  return hashes.size() == path.size() && Climb(path, hashes, tree.size) == tree.root;
}

bool ProvesConsistency(const Proof& proof, const TreeHead& earlier, const TreeHead& later) {
  if (earlier.size < 0 || earlier.size > later.size) return false;
  if (earlier.size == 0) return proof.empty() && earlier == TreeHead();
  const std::vector<Range> path = PathFrom(earlier.size - 1, later.size, /*largest=*/true);
  Proof hashes = proof;
  // A proof leaves out the node if that is the whole of the earlier tree.
  if (path[0].begin == 0) hashes.insert(hashes.begin(), earlier.root);
  return hashes.size() == path.size() && Climb(path, hashes, earlier.size) == earlier.root &&
         Climb(path, hashes, later.size) == later.root;
}

void TreeHasher::Add(Hash leaf) {
  for (int64_t carry = size_++; carry % 2 == 1; carry /= 2) {
    leaf = NodeHash(peaks_.back(), leaf);
    peaks_.pop_back();
  }
  peaks_.push_back(leaf);
}

TreeHead TreeHasher::Head() const {
  if (peaks_.empty()) return {};
  Hash root = peaks_.back();
  for (const Hash& peak : peaks_ | std::views::reverse | std::views::drop(1))
    root = NodeHash(peak, root);
  return {size_, root};
}

size_t TiledTree::StoredBytes(TileId id) const {
  const int64_t in_level = stored_size_ >> (id.level * kTileHeight);
  return kHashBytes * std::clamp<int64_t>(in_level - id.index * kTileWidth, 0, kTileWidth);
}

std::string& TiledTree::Tile(TileId id) {
  const auto [entry, is_new] = tiles_.try_emplace(id);
  if (is_new && StoredBytes(id) > 0) {
    entry->second = load_(id);
    if (entry->second.size() < StoredBytes(id)) damaged_ = true;
    entry->second.resize(StoredBytes(id));
  }
  return entry->second;
}

void TiledTree::Add(const Hash& leaf) {
  Hash hash = leaf;
  for (TileId id{0, size_++ / kTileWidth};; id = {id.level + 1, id.index / kTileWidth}) {
    const std::string& tile = Tile(id).append(hash.view());
    if (tile.size() < kTileWidth * kHashBytes) return;
    hash = RootOfRun(tile);
  }
}

TiledTree::Tiles TiledTree::ChangedTiles() const {
  Tiles changed = tiles_;
  std::erase_if(changed,
                [&](const auto& tile) { return tile.second.size() == StoredBytes(tile.first); });
  return changed;
}

Hash TiledTree::Root(int64_t begin, int64_t end) {
  const auto count = static_cast<uint64_t>(end - begin);
  if (!std::has_single_bit(count)) {
    const int64_t split = Range{begin, end}.Split();
    return NodeHash(Root(begin, split), Root(split, end));
  }
  const int level = std::countr_zero(count) / kTileHeight;
  const int64_t first = begin >> (level * kTileHeight);
  return RootOfRun(
      std::string_view(Tile({level, first / kTileWidth}))
          .substr(first % kTileWidth * kHashBytes, (count >> (level * kTileHeight)) * kHashBytes));
}

TreeHead TiledTree::Head() { return size_ == 0 ? TreeHead() : TreeHead{size_, Root(0, size_)}; }

Proof TiledTree::InclusionProof(int64_t index) {
  const std::vector<Range> path = PathFrom(index, size_, /*largest=*/false);
  Proof proof;
  for (const Range& node : path | std::views::drop(1)) proof.push_back(Root(node.begin, node.end));
  return proof;
}

Proof TiledTree::ConsistencyProof(int64_t earlier_size) {
  Proof proof;
  if (earlier_size == 0) return proof;
  const std::vector<Range> path = PathFrom(earlier_size - 1, size_, /*largest=*/true);
  for (const Range& node : path | std::views::drop(path[0].begin == 0 ? 1 : 0))
    proof.push_back(Root(node.begin, node.end));
  return proof;
}

}  // namespace snodo
