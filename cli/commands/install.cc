#include "cli/commands/install.h"

#include "cli/commands/commands.h"
#include "cli/install/clients.h"
#include "cli/local/stack.h"
#include "cli/shell/terminal.h"
#include "common/base/installation.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/config/config.h"
#include "common/protocol/rules.h"

namespace snodo {
namespace {

// What became of each entry, and of the files that could not be used.
class InstallReport {
 public:
  void Add(const McpClient& client, const std::string& name, const Json& entry,
           std::string_view state) {
    const std::string protocol = EntryOption(entry, "--protocol");
    entries_.push_back({{"client", client.name},
                        {"file", client.file.native()},
                        {"name", name},
                        {"protocol", TextOrNull(protocol)},
                        {"state", state}});
    rows_.push_back({client.name, name, std::string(state), protocol});
  }

  // Gives each client's settings to `work`, and with `save` writes what it leaves.
  void ForEachClient(bool save,
                     const std::function<absl::Status(const McpClient&, ClientSettings&)>& work) {
    for (const McpClient& client : FindMcpClients()) {
      const size_t before = entries_.size();
      absl::StatusOr<ClientSettings> settings = ClientSettings::Load(client);
      absl::Status status = settings.ok() ? work(client, *settings) : settings.status();
      if (status.ok() && save) status = settings->Save();
      if (status.ok()) continue;
      entries_.resize(before);
      rows_.resize(before + 1);
      problems_.push_back(
          absl::StrCat(client.file.native(), " was left as it is: ", status.message()));
    }
  }

  bool empty() const { return entries_.empty(); }
  std::string Text(std::string_view if_empty) const { return Table(rows_, if_empty); }

  int Show(const Args& args, std::string_view if_empty, std::string_view ending = "") const {
    for (const std::string& problem : problems_) PrintError("Error: " + problem);
    Json fields = {{"entries", entries_}};
    if (!problems_.empty()) fields["error"] = absl::StrJoin(problems_, "; ");
    return args.Show(fields, absl::StrCat(Text(problems_.empty() ? if_empty : ""), ending),
                     problems_.empty() ? 0 : 1);
  }

 private:
  std::vector<Json> entries_;
  std::vector<std::vector<std::string>> rows_ = {{"CLIENT", "ENTRY", "STATE", "PROTOCOL"}};
  std::vector<std::string> problems_;
};

bool IsOrphan(const Json& entry) {
  const Path protocol = EntryOption(entry, "--protocol");
  std::error_code unknown;
  return protocol.is_absolute() && !exists(protocol, unknown) && !unknown;
}

bool Serves(const Json& entry, const Path& protocol) {
  const Path own = EntryOption(entry, "--protocol");
  std::error_code absent;
  return own == protocol || (own.is_absolute() && equivalent(own, protocol, absent));
}

// Keeps what the user has added to `entry`, or changed of its extras.
Json Updated(Json entry, const McpClient& client, const Path& protocol, const std::string& mode) {
  entry["command"] = SiblingProgram("snodo").native();
  entry["args"] = {"serve", "--protocol", protocol.native(), "--mode", mode};
  for (const auto& [key, value] : client.extras.items()) {
    if (!entry.contains(key)) entry[key] = value;
  }
  // A client starts it without the shell's variables, and it must reach the stack that the shell
  // does.
  if (std::error_code absent;
      SnodoHome() != weakly_canonical(Path(GetEnv("HOME")) / ".snodo", absent))
    entry.merge_patch({{"env", {{"SNODO_HOME", SnodoHome().native()}}}});
  return entry;
}

absl::Status InstallIn(const McpClient& client, ClientSettings& settings, const Path& protocol,
                       const std::map<std::string, std::string>& modes_by_entry,
                       InstallReport& report) {
  const Json earlier = settings.OurEntries();
  for (const auto& [name, mode] : modes_by_entry) {
    const Json& old = Member(earlier, name);
    if (!old.is_null() && !Serves(old, protocol) && !IsOrphan(old))
      return FailedPrecondition(
          "its `", name,
          "` serves another project; give this one another name with --project-name");
    const Json entry = Updated(old, client, protocol, mode);
    ABSL_RETURN_IF_ERROR(settings.Set(name, entry));
    report.Add(client, name, entry,
               old.is_null()  ? "added"
               : entry == old ? "unchanged"
                              : "updated");
  }
  // Those of modes that the protocol no longer has, or under an earlier name.
  for (const auto& [name, entry] : earlier.items()) {
    if (!Serves(entry, protocol) || modes_by_entry.contains(name) ||
        EntryOption(entry, "--mode").empty())
      continue;
    ABSL_RETURN_IF_ERROR(settings.Set(name, nullptr));
    report.Add(client, name, entry, "removed");
  }
  return absl::OkStatus();
}

InstallReport RemoveEntries(const std::function<bool(const Json&)>& chosen, bool save) {
  InstallReport report;
  report.ForEachClient(save,
                       [&](const McpClient& client, ClientSettings& settings) -> absl::Status {
                         const Json entries = settings.OurEntries();
                         for (const auto& [name, entry] : entries.items()) {
                           if (!chosen(entry)) continue;
                           ABSL_RETURN_IF_ERROR(settings.Set(name, nullptr));
                           report.Add(client, name, entry, save ? "removed" : "to be removed");
                         }
                         return absl::OkStatus();
                       });
  return report;
}

absl::Status Purge(const Project& project) {
  ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
  std::vector<std::string> sessions;
  v1::ListSessionsRequest listing;
  listing.set_project_id(project.id);
  // A team's sessions are not this checkout's to delete.
  if (!client.team()) {
    ABSL_RETURN_IF_ERROR(client.ForEachPage(&ProjectStub::ListSessions, listing,
                                            [&](const v1::ListSessionsResponse& page) {
                                              for (const v1::Session& session : page.sessions())
                                                sessions.push_back(session.id());
                                              return true;
                                            }));
  }
  for (const std::string& id : sessions) {
    v1::DeleteSessionsRequest request;
    request.set_session_id(id);
    ABSL_RETURN_IF_ERROR(client.Call(&ProjectStub::DeleteSessions, request).status());
  }
  return RemoveTree(project.root / ".snodo");
}

}  // namespace

absl::StatusOr<ServedFiles> FindServedFiles(const Args& args) {
  std::optional<Path> root;
  Path protocol;
  if (args.Has("--protocol")) {
    ABSL_ASSIGN_OR_RETURN(const Path here, CurrentFolder());
    // The file itself may be a link to one that several projects share.
    const Path named = here / args.Text("--protocol");
    std::error_code absent;
    protocol = weakly_canonical(named.parent_path(), absent) / named.filename();
    root = FindProjectRoot(protocol.parent_path());
  }
  ABSL_ASSIGN_OR_RETURN(const Project project, root ? Project::At(*root) : Project::Find());
  return ServedFiles{project, protocol.empty() ? project.protocol_path() : protocol};
}

Outcome Install(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ServedFiles files, FindServedFiles(args));
  ABSL_ASSIGN_OR_RETURN(const ProtocolFile file, ProtocolFile::Load(files.protocol));
  if (!IsUtf8(files.protocol.native()) ||
      FindProjectRoot(files.protocol.parent_path()) != files.project.root)
    return FailedPrecondition(
        "a client finds the project by its protocol's path, so that must be UTF-8 and lie within "
        "the project");
  std::map<std::string, std::string> modes_by_entry;
  for (const v1::Mode& mode : file.protocol.modes())
    modes_by_entry[EntryName(args.Text("--project-name", files.project.root.filename()),
                             mode.id())] = mode.id();
  InstallReport report;
  report.ForEachClient(/*save=*/true, [&](const McpClient& client, ClientSettings& settings) {
    return InstallIn(client, settings, files.protocol, modes_by_entry, report);
  });
  return report.Show(
      args,
      "No MCP client was found. Give yours this command: " +
          ShellQuote(SiblingProgram("snodo").native()) + " serve --protocol " +
          ShellQuote(files.protocol.native()),
      report.empty() ? "" : "\nRestart a client that is running, so that it reads its entries.");
}

Outcome Uninstall(const Args& args, bool all) {
  const bool orphans = args.Has("--orphans");
  const bool purge = args.Has("--purge");
  if ((all && orphans) || (args.Has("--mode") && (all || orphans || purge)))
    return UsageError(
        "--mode, --all and --orphans exclude each other, and --purge does not go with --mode");
  const bool own = purge || !(all || orphans);
  ABSL_ASSIGN_OR_RETURN(const ServedFiles files, own ? FindServedFiles(args) : ServedFiles());
  // The path of a project that has moved leads to the current project, or to one around it.
  if (purge && files.protocol != files.project.protocol_path() &&
      (!Exists(files.protocol) ||
       FindProjectRoot(files.protocol.parent_path()) != files.project.root))
    return FailedPrecondition(
        PrintablePath(files.protocol.native()),
        " is no file of a project, so nothing was removed; leave out --purge to remove its "
        "entries, or run this in the project without --protocol");
  const auto chosen = [&](const Json& entry) {
    const std::string mode = EntryOption(entry, "--mode");
    return all || (orphans && IsOrphan(entry)) ||
           (own && Serves(entry, files.protocol) && args.Text("--mode", mode) == mode);
  };
  const std::string folder = (files.project.root / ".snodo").native();
  if ((orphans || purge) && !args.Has("--yes")) {
    const InstallReport doomed = RemoveEntries(chosen, /*save=*/false);
    if (!doomed.empty()) PrintError(doomed.Text(""));
    if ((purge || !doomed.empty()) &&
        !Confirm(purge ? "Remove the entries, this project's sessions, and " + folder +
                             " with its protocol, plans and audit.log?"
                       : "Remove these entries?"))
      return absl::CancelledError("nothing was removed; --yes skips the question");
  }
  const InstallReport report = RemoveEntries(chosen, /*save=*/true);
  if (purge) ABSL_RETURN_IF_ERROR(Purge(files.project));
  return report.Show(args, "There is no such entry.", purge ? "\nDeleted " + folder + "." : "");
}

Outcome ListInstalled(const Args& args) {
  InstallReport report;
  report.ForEachClient(
      /*save=*/false, [&](const McpClient& client, const ClientSettings& settings) {
        const Json entries = settings.OurEntries();
        for (const auto& [name, entry] : entries.items())
          report.Add(client, name, entry, IsOrphan(entry) ? "orphaned" : "installed");
        return absl::OkStatus();
      });
  return report.Show(args, "No client has an entry of snodo's; `snodo install` adds them.");
}

Command InstallCommand() {
  return {"install",
          "Add this project's MCP servers, one for each mode, to the clients on this machine",
          {{"--protocol", kText, "Use this protocol file"},
           {"--project-name", kText, "For the entries' names; by default the folder's"}},
          Install};
}

Command UninstallCommand() {
  return {"uninstall",
          "Remove this project's MCP servers from the clients on this machine",
          {{"--mode", kText, "Only this mode's"},
           {"--all", kFlag, "Those of every project"},
           {"--orphans", kFlag, "Those whose protocol file is gone"},
           {"--purge", kFlag, "Also delete this project's .snodo/ and its sessions"},
           {"--protocol", kText, "Those of this protocol file"},
           {"--yes,-y", kFlag, "Do not ask"}},
          [](const Args& args) { return Uninstall(args, args.Has("--all")); }};
}

}  // namespace snodo
