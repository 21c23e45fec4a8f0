// The Merkle tree of RFC 9162, section 2.1.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/audit/hash.h"

namespace snodo {

using Proof = std::vector<Hash>;

Hash LeafHash(std::string_view data);
// A chain's leaves are the 32 bytes that its events' hashes spell in hex.
Hash EventLeaf(std::string_view event_hash);

// A tree of `size` leaves.
struct TreeHead {
  int64_t size = 0;
  Hash root = Hash::Of({});
  bool operator==(const TreeHead&) const = default;
};

bool ProvesInclusion(const Proof& proof, int64_t index, const Hash& leaf, const TreeHead& tree);
// Whether `later` begins with all the leaves of `earlier`.
bool ProvesConsistency(const Proof& proof, const TreeHead& earlier, const TreeHead& later);

// Computes the root as leaves go by, and keeps at most 64 hashes.
class TreeHasher {
 public:
  void Add(Hash leaf);
  TreeHead Head() const;
  int64_t size() const { return size_; }

 private:
  int64_t size_ = 0;
  // The roots of the whole subtrees, largest first.
  std::vector<Hash> peaks_;
};

// A tree that is stored as tiles: runs of up to 32 hashes, from every fifth level. A tile only ever
// grows at its end, and any proof reads a few of them.
class TiledTree {
 public:
  static constexpr int kTileHeight = 5;
  static constexpr int64_t kTileWidth = 1 << kTileHeight;

  struct TileId {
    int level;
    int64_t index;
    auto operator<=>(const TileId&) const = default;
  };
  using Tiles = std::map<TileId, std::string>;

  // `load` gives a stored tile's bytes, which may go on past `size` leaves.
  TiledTree(int64_t size, std::function<std::string(TileId)> load)
      : size_(size), stored_size_(size), load_(std::move(load)) {}

  void Add(const Hash& leaf);
  // Those that `Add` has changed.
  Tiles ChangedTiles() const;

  int64_t size() const { return size_; }
  TreeHead Head();
  // Each `index` and `earlier_size` must be within the tree.
  Hash Leaf(int64_t index) { return Root(index, index + 1); }
  Proof InclusionProof(int64_t index);
  Proof ConsistencyProof(int64_t earlier_size);

  // A tile was missing or short, so no answer can be relied on.
  bool damaged() const { return damaged_; }

 private:
  size_t StoredBytes(TileId id) const;
  std::string& Tile(TileId id);
  // Of the leaves from `begin` up to `end`, which are those of one node.
  Hash Root(int64_t begin, int64_t end);

  int64_t size_;
  const int64_t stored_size_;
  std::function<std::string(TileId)> load_;
  Tiles tiles_;
  bool damaged_ = false;
};

}  // namespace snodo
