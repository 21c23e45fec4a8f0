#include "cli/checkout/repository.h"
#include "cli/commands/admin.h"
#include "cli/flow/views.h"
#include "cli/record/log_mirror.h"
#include "cli/shell/input.h"
#include "cli/shell/terminal.h"
#include "common/config/code_hosts.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

absl::StatusOr<std::string> ProjectId(const Args& args) {
  if (args.Has("--project")) return args.Text("--project");
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Find());
  return project.id;
}

Json ProjectJson(const v1::TeamProject& project) {
  return {{"project_id", project.id()},
          {"remote", project.remote_url()},
          {"subdirectory", project.subdirectory()},
          {"protocol_hash", TextOrNull(project.protocol_hash())}};
}

// The project that the current folder is in.
absl::Status DescribeThisOne(v1::TeamProject& described) {
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Find());
  const UserRepository repository(project.root);
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head head, repository.ReadRef("HEAD"));
  described.set_id(project.id);
  described.set_subdirectory(head.checkout.subdirectory());
  if (described.remote_url().empty())
    described.set_remote_url(repository.Run({"remote", "get-url", "origin"}).value_or(""));
  return absl::OkStatus();
}

Outcome AddProject(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, ConnectToTeam());
  v1::SaveProjectRequest request;
  v1::TeamProject& project = *request.mutable_project();
  project.set_remote_url(args.Text("--remote"));
  project.set_id(args.Text("--project"));
  project.set_subdirectory(args.Text("--subdirectory"));
  if (project.id().empty()) ABSL_RETURN_IF_ERROR(DescribeThisOne(project));
  if (project.remote_url().empty())
    return UsageError("name the shared repository with --remote URL");
  if (!args.Has("--project") && project.id().starts_with("local:")) {
    return FailedPrecondition(
        "this checkout's project id was made before it had a remote, so no other checkout shares "
        "it; delete .snodo/project.json, or give --project");
  }
  if (const absl::StatusOr<Project> here = Project::Find(); here.ok() && here->id == project.id())
    ABSL_RETURN_IF_ERROR(ImportLogFile(*here, client));
  ABSL_RETURN_IF_ERROR(client.Call(&AdminStub::SaveProject, request).status());
  return args.Show(ProjectJson(project),
                   absl::StrCat("The server has the project ", project.id(), ", at ",
                                project.remote_url(), ".\nNext: snodo protocol apply"));
}

Outcome ListProjects(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, ConnectToTeam());
  Json projects = Json::array();
  std::vector<std::vector<std::string>> rows = {{"PROJECT", "PROTOCOL", "REMOTE"}};
  ABSL_RETURN_IF_ERROR(client.ForEachPage(
      &AdminStub::ListProjects, v1::ListProjectsRequest(),
      [&](const v1::ListProjectsResponse& page) {
        for (const v1::TeamProject& project : page.projects()) {
          projects.push_back(ProjectJson(project));
          rows.push_back(
              {project.id(),
               project.protocol_hash().empty() ? "none" : project.protocol_hash().substr(0, 12),
               project.remote_url()});
        }
        return true;
      }));
  return args.Show({{"projects", projects}},
                   Table(rows, "No projects yet; run `snodo admin project add` in one."));
}

Outcome Grant(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, ConnectToTeam());
  v1::SetGrantRequest request;
  ABSL_ASSIGN_OR_RETURN(*request.mutable_project_id(), ProjectId(args));
  v1::Grant& grant = *request.mutable_grant();
  grant.set_project_id(request.project_id());
  grant.set_principal(absl::AsciiStrToLower(args.Text("NAME")));
  grant.set_access(
      ParseWord<v1::Access>(args.Text("--access", "member")).value_or(v1::ACCESS_UNSPECIFIED));
  for (const std::string& role : SplitList(args.Text("--roles"))) grant.add_roles(role);
  ABSL_RETURN_IF_ERROR(client.Call(&AdminStub::SetGrant, request).status());
  return args.Show(
      GrantJson(grant),
      absl::StrCat(grant.principal(), " has ",
                   args.Text("--access", "member") == "none" ? "no" : Word(grant.access()),
                   " access to ", grant.project_id(), grant.roles().empty() ? "" : ", as ",
                   absl::StrJoin(grant.roles(), ", "), "."));
}

Outcome ListRoles(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, ConnectToTeam());
  v1::ListGrantsRequest request;
  ABSL_ASSIGN_OR_RETURN(*request.mutable_project_id(), ProjectId(args));
  Json grants = Json::array();
  std::vector<std::vector<std::string>> rows = {{"NAME", "ACCESS", "ROLES"}};
  ABSL_RETURN_IF_ERROR(
      client.ForEachPage(&AdminStub::ListGrants, request, [&](const v1::ListGrantsResponse& page) {
        for (const v1::Grant& grant : page.grants()) {
          grants.push_back(GrantJson(grant));
          rows.push_back(
              {grant.principal(), Word(grant.access()), absl::StrJoin(grant.roles(), ", ")});
        }
        return true;
      }));
  return args.Show({{"grants", grants}}, Table(rows, "Nobody has access."));
}

}  // namespace

std::vector<Command> AdminProjectCommands() {
  const Option project{"--project", kText,
                       "The project's id; by default that of the current folder"};
  return {{.name = "project",
           .help = "The projects that the server governs",
           .subcommands = {{"add",
                            "Add a project, or change its remote",
                            {project,
                             {"--remote", kText, "The shared repository; by default origin"},
                             {"--subdirectory", kText, "With --project: its folder within that"}},
                            AddProject},
                           {"list", "List them", {}, ListProjects}}},
          {"grant",
           "Set someone's access to a project, and their roles, in place of what they had",
           {{"NAME", kRequired, "A person or agent"},
            {"--access", kText, "By default member", {"none", "viewer", "member", "admin"}},
            {"--roles", kText, "Roles of the protocol, with commas between"},
            project},
           Grant},
          {"roles", "List who has access to a project, and their roles", {project}, ListRoles}};
}

}  // namespace snodo
