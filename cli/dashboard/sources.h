// All that the panels read. Each call returns at once, with what is known so far.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "cli/dashboard/live_data.h"
#include "cli/flow/decide.h"
#include "snodo/v1/console_service.pb.h"

namespace snodo::dashboard {

struct TaskList {
  // Newest first.
  std::vector<v1::Task> tasks;
  bool has_more = false;
};

struct TaskLog {
  v1::Task task;
  // The latest.
  std::deque<v1::Progress> lines;
  std::string waiting_reason;
};

struct TaskReview {
  // As it was when `text` was read.
  v1::Task task;
  Review text;
};

struct HeldProtocol {
  v1::Protocol protocol;
  std::string mode;
};

struct Settings {
  // Each has a setting's key, and its value with any secret masked.
  std::vector<std::pair<std::string, std::string>> values;
  // Why there are no values.
  std::string refusal;
  // Those that have a key, or need none.
  std::vector<std::string> providers;
};

class Sources {
 public:
  explicit Sources(ConnectedProject open) : open_(std::move(open)) {}

  const ConnectedProject& open() const { return open_; }
  LiveData& live() { return live_; }

  // Has everything fetched again whenever the project's chain grows. Says whether it is in touch.
  Answer<int64_t> Watch();

  Answer<v1::ListSessionsResponse> Sessions();
  // An empty `session_id` means all.
  Answer<TaskList> Tasks(const std::string& session_id);
  // Asks for a further page of them, up to a limit.
  void ReadOn(const TaskList& shown);
  Answer<TaskList> PendingTasks();
  Answer<TaskLog> Log(const std::string& task_id);
  Answer<TaskReview> ReviewOf(const v1::Task& task);
  Answer<v1::SearchEventsResponse> Events(const std::string& task_id);
  Answer<v1::ListAgentsResponse> Agents();
  Answer<v1::ListLanesResponse> Lanes();
  Answer<v1::GetServerStatusResponse> Server();
  Answer<HeldProtocol> Protocol();
  Answer<Settings> SettingsInForce();

 private:
  template <typename Stub, typename Request, typename Response>
  Answer<Response> Ask(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                    Response*),
                       const Request& request, absl::Duration max_age = absl::InfiniteDuration());

  const ConnectedProject open_;
  LiveData live_;
  std::shared_ptr<const int64_t> event_count_;
  // The session whose tasks are shown, and how many pages of them.
  std::string session_id_;
  size_t pages_ = 1;
};

}  // namespace snodo::dashboard
