// Follows a task as it runs.
#pragma once

#include <functional>

#include "cli/flow/open_project.h"
#include "cli/shell/command.h"
#include "common/base/cancellation.h"

namespace snodo {

// While it exists, `cancellation` does to this thread's watching what Ctrl-C otherwise does.
class InterruptScope {
 public:
  explicit InterruptScope(const Cancellation& cancellation);
  InterruptScope(const InterruptScope&) = delete;
  ~InterruptScope();
};

// Calls `read`, which reads a stream, again whenever the connection breaks. Ends well once `read`
// has set `satisfied`. CANCELLED on Ctrl-C.
absl::Status KeepReading(const Client& client, absl::Time deadline, const bool& satisfied,
                         const std::function<absl::Status(grpc::ClientContext&)>& read);

// If the task has a commit on offer to a checkout, takes it there and says so.
absl::Status AnswerOffer(const Client& client, const v1::Task& task);

struct Watcher {
  std::function<void(const v1::Progress&)> on_line;
  // Returns whether to go on watching.
  std::function<absl::StatusOr<bool>(const v1::Task&)> on_task;
  // Stop after what has happened so far.
  bool snapshot = false;
  absl::Time deadline = absl::InfiniteFuture();
};

// Returns the task as last seen, normally at rest. Carries on where it left off if the connection
// breaks. CANCELLED on Ctrl-C; DEADLINE_EXCEEDED at the deadline.
absl::StatusOr<v1::Task> WatchTask(const Client& client, const std::string& task_id,
                                   const Watcher& watcher);

// Shows the task's latest job live, and delivers its change to the checkout. Prints the halt
// payload for `--json`. The exit code is that of the job.
Outcome FollowTask(const ConnectedProject& open, const v1::Task& started, const Args& args);

// Leaves a process behind that does the same unseen.
absl::Status FollowInBackground(const ConnectedProject& open, const v1::Task& task);

// Gives a passed task that has not landed its branch, and removes that of one that has.
absl::Status SettleTaskBranch(const ConnectedProject& open, const v1::Task& task);

// 0 if completed, 2 if unmerged, otherwise 1.
int ExitCodeOf(const v1::Job& job);

std::string FormatProgress(const v1::Progress& line, bool with_time);

inline constexpr int kInterruptedCode = 130;

}  // namespace snodo
