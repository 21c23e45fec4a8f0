#include "cli/commands/commands.h"
#include "cli/flow/recon.h"
#include "cli/inspect/boundaries.h"
#include "cli/inspect/drift.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"

namespace snodo {
namespace {

std::string ListOrDash(const std::vector<std::string>& items) {
  return items.empty() ? "-" : ListPaths(items);
}

std::string TestsOf(const FolderFacts& facts) {
  return facts.tests ? std::string(facts.tests->command) : "-";
}

std::string Section(const char* heading, const std::vector<std::string>& lines) {
  return lines.empty() ? ""
                       : absl::StrCat("\n", heading, "\n  ", absl::StrJoin(lines, "\n  "), "\n");
}

std::string Describe(const Survey& survey) {
  std::vector<std::vector<std::string>> rows = {
      {"MODULE", "PATH", "LANGUAGES", "DECISIONS", "TESTS, IN ITS FOLDER"}};
  std::vector<std::string> doubts;
  for (const FoundModule& module : survey.modules) {
    const std::string path = PrintablePath(FolderName(module.folder));
    rows.push_back({module.id, path, ListOrDash(module.languages),
                    ListOrDash(module.decision_paths), TestsOf(module)});
    if (!module.doubt.empty()) doubts.push_back(path + ": " + module.doubt);
  }
  std::vector<std::string> judgements;
  judgements.reserve(survey.judgements.size());
  for (const Judgement& judgement : survey.judgements) {
    judgements.push_back(absl::StrCat(FolderName(judgement.folder),
                                      judgement.is_module ? " is a module: " : " is not a module: ",
                                      judgement.reason, " (", ListPaths(judgement.evidence), ")"));
  }
  std::vector<std::string> findings;
  findings.reserve(survey.findings.size());
  for (const SurveyFinding& finding : survey.findings) findings.push_back(finding.message);
  return absl::StrCat(
      "Languages: ", ListOrDash(survey.root.languages), "\nTests: ", TestsOf(survey.root),
      "\nDecisions: ", ListOrDash(survey.root.decision_paths), "\n\n",
      Table(rows, "No modules: the project is one part.\n"),
      Section(survey.agent_model.empty() ? "These may not be modules; --agent asks a model"
                                         : "These may not be modules",
              doubts),
      Section("Judged by a model", judgements), Section("Findings", findings));
}

std::string Describe(const Drift& drift) {
  std::string text =
      absl::StrCat("\nDrift from the protocol `", drift.protocol_id, "`: ", drift.Summary(), "\n");
  for (const Drift::Comparison& one : drift.divergences)
    absl::StrAppend(&text, "  ", one.check, ": ", one.claim, ", but ", one.observation, "\n");
  for (const auto& [check, reason] : drift.not_compared)
    absl::StrAppend(&text, "  ", check, " (not compared): ", reason, "\n");
  return text;
}

absl::Status Consult(Survey& survey) {
  v1::StartReconRequest request;
  request.set_query(BoundaryQuestion(survey));
  if (request.query().empty()) return absl::OkStatus();
  const absl::StatusOr<GovernedProject> open = GovernedProject::Open();
  if (!open.ok()) return Annotate(open.status(), "--agent works within a project");
  request.set_project_id(open->project.id);
  request.mutable_options()->set_agent_count(1);
  ABSL_ASSIGN_OR_RETURN(const v1::Recon started,
                        StartRecon(open->client, UserRepository(open->project.root), request));
  PrintError("Asking a model about the last commit; see `snodo logs " + started.id() + "`");
  ABSL_ASSIGN_OR_RETURN(const v1::Recon recon,
                        WatchRecon(open->client, started, /*snapshot=*/false));
  const v1::ReconAgent& agent = recon.agents(0);
  if (!agent.has_answer()) return FailedPrecondition("the model gave no answer: ", agent.error());
  std::set<std::string> real_files;
  for (const v1::Citation& citation : agent.answer().citations())
    real_files.insert(citation.path());
  survey.agent_model = agent.answer().model();
  TakeJudgements(agent.answer().text(), real_files, survey);
  return absl::OkStatus();
}

Outcome RunSurvey(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Path folder, CurrentFolder());
  ABSL_ASSIGN_OR_RETURN(const SurveySite site, SurveySite::Find(folder));
  std::optional<ProtocolFile> file;
  if (Exists(site.protocol_path())) {
    ABSL_ASSIGN_OR_RETURN(file, ProtocolFile::Load(site.protocol_path()));
  }
  ABSL_ASSIGN_OR_RETURN(Survey survey, Survey::Take(site));
  if (args.Has("--agent")) ABSL_RETURN_IF_ERROR(Consult(survey));
  Json fields = site.Identity();
  fields["analysis"] = survey.ToJson();
  std::string text = Describe(survey);
  if (file) {
    const Drift drift = Drift::Between(file->protocol, survey);
    fields["analysis"]["drift"] = drift.ToJson();
    text += Describe(drift);
  }
  return args.Show(fields, text);
}

}  // namespace

Command SurveyCommand() {
  return {.name = "survey",
          .help =
              "Find the repository's modules, languages, tests and decision records, and how "
              "its protocol has drifted from them",
          .options = {{"--agent", kFlag, "Have a model settle which doubtful folders are modules"}},
          .run = RunSurvey,
          .failure_code = 4};
}

}  // namespace snodo
