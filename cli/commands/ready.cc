#include "cli/commands/commands.h"
#include "cli/flow/open_project.h"
#include "cli/inspect/readiness.h"
#include "cli/local/stack.h"
#include "common/base/text.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

absl::Status RecordReadiness(const Readiness& readiness) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  v1::RecordReadinessRequest request;
  request.set_project_id(open.project.id);
  request.set_protocol_id(readiness.protocol_id);
  request.set_module_id(readiness.module);
  request.set_score(readiness.score());
  request.set_total_checks(readiness.total_checks);
  request.set_passed_checks(readiness.passed_checks);
  for (const ReadinessFinding& finding : readiness.findings) {
    if (!finding.workstation) request.add_finding_ids(ToUtf8(finding.id));
  }
  const auto record = [&] {
    return open.client.Call(&InsightStub::RecordReadiness, request).status();
  };
  if (absl::Status recorded = record(); !absl::IsNotFound(recorded)) return recorded;
  // A fresh clone has no chain until its protocol is adopted.
  ABSL_RETURN_IF_ERROR(GovernedProject::Open().status());
  return record();
}

std::string Describe(const Readiness& readiness) {
  std::string text =
      absl::StrCat("Readiness", readiness.module.empty() ? "" : " of the module ", readiness.module,
                   ": ", readiness.score(), "% (", readiness.passed_checks, " of ",
                   Count(readiness.total_checks, "check"), ")\n");
  for (const bool workstation : {false, true}) {
    const char* heading =
        workstation ? "\nOn this machine (not scored)\n" : "\nIn the repository\n";
    for (const ReadinessFinding& finding : readiness.Shown()) {
      if (finding.workstation != workstation) continue;
      absl::StrAppend(&text, std::exchange(heading, ""), "  ", Word(finding.severity), " ",
                      finding.id, "\n    ", finding.finding, "\n    ", finding.remediation, "\n");
    }
  }
  if (!readiness.warnings.empty())
    absl::StrAppend(&text, "\n", absl::StrJoin(readiness.warnings, "\n"));
  return text;
}

Outcome Ready(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Path folder, CurrentFolder());
  ABSL_ASSIGN_OR_RETURN(const SurveySite site, SurveySite::Find(folder));
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  ABSL_ASSIGN_OR_RETURN(const auto server, ChooseServer());
  const bool team = server && !server->url.starts_with("unix:");
  ABSL_ASSIGN_OR_RETURN(Readiness readiness,
                        Readiness::Check(site, {.protocol_path = args.Text("--protocol"),
                                                .mode = args.Text("--mode"),
                                                .module = args.Text("--module"),
                                                .config = team ? nullptr : &config}));
  if (team)
    readiness.warnings.emplace_back("Tasks run on a team server; `snodo doctor` checks it.");
  if (Exists(site.protocol_path()) && !args.Has("--no-audit")) {
    if (const absl::Status recorded = RecordReadiness(readiness); !recorded.ok())
      readiness.warnings.push_back(
          absl::StrCat("This check was not audited: ", recorded.message()));
  }
  return args.Show(readiness.ToJson(site), Describe(readiness));
}

}  // namespace

Command ReadyCommand() {
  return {.name = "ready",
          .help = "Check that the repository holds what its protocol counts on. Calls no model",
          .options = {{"--mode,-m", kText, "Show only this mode's findings; the score stays"},
                      {"--module", kText, "Check the rules that this module's tasks run under"},
                      {"--protocol", kText, "By default the project's own"},
                      {"--no-audit", kFlag, "Leave this check out of the audit log"}},
          .run = Ready,
          .schema = "ready.v2",
          .failure_code = 4};
}

}  // namespace snodo
