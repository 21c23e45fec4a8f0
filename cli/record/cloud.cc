#include "cli/record/cloud.h"

#include <re2/re2.h>
#include <unistd.h>

#include <array>

#include "cli/local/stack.h"
#include "cli/record/log_mirror.h"
#include "cli/record/remote_chain.h"
#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace snodo {
namespace {

Path StateFile() { return SnodoHome() / "cloud.json"; }

std::string HostName() {
  std::array<char, 100> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

// Leaves in `held` what the server last said of its copy.
absl::StatusOr<int64_t> Send(const RemoteChain& chain, const Config& config,
                             v1::CopyAuditLogResponse& held) {
  ABSL_ASSIGN_OR_RETURN(const ServerContext server,
                        CloudServer(config.Text("cloud.api_url"), config.Text("cloud.api_key")));
  ABSL_ASSIGN_OR_RETURN(const Client team, ConnectTo(server));
  ABSL_ASSIGN_OR_RETURN(const Json state, ReadCloudState());
  v1::CopyAuditLogRequest request;
  request.set_project_id(chain.project_id);
  request.set_name(state.contains("name") ? TextMember(state, "name") : HostName());
  const auto send = [&](const v1::LogPart& part) -> absl::Status {
    *request.mutable_part() = part;
    ABSL_ASSIGN_OR_RETURN(held, team.Call(&EvidenceStub::CopyAuditLog, request));
    return absl::OkStatus();
  };
  ABSL_RETURN_IF_ERROR(Annotate(send({}), chain.project_id));
  const int64_t before = held.event_count();

  // The copy's last event goes again, so that the server compares it even if nothing is new.
  v1::ReadAuditLogRequest reading;
  reading.set_start(std::max<int64_t>(0, before - 1));
  PartSender sender(reading.start(), send);
  Progress progress("events sent");
  const absl::StatusOr<ChainHead> ours = chain.Read(
      reading, [&](std::string_view line) { return sender.Add(line); },
      [&](const ChainHead& head) {
        progress.Show(held.event_count(), head.event_count);
        return absl::OkStatus();
      });
  absl::Status sent = ours.ok() ? sender.Flush() : ours.status();
  if (sent.ok() && ours->event_count < before) {
    sent = FailedPrecondition("the log is a fork: it has ", Count(ours->event_count, "event"),
                              ", and the copy has ", before);
  }
  if (!absl::IsFailedPrecondition(sent))
    return sent.ok() ? absl::StatusOr<int64_t>(held.event_count() - before) : sent;
  return FailedPrecondition(
      sent.message(), ". The server keeps ", held.copy(),
      " as it is; to begin another copy, run `snodo cloud connect` with a new --name");
}

}  // namespace

absl::StatusOr<Json> ReadCloudState() {
  const absl::StatusOr<std::string> text = ReadFile(StateFile(), 32 * limits::kMiB);
  if (absl::IsNotFound(text.status())) return Json{{"projects", Json::object()}};
  ABSL_RETURN_IF_ERROR(text.status());
  Json state = ParseJson(*text).value_or(Json());
  if (Member(state, "projects").is_object()) return state;
  return FailedPrecondition(StateFile().native(),
                            " is damaged; delete it, and run `snodo cloud connect` again");
}

absl::Status ChangeCloudState(const std::function<void(Json&)>& change) {
  if (!IsFolder(SnodoHome())) ABSL_RETURN_IF_ERROR(MakeFolders(SnodoHome(), 0700));
  ABSL_ASSIGN_OR_RETURN(const Fd lock, LockFile(SnodoHome(), /*wait=*/true));
  ABSL_ASSIGN_OR_RETURN(Json state, ReadCloudState());
  change(state);
  return ReplaceFile(StateFile(), DumpJson(state, 2) + "\n", 0600);
}

absl::StatusOr<ServerContext> CloudServer(const std::string& url, const std::string& key) {
  static const RE2 kHosted(R"(\w+://([\w.-]+\.)?snodo\.dev\.?([:/].*)?)");
  ServerContext server{NormalizeServer(url), key};
  if (url.empty() || key.empty())
    return FailedPrecondition(
        "there is no team server to copy to; run `snodo cloud connect KEY --url "
        "https://HOST:PORT`");
  if (RE2::FullMatch(server.url, kHosted)) {
    return FailedPrecondition(
        server.url,
        " is the Python snodo's hosted service, whose protocol is private, so nothing is sent to "
        "it; name a team server with `snodo cloud connect KEY --url https://HOST:PORT`");
  }
  if (!server.url.starts_with("https://"))
    return InvalidArgument("a team server's address is https://HOST:PORT");
  ABSL_ASSIGN_OR_RETURN(const Contexts contexts, Contexts::Load());
  for (const auto& [name, context] : contexts.by_name) {
    if (context.url == server.url) server.authorities = context.authorities;
  }
  ABSL_ASSIGN_OR_RETURN(const Json state, ReadCloudState());
  if (TextMember(state, "url") == server.url && !TextMember(state, "authorities").empty())
    server.authorities = TextMember(state, "authorities");
  return server;
}

absl::StatusOr<int64_t> SyncChain(const Project& project, const Config& config) {
  ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
  if (client.team())
    return FailedPrecondition(
        "this context is a team server, which holds the chain itself; `snodo context use local` "
        "goes to this machine's");
  ABSL_RETURN_IF_ERROR(ImportLogFile(project, client));
  v1::CopyAuditLogResponse held;
  absl::StatusOr<int64_t> sent = Send({client, project.id}, config, held);
  ABSL_RETURN_IF_ERROR(ChangeCloudState([&](Json& state) {
    Json& entry = state["projects"][project.id];
    if (!entry.is_object()) entry = Json::object();
    // Another sync may have gone further meanwhile.
    if (!held.copy().empty())
      entry.update(
          {{"copy", held.copy()},
           {"event_count", std::max(held.event_count(), IntMember(entry, "event_count"))}});
    entry["error"] = TextOrNull(sent.status().message());
  }));
  return sent;
}

void SyncInBackground(const Project& project, int64_t size) {
  const absl::StatusOr<Config> config = Config::Load(SnodoHome() / "config.yml");
  if (!config.ok() || config->Show("cloud.sync_enabled").value_or(false) != true) return;
  const Json state = ReadCloudState().value_or(Json());
  if (IntMember(Member(Member(state, "projects"), project.id), "event_count") < size)
    StartDetached({"cloud", "sync"}, project.root).IgnoreError();
}

}  // namespace snodo
