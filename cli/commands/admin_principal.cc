#include "cli/commands/admin.h"
#include "cli/shell/terminal.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

Json PrincipalJson(const v1::Principal& principal) {
  return {{"name", principal.name()},
          {"kind", Word(principal.kind())},
          {"administrator", principal.administrator()},
          {"email", TextOrNull(principal.email())},
          {"sponsor", TextOrNull(principal.sponsor())},
          {"disabled", principal.disabled()}};
}

absl::StatusOr<std::vector<v1::Principal>> FetchPrincipals(const Client& client,
                                                           const std::string& name) {
  std::vector<v1::Principal> principals;
  v1::ListPrincipalsRequest request;
  request.set_name(name);
  ABSL_RETURN_IF_ERROR(client.ForEachPage(
      &AdminStub::ListPrincipals, request, [&](const v1::ListPrincipalsResponse& page) {
        principals.insert(principals.end(), page.principals().begin(), page.principals().end());
        return true;
      }));
  return principals;
}

// Changes only what the flags name. `disabled` is set by the commands that do nothing else.
Outcome SavePrincipal(v1::PrincipalKind kind, std::optional<bool> disabled, const Args& args) {
  const std::string name = absl::AsciiStrToLower(args.Text("NAME"));
  if (name.empty() || (args.Has("--admin") && args.Has("--no-admin")))
    return UsageError("give a name, and at most one of --admin and --no-admin");
  ABSL_ASSIGN_OR_RETURN(const Client client, ConnectToTeam());
  ABSL_ASSIGN_OR_RETURN(const std::vector<v1::Principal> known, FetchPrincipals(client, name));
  if (known.empty() && disabled)
    return NotFound("the server knows no ", Word(kind), " called `", name, "`");
  v1::SavePrincipalRequest request;
  v1::Principal& principal = *request.mutable_principal();
  if (!known.empty()) principal = known[0];
  principal.set_name(name);
  principal.set_kind(kind);
  principal.set_email(args.Text("--email", principal.email()));
  principal.set_sponsor(absl::AsciiStrToLower(args.Text("--sponsor", principal.sponsor())));
  principal.set_administrator((principal.administrator() || args.Has("--admin")) &&
                              !args.Has("--no-admin"));
  principal.set_disabled(disabled.value_or(principal.disabled()));
  ABSL_RETURN_IF_ERROR(client.Call(&AdminStub::SavePrincipal, request).status());
  return args.Show(PrincipalJson(principal), absl::StrCat(known.empty()          ? "Added"
                                                          : principal.disabled() ? "Disabled"
                                                                                 : "Saved",
                                                          " the ", Word(kind), " ", name, "."));
}

Outcome ListPrincipals(v1::PrincipalKind kind, const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, ConnectToTeam());
  ABSL_ASSIGN_OR_RETURN(std::vector<v1::Principal> principals, FetchPrincipals(client, ""));
  std::erase_if(principals,
                [&](const v1::Principal& principal) { return principal.kind() != kind; });
  std::vector<std::vector<std::string>> rows = {{"NAME", "STATUS",
                                                 kind == v1::PRINCIPAL_KIND_PERSON  ? "EMAIL"
                                                 : kind == v1::PRINCIPAL_KIND_AGENT ? "SPONSOR"
                                                                                    : ""}};
  for (const v1::Principal& principal : principals)
    rows.push_back({principal.name(),
                    principal.disabled()        ? "disabled"
                    : principal.administrator() ? "administrator"
                                                : "active",
                    principal.email() + principal.sponsor()});
  return args.Show({{"principals", JsonArray(principals, PrincipalJson)}},
                   Table(rows, "None yet."));
}

Outcome ListConnected(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, ConnectToTeam());
  ABSL_ASSIGN_OR_RETURN(const auto server,
                        client.Call(&ProjectStub::GetServerStatus, v1::GetServerStatusRequest()));
  Json workers = Json::array();
  std::vector<std::vector<std::string>> rows = {{"WORKER", "SLOTS", "LABELS", "STATE"}};
  for (const v1::WorkerStatus& worker : server.workers()) {
    const std::string state = worker.draining()                  ? "draining"
                              : worker.sandbox_problem().empty() ? "ready"
                                                                 : worker.sandbox_problem();
    workers.push_back({{"name", worker.name()},
                       {"slots", worker.slots()},
                       {"labels", JsonArray(worker.labels())},
                       {"state", state}});
    rows.push_back(
        {worker.name(), absl::StrCat(worker.slots()), absl::StrJoin(worker.labels(), ","), state});
  }
  return args.Show({{"workers", workers}}, Table(rows, "No worker is connected."));
}

Command GroupFor(v1::PrincipalKind kind, const std::string& help, std::vector<Option> options) {
  const Option name{"NAME", kRequired, "Its name"};
  options.insert(options.begin(), name);
  return {
      .name = Word(kind),
      .help = help,
      .subcommands = {
          {"add", "Add one, or change one that exists", options,
           std::bind_front(SavePrincipal, kind, std::nullopt)},
          {"list", "List them", {}, std::bind_front(ListPrincipals, kind)},
          {"disable",
           "Stop all its tokens from working",
           {name},
           std::bind_front(SavePrincipal, kind, true)},
          {"enable", "Let them work again", {name}, std::bind_front(SavePrincipal, kind, false)}}};
}

}  // namespace

std::vector<Command> AdminPrincipalCommands() {
  Command worker = GroupFor(v1::PRINCIPAL_KIND_WORKER, "The identities that workers run under", {});
  worker.subcommands.push_back(
      {"status", "List the workers that are connected", {}, ListConnected});
  return {
      GroupFor(v1::PRINCIPAL_KIND_PERSON, "People, who alone can decide",
               {{"--email", kText, "The address that they sign in with"},
                {"--admin", kFlag, "Let them run the server"},
                {"--no-admin", kFlag, "Take that away"}}),
      GroupFor(v1::PRINCIPAL_KIND_AGENT, "Programs that submit work",
               {{"--sponsor", kText, "The person whom it acts for, who cannot approve its work"}}),
      worker};
}

}  // namespace snodo
