#include "cli/checkout/project.h"
#include "cli/commands/commands.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/protocol/load.h"
#include "common/protocol/schema.h"

namespace snodo {
namespace {

Json FindingJson(const Finding& finding) {
  return {{"severity", finding.is_error ? "blocker" : "warn"},
          {"check", TextOrNull(finding.check)},
          {"line", finding.position.line},
          {"column", finding.position.column},
          {"message", finding.message}};
}

Outcome ValidateProtocolFile(const Args& args) {
  Path path = args.Text("PATH");
  if (path.empty()) {
    ABSL_ASSIGN_OR_RETURN(const Path folder, CurrentFolder());
    const std::optional<Path> root = FindProjectRoot(folder);
    if (!root)
      return NotFound("this folder is not in a snodo project; name a file, or run `snodo init`");
    path = Project{*root}.protocol_path().lexically_proximate(folder);
  }
  ABSL_ASSIGN_OR_RETURN(const std::string source, ReadFile(path, limits::kYamlBytes));
  const LoadedProtocol loaded = LoadProtocol(source);
  const std::vector<Finding> findings = loaded.findings.Sorted();
  const size_t errors = std::ranges::count_if(findings, &Finding::is_error);
  const std::string summary = absl::StrCat(
      loaded.protocol ? absl::StrCat("The protocol `", loaded.protocol->id(), "` is valid")
                      : "The protocol has " + Count(errors, "error"),
      findings.size() > errors ? ", with " + Count(findings.size() - errors, "warning") : "", ".");
  Json fields = {{"path", path.native()},
                 {"valid", errors == 0},
                 {"protocol_id", loaded.protocol ? Json(loaded.protocol->id()) : Json()},
                 {"protocol_hash", loaded.protocol ? Json(ProtocolHash(*loaded.protocol)) : Json()},
                 {"findings", JsonArray(findings, FindingJson)}};
  if (errors > 0) fields["error"] = summary;
  return args.Show(
      fields,
      absl::StrCat(loaded.findings.Format(path.native()), findings.empty() ? "" : "\n", summary),
      errors > 0 ? 1 : 0);
}

Outcome Schema(const Args& args) {
  const Json schema = ProtocolSchema();
  return args.Show({{"json_schema", schema}}, DumpJson(schema, 2));
}

}  // namespace

Command ProtocolCommand() {
  Command protocol{.name = "protocol",
                   .help = "Work with the project's rules",
                   .subcommands = ProtocolVersionCommands()};
  protocol.subcommands.insert(protocol.subcommands.begin(),
                              Command{"validate",
                                      "Check a protocol, and report every finding",
                                      {{"PATH", kArgument, "By default the project's own"}},
                                      ValidateProtocolFile});
  protocol.subcommands.insert(
      protocol.subcommands.end(),
      {Command{"schema", "Print the language as a JSON Schema, for editors", {}, Schema},
       ProtocolSignalsCommand(), ProtocolReplayCommand(), ProtocolSimulateCommand()});
  return protocol;
}

}  // namespace snodo
