#include "cli/dashboard/sources.h"

#include "common/config/provider_block.h"
#include "snodo/v1/console_service.grpc.pb.h"

namespace snodo::dashboard {
namespace {

constexpr int kPageSize = 100;
constexpr size_t kMaxPages = 20;
constexpr size_t kPendingPages = 2;
constexpr int kMaxSessions = 500;
constexpr size_t kLogLinesKept = 5000;

// For what changes with no audit event.
constexpr absl::Duration kPollInterval = absl::Seconds(1);
constexpr absl::Duration kSlowPollInterval = absl::Seconds(5);

template <typename Request>
Request About(const ConnectedProject& open) {
  Request request;
  request.set_project_id(open.project.id);
  return request;
}

auto TaskFetcher(const Client& client, v1::ListTasksRequest request, size_t pages) {
  request.set_page_size(kPageSize);
  return [client, request, pages](const Fetch<TaskList>& fetch) -> absl::Status {
    TaskList list;
    ABSL_RETURN_IF_ERROR(
        client.ForEachPage(&TaskStub::ListTasks, request, [&](const v1::ListTasksResponse& page) {
          list.tasks.insert(list.tasks.end(), page.tasks().begin(), page.tasks().end());
          list.has_more = !page.next_page_token().empty();
          return list.tasks.size() < pages * kPageSize && fetch.run.wanted();
        }));
    return fetch.Publish(std::move(list));
  };
}

// Goes on from where the last run stopped, until the task is at rest.
absl::Status FetchLog(const Client& client, const std::string& task_id,
                      const Fetch<TaskLog>& fetch) {
  TaskLog log = fetch.earlier;
  v1::WatchTaskRequest request;
  request.set_task_id(task_id);
  if (!log.lines.empty()) request.set_cursor(log.lines.back().cursor());
  const auto take = [&](const v1::WatchTaskResponse& news) {
    log.lines.insert(log.lines.end(), news.progress().begin(), news.progress().end());
    while (log.lines.size() > kLogLinesKept) log.lines.pop_front();
    if (news.has_task()) log.task = news.task();
    log.waiting_reason = news.waiting_reason();
    return fetch.Publish(log);
  };
  return client.Read(&TaskStub::WatchTask, request, take, &fetch.run.call());
}

absl::StatusOr<HeldProtocol> ReadProtocol(const ConnectedProject& open) {
  ABSL_ASSIGN_OR_RETURN(const auto held, open.client.Call(&ProjectStub::OpenProject,
                                                          About<v1::OpenProjectRequest>(open)));
  ABSL_ASSIGN_OR_RETURN(ProtocolFile file,
                        ProtocolFile::Parse(held.protocol_source(), "the controller's protocol"));
  return HeldProtocol{std::move(file.protocol), held.mode()};
}

std::string ValueText(const Json& value) {
  return value.is_string() ? value.get<std::string>() : DumpJson(value);
}

absl::StatusOr<Settings> ReadOwnSettings() {
  ABSL_ASSIGN_OR_RETURN(const Config config, Config::Load(UserConfigPath()));
  Settings settings{.providers = UsableProviders(config)};
  for (const std::string& key : config.Keys()) {
    ABSL_ASSIGN_OR_RETURN(const Json value, config.Show(key));
    settings.values.emplace_back(key, ValueText(value));
  }
  return settings;
}

absl::StatusOr<Settings> ReadServerSettings(const ConnectedProject& open) {
  ABSL_ASSIGN_OR_RETURN(const auto usable, open.client.Call(&ModelStub::ListProviders,
                                                            About<v1::ListProvidersRequest>(open)));
  Settings settings{.providers = {usable.providers().begin(), usable.providers().end()}};
  const auto listed = open.client.Call(&AdminStub::ListSettings, v1::ListSettingsRequest());
  if (absl::IsPermissionDenied(listed.status())) {
    settings.refusal = "The server chooses these, and shows them only to its administrators.";
    return settings;
  }
  ABSL_RETURN_IF_ERROR(listed.status());
  for (const v1::Setting& setting : listed->settings())
    settings.values.emplace_back(setting.key(),
                                 ValueText(ParseJson(setting.value()).value_or(Json())));
  return settings;
}

}  // namespace

template <typename Stub, typename Request, typename Response>
Answer<Response> Sources::Ask(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                           Response*),
                              const Request& request, absl::Duration max_age) {
  return live_.Get<Response>(
      absl::StrCat(request.GetTypeName(), " ", request.SerializeAsString()),
      [client = open_.client, method, request](const Fetch<Response>& fetch) {
        return fetch.Publish(client.Call(method, request));
      },
      max_age);
}

Answer<int64_t> Sources::Watch() {
  Answer<int64_t> count = live_.Get<int64_t>("watch", [open = open_](const Fetch<int64_t>& fetch) {
    return open.client.Read(
        &ProjectStub::WatchProject, About<v1::WatchProjectRequest>(open),
        [&](const v1::WatchProjectResponse& news) { return fetch.Publish(news.event_count()); },
        &fetch.run.call());
  });
  // By address, because a count that comes anew after an outage may be the same.
  if (std::exchange(event_count_, count.value) != count.value) live_.Invalidate();
  return count;
}

Answer<v1::ListSessionsResponse> Sources::Sessions() {
  auto request = About<v1::ListSessionsRequest>(open_);
  request.set_page_size(kMaxSessions);
  return Ask(&ProjectStub::ListSessions, request);
}

Answer<TaskList> Sources::Tasks(const std::string& session_id) {
  if (std::exchange(session_id_, session_id) != session_id) pages_ = 1;
  auto request = About<v1::ListTasksRequest>(open_);
  request.set_session_id(session_id);
  return live_.Get<TaskList>("tasks " + session_id, TaskFetcher(open_.client, request, pages_));
}

void Sources::ReadOn(const TaskList& shown) {
  if (!shown.has_more || shown.tasks.size() < pages_ * kPageSize || pages_ == kMaxPages) return;
  ++pages_;
  Tasks(session_id_);
  live_.Invalidate();
}

Answer<TaskList> Sources::PendingTasks() {
  auto request = About<v1::ListTasksRequest>(open_);
  request.set_with_pending_decisions(true);
  // Every panel counts these. Unlike a stream, a call keeps a local stack up, or starts it again.
  return live_.Get<TaskList>("pending", TaskFetcher(open_.client, request, kPendingPages),
                             kSlowPollInterval);
}

Answer<TaskLog> Sources::Log(const std::string& task_id) {
  return live_.Get<TaskLog>("log " + task_id, std::bind_front(FetchLog, open_.client, task_id));
}

Answer<TaskReview> Sources::ReviewOf(const v1::Task& task) {
  return live_.Get<TaskReview>(absl::StrCat("review ", task.id(), " ", task.decision_etag()),
                               [open = open_, id = task.id(), etag = task.decision_etag()](
                                   const Fetch<TaskReview>& fetch) -> absl::Status {
                                 // What has been read under one etag cannot change.
                                 if (!fetch.earlier.task.id().empty()) return absl::OkStatus();
                                 // A list holds only the start of a spec.
                                 ABSL_ASSIGN_OR_RETURN(const v1::Task whole, open.GetTask(id));
                                 if (whole.decision_etag() != etag)
                                   return absl::AbortedError("The task has moved on.");
                                 ABSL_ASSIGN_OR_RETURN(Review text, ReadReview(open.client, whole));
                                 return fetch.Publish(TaskReview{whole, std::move(text)});
                               });
}

Answer<v1::SearchEventsResponse> Sources::Events(const std::string& task_id) {
  auto request = About<v1::SearchEventsRequest>(open_);
  request.set_task_id(task_id);
  request.set_page_size(kPageSize);
  return Ask(&v1::ConsoleService::Stub::SearchEvents, request, kSlowPollInterval);
}

Answer<v1::ListAgentsResponse> Sources::Agents() {
  return Ask(&ProjectStub::ListAgents, About<v1::ListAgentsRequest>(open_));
}

Answer<v1::ListLanesResponse> Sources::Lanes() {
  return Ask(&TaskStub::ListLanes, About<v1::ListLanesRequest>(open_), kPollInterval);
}

Answer<v1::GetServerStatusResponse> Sources::Server() {
  return Ask(&ProjectStub::GetServerStatus, v1::GetServerStatusRequest(), kPollInterval);
}

Answer<HeldProtocol> Sources::Protocol() {
  return live_.Get<HeldProtocol>("protocol", [open = open_](const Fetch<HeldProtocol>& fetch) {
    return fetch.Publish(ReadProtocol(open));
  });
}

Answer<Settings> Sources::SettingsInForce() {
  return live_.Get<Settings>(
      "settings",
      [open = open_](const Fetch<Settings>& fetch) {
        return fetch.Publish(open.client.team() ? ReadServerSettings(open) : ReadOwnSettings());
      },
      open_.client.team() ? absl::InfiniteDuration() : kSlowPollInterval);
}

}  // namespace snodo::dashboard
