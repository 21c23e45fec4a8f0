// A map that forgets what it has gone longest without, so that a history of any length fits.
#pragma once

#include <list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace snodo {

template <typename Value>
class Recent {
 public:
  using Entries = std::list<std::pair<std::string, Value>>;

  explicit Recent(size_t capacity) : capacity_(capacity) {}
  Recent(const Recent&) = delete;
  Recent& operator=(const Recent&) = delete;

  // Adds the key if it is absent.
  Value& operator[](const std::string& key) {
    if (const auto found = index_.find(key); found != index_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
    } else {
      if (entries_.size() >= capacity_) Erase(entries_.back().first);
      entries_.emplace_front(key, Value());
      index_[entries_.front().first] = entries_.begin();
    }
    return entries_.front().second;
  }

  void Erase(std::string_view key) {
    if (const auto node = index_.extract(key)) entries_.erase(node.mapped());
  }

  // The most recently used first.
  const Entries& entries() const { return entries_; }

 private:
  size_t capacity_;
  Entries entries_;
  std::unordered_map<std::string_view, typename Entries::iterator> index_;
};

}  // namespace snodo
