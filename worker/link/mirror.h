// Keeps a folder the same as its twin on another machine, by sending what has changed. Only one of
// the two may change at a time.
//
// Files, folders and symbolic links are carried, with a file's time and whether it is executable.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "common/base/file.h"
#include "common/base/limits.h"
#include "worker/link/runner.pb.h"

namespace snodo {

// The most that a folder may come to hold by what it receives.
struct MirrorLimits {
  size_t entries = 2'000'000;
  size_t bytes = 16'384 * limits::kMiB;
};

// Not thread-safe. After an error the twins differ in no known way.
class Mirror {
 public:
  // Each returns false when the stream has ended.
  using Write = std::function<bool(const link::FileChanges&)>;
  using Read = std::function<bool(link::FileChanges&)>;

  // The twin starts empty. `name` goes into each message.
  Mirror(Path folder, std::string name, MirrorLimits limits = {})
      : folder_(std::move(folder)), name_(std::move(name)), limits_(limits) {}

  // Writes at least one message. Follows no link.
  absl::Status Send(const Write& write);
  // Trusts nothing that it reads: it writes only inside the folder, and never through a link.
  absl::Status Receive(const Read& read);

 private:
  struct Entry {
    bool operator==(const Entry&) const = default;

    mode_t type = 0;
    // The rest is zero for a folder.
    size_t size = 0;
    ino_t inode = 0;
    int64_t changed_nanoseconds = 0;
  };
  // By path. A folder sorts before what is in it.
  using Listing = std::map<std::string, Entry>;

  absl::Status List(const std::string& path, size_t depth, Listing& listing) const;
  absl::StatusOr<Listing> List() const;
  absl::Status Apply(const link::FileChange& change, Fd& file);

  const Path folder_;
  const std::string name_;
  const MirrorLimits limits_;
  // Our folder, when the twin was last the same.
  Listing shared_;
};

}  // namespace snodo
