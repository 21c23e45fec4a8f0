// The credentials that one step holds, so that they can be kept out of its commit and its output.
#pragma once

#include <absl/synchronization/mutex.h>

#include <string>
#include <string_view>
#include <vector>

namespace snodo {

// Thread-safe.
class KnownSecrets {
 public:
  // Shorter ones, such as the word that a local server takes for a key, occur by chance.
  static constexpr size_t kMinBytes = 16;

  void Add(std::string_view secret);
  // Also in UTF-16. One that `earlier` holds too does not count.
  bool FoundIn(std::string_view bytes, std::string_view earlier = "") const;
  std::string Mask(std::string_view text) const;

 private:
  mutable absl::Mutex mutex_;
  std::vector<std::string> secrets_;
};

}  // namespace snodo
