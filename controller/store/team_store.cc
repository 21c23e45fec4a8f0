#include "controller/store/team_store.h"

#include "common/base/text.h"
#include "common/config/key_reference.h"
#include "common/protocol/words.h"
#include "controller/store/audit_store.h"
#include "controller/store/principal_store.h"
#include "controller/store/sql.h"

namespace snodo {
namespace {

constexpr int kRecordsInPage = 500;
constexpr std::string_view kSettingsOwner = "server settings";

absl::StatusOr<std::string> ReadSource(Sql& sql, const Keys& keys) {
  const pqxx::result found = sql.Run("SELECT sealed FROM settings");
  return found.empty() ? "" : keys.Unseal(ReadBytes(found[0][0]), kSettingsOwner);
}

absl::Status SetGrantIn(Sql& sql, const v1::Grant& grant, const std::string& by) {
  const pqxx::result found =
      sql.Run("SELECT body FROM principals WHERE name = $1", grant.principal());
  if (found.empty())
    return NotFound("the server knows nobody called `", FirstLine(grant.principal(), 100),
                    "`; add them first");
  const v1::PrincipalKind kind = ReadMessage<v1::Principal>(found[0][0]).kind();
  if (kind == v1::PRINCIPAL_KIND_WORKER ||
      (kind == v1::PRINCIPAL_KIND_AGENT && grant.access() > v1::ACCESS_MEMBER) ||
      !v1::Access_IsValid(grant.access()))
    return InvalidArgument(
        "a person may be a viewer, member or admin, and an agent a viewer or member; workers need "
        "no access");
  if (sql.Run("SELECT FROM projects WHERE id = $1 AND remote_url <> ''", grant.project_id())
          .empty())
    return NotFound("the server has no such project; add it with `snodo admin project add`");
  if (grant.access() == v1::ACCESS_UNSPECIFIED) {
    sql.Run("DELETE FROM grants WHERE principal = $1 AND project_id = $2", grant.principal(),
            grant.project_id());
  } else {
    sql.Run(
        "INSERT INTO grants (principal, project_id, body) VALUES ($1, $2, $3) ON CONFLICT "
        "(principal, project_id) DO UPDATE SET body = $3",
        grant.principal(), grant.project_id(), Bytes{grant.SerializeAsString()});
  }
  return AppendEvents(sql, grant.project_id(),
                      {ProjectEvent("access_changed", {{"principal", grant.principal()},
                                                       {"access", TextOrNull(Word(grant.access()))},
                                                       {"roles", JsonArray(grant.roles())},
                                                       {"by", by}})});
}

}  // namespace

absl::Status TeamStore::SaveProject(const v1::TeamProject& project, const std::string& by) {
  return database_.Transact([&](Sql& sql) -> absl::Status {
    sql.Lock("project " + project.id());
    const pqxx::result earlier =
        sql.Run("SELECT remote_url, subdirectory FROM projects WHERE id = $1", project.id());
    if (!earlier.empty() && earlier[0][0].view() == project.remote_url() &&
        earlier[0][1].view() == project.subdirectory())
      return absl::OkStatus();
    sql.Run(
        "INSERT INTO projects (id, display_name, remote_url, subdirectory) VALUES ($1, $2, $3, $4) "
        "ON CONFLICT (id) DO UPDATE SET remote_url = $3, subdirectory = $4",
        project.id(), Path(project.id()).filename().native(), project.remote_url(),
        project.subdirectory());
    sql.Run("INSERT INTO audit_heads (project_id) VALUES ($1) ON CONFLICT DO NOTHING",
            project.id());
    const Json fields = {{"project", project.id()},
                         {"remote", project.remote_url()},
                         {"subdirectory", project.subdirectory()},
                         {"by", by}};
    ABSL_RETURN_IF_ERROR(AppendEvents(sql, project.id(), {ProjectEvent("project_saved", fields)}));
    if (earlier.empty() || earlier[0][0].view().empty()) {
      v1::Grant grant;
      grant.set_project_id(project.id());
      grant.set_principal(by);
      grant.set_access(v1::ACCESS_ADMIN);
      ABSL_RETURN_IF_ERROR(SetGrantIn(sql, grant, by));
    }
    return AuditServer(sql, by, "project_saved", fields);
  });
}

absl::Status TeamStore::ListProjects(const v1::ListProjectsRequest& request,
                                     v1::ListProjectsResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const Page page,
                        Page::Parse(request.page_size(), request.page_token(), kRecordsInPage));
  return database_.Query([&](Sql& sql) {
    const pqxx::result rows = sql.Run(
        "SELECT number, id, remote_url, protocol_hash, subdirectory FROM projects WHERE remote_url "
        "<> '' AND number > $1 ORDER BY number LIMIT $2",
        page.after.value_or(0), page.size);
    for (const auto row : rows) {
      v1::TeamProject& project = *response.add_projects();
      project.set_id(ReadText(row[1]));
      project.set_remote_url(ReadText(row[2]));
      project.set_protocol_hash(ReadText(row[3]));
      project.set_subdirectory(ReadText(row[4]));
    }
    response.set_next_page_token(NextToken(page, rows, 0));
    return absl::OkStatus();
  });
}

absl::Status TeamStore::SetGrant(const v1::Grant& grant, const std::string& by) {
  return database_.Transact([&](Sql& sql) { return SetGrantIn(sql, grant, by); });
}

absl::Status TeamStore::ListGrants(const v1::ListGrantsRequest& request,
                                   v1::ListGrantsResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const Page page,
                        Page::Parse(request.page_size(), request.page_token(), kRecordsInPage));
  return database_.Query([&](Sql& sql) {
    const pqxx::result rows = sql.Run(
        "SELECT number, body FROM grants WHERE project_id = $1 AND number > $2 ORDER BY number "
        "LIMIT $3",
        request.project_id(), page.after.value_or(0), page.size);
    for (const auto row : rows) *response.add_grants() = ReadMessage<v1::Grant>(row[1]);
    response.set_next_page_token(NextToken(page, rows, 0));
    return absl::OkStatus();
  });
}

absl::StatusOr<Config> ReadTeamSettings(Sql& sql, const Keys& keys) {
  ABSL_ASSIGN_OR_RETURN(const std::string source, ReadSource(sql, keys));
  return Config::Parse(source, "the server's settings");
}

absl::StatusOr<Config> TeamStore::ReadSettings() {
  return database_.Ask<Config>([&](Sql& sql) { return ReadTeamSettings(sql, keys_); });
}

absl::Status TeamStore::ChangeSettings(const v1::ChangeSettingsRequest& request,
                                       const std::string& by) {
  return database_.Transact([&](Sql& sql) -> absl::Status {
    sql.Lock("settings");
    ABSL_ASSIGN_OR_RETURN(std::string source, ReadSource(sql, keys_));
    for (const v1::Setting& setting : request.settings()) {
      if (setting.key().ends_with(".api_key_ref") && RunsCommand(CleanText(setting.value())))
        return InvalidArgument(
            "a team server runs no command for a key; use `env:NAME`, or `api_key`");
      ABSL_ASSIGN_OR_RETURN(
          source,
          Config::Edit(source, setting.key(),
                       setting.has_value() ? std::optional(setting.value()) : std::nullopt));
    }
    ABSL_ASSIGN_OR_RETURN(const Config config, Config::Parse(source, "the server's settings"));
    sql.Run(
        "INSERT INTO settings (sealed) VALUES ($1) ON CONFLICT (only_row) DO UPDATE SET sealed = "
        "$1",
        Bytes{keys_.Seal(source, kSettingsOwner)});
    Json changed = Json::object();
    for (const v1::Setting& setting : request.settings()) {
      ABSL_ASSIGN_OR_RETURN(changed[setting.key()], config.Show(setting.key()));
    }
    return AuditServer(sql, by, "settings_changed", {{"settings", changed}});
  });
}

}  // namespace snodo
