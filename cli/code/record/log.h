// A stored conversation: JSON Lines that are only ever appended to. docs/code.md gives the events.
#pragma once

#include <absl/time/time.h>

#include <functional>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/base/json.h"

namespace snodo::code {

using EventVisitor = std::function<void(const Json& event)>;

// Holds the file's lock, so that a conversation has one writer. Not thread-safe.
class ConversationLog {
 public:
  // No file is made until there is an event.
  static ConversationLog Begin(const Path& store);
  // Drops a torn last line.
  static absl::StatusOr<ConversationLog> Resume(const Path& path, const EventVisitor& visit);

  const Path& path() const { return path_; }
  std::string id() const { return path_.stem(); }
  bool empty() const { return last_id_.empty(); }

  // Returns the event, with its id, its parent's and the time.
  absl::StatusOr<Json> Append(std::string_view kind, const Json& fields);

 private:
  explicit ConversationLog(Path path) : path_(std::move(path)) {}
  absl::Status Lock();

  Path path_;
  Fd file_;
  std::string last_id_;
  size_t size_ = 0;
};

// Passes over a torn last line, and returns the size of the rest.
absl::StatusOr<size_t> ReadEvents(const Path& path, const EventVisitor& visit);

struct StoredConversation {
  Path path;
  absl::Time updated;
};
// Of the project with that store or, if it is empty, of all. The latest comes first.
std::vector<StoredConversation> ListConversations(const Path& store);
// By its id, or by a start or an end of it that no other has.
absl::StatusOr<Path> FindConversation(const Path& store, std::string_view id);

std::string Timestamp(absl::Time time);

}  // namespace snodo::code
