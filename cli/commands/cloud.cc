#include "cli/record/cloud.h"

#include "cli/commands/commands.h"
#include "cli/flow/open_project.h"
#include "cli/local/stack.h"
#include "cli/shell/input.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace snodo {
namespace {

Outcome ConnectCloud(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  ABSL_ASSIGN_OR_RETURN(const std::string key, ValueOrInput(args.Text("KEY")));
  ABSL_ASSIGN_OR_RETURN(
      ServerContext server,
      CloudServer(args.Text("--url", config.Text("cloud.api_url")), CleanText(key)));
  if (const std::string file = args.Text("--ca-file", GetEnv("SNODO_CA_FILE")); !file.empty()) {
    ABSL_ASSIGN_OR_RETURN(server.authorities, ReadAuthorities(file));
  }
  ABSL_ASSIGN_OR_RETURN(const Client team, ConnectTo(server));
  ABSL_ASSIGN_OR_RETURN(const v1::WhoAmIResponse me,
                        team.Call(&LoginStub::WhoAmI, v1::WhoAmIRequest()));
  ABSL_RETURN_IF_ERROR(ChangeCloudState([&](Json& state) {
    state.update(
        {{"url", server.url}, {"authorities", server.authorities}, {"projects", Json::object()}});
    if (args.Has("--name")) state["name"] = args.Text("--name");
  }));
  for (const auto& [name, value] : {std::pair("cloud.api_url", server.url),
                                    {"cloud.api_key", server.token},
                                    {"cloud.sync_enabled", "true"}})
    ABSL_RETURN_IF_ERROR(Config::Change(UserConfigPath(), name, value));
  return args.Show(
      {{"url", server.url}, {"principal", me.principal().name()}},
      absl::StrCat("Connected to ", server.url, " as ", me.principal().name(),
                   ". From now on, the audit events of each project that you are a member of there "
                   "are copied after each run.\nTo copy them now: snodo cloud sync"));
}

Outcome Disconnect(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  for (const char* name : {"cloud.sync_enabled", "cloud.api_key"}) {
    if (config.Has(name))
      ABSL_RETURN_IF_ERROR(Config::Change(UserConfigPath(), name, std::nullopt));
  }
  return args.Show(Json::object(), "Disconnected. The server keeps the copies that it has.");
}

// Adds what is known of the copy of `project`.
absl::Status Describe(const Project& project, Json& fields, std::string& text) {
  ABSL_ASSIGN_OR_RETURN(const Json state, ReadCloudState());
  const Json& entry = Member(Member(state, "projects"), project.id);
  const int64_t count = IntMember(entry, "event_count");
  fields.update({{"project_id", project.id},
                 {"copy", Member(entry, "copy")},
                 {"last_synced_sequence", count > 0 ? Json(count - 1) : Json()},
                 {"last_error", Member(entry, "error")}});
  absl::StrAppend(&text, "\n",
                  count > 0 ? absl::StrCat("The copy ", TextMember(entry, "copy"),
                                           " holds this project's events up to ", count - 1)
                            : "Nothing of this project has been copied");
  if (!TextMember(entry, "error").empty())
    absl::StrAppend(&text, "\nThe last sync failed: ", TextMember(entry, "error"));
  return absl::OkStatus();
}

Outcome CloudStatus(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  const std::string url = config.Text("cloud.api_url");
  const absl::Status usable = CloudServer(url, config.Text("cloud.api_key")).status();
  Json fields = {{"connected", usable.ok()},
                 {"url", TextOrNull(url)},
                 {"api_key", config.Show("cloud.api_key").value_or(Json())},
                 {"sync_enabled", config.Show("cloud.sync_enabled").value_or(false)}};
  std::string text =
      usable.ok()
          ? absl::StrCat("Connected to ", url, " with the key ", TextMember(fields, "api_key"),
                         fields["sync_enabled"] == true ? "" : "; sync is off")
          : absl::StrCat("Not connected: ", usable.message());
  if (const absl::StatusOr<Project> project = Project::Find(); project.ok())
    ABSL_RETURN_IF_ERROR(Describe(*project, fields, text));
  return args.Show(fields, text);
}

Outcome Sync(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Find());
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  ABSL_ASSIGN_OR_RETURN(const int64_t sent, SyncChain(project, config));
  Json fields = {{"sent", sent}};
  std::string text = "Sent " + Count(sent, "event");
  ABSL_RETURN_IF_ERROR(Describe(project, fields, text));
  return args.Show(fields, text);
}

}  // namespace

Command CloudCommand() {
  return {
      .name = "cloud",
      .help = "Copy this machine's audit chains to a team server",
      .subcommands = {
          {"connect",
           "Store the key, and turn syncing on",
           {{"KEY", kRequired, "A token of the team server; - reads it from standard input"},
            {"--url", kText, "https://HOST:PORT (default cloud.api_url)"},
            {"--ca-file", kText, "The certificate to trust for it"},
            {"--name", kText, "This machine's name there (default its host name)"}},
           ConnectCloud},
          {"status", "Show the server, and how far this project has been copied", {}, CloudStatus},
          {"sync", "Send this project's new events now", {}, Sync},
          {"disconnect", "Forget the key, and turn syncing off", {}, Disconnect}}};
}

}  // namespace snodo
