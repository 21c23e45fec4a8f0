#include "cli/inspect/intake.h"

#include "cli/commands/commands.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"

namespace snodo {
namespace {

std::string Criteria(size_t count) {
  return absl::StrCat(count, count == 1 ? " criterion" : " criteria");
}

absl::Status SaveProtocol(const Path& path, const ProtocolFile& file, const std::string& source) {
  ABSL_ASSIGN_OR_RETURN(const ProtocolFile now, ProtocolFile::Load(path));
  if (now.source != file.source)
    return absl::AbortedError(
        "the protocol was edited meanwhile, so nothing was written; run this again");
  std::error_code ignored;
  return ReplaceFile(path, source,
                     static_cast<mode_t>(std::filesystem::status(path, ignored).permissions()));
}

// Shows each proposal, and returns those that are accepted.
std::vector<std::string> ReviewProposals(const Intake& intake, const Args& args) {
  std::vector<std::string> accepted;
  std::string record;
  for (const Proposal& proposal : intake.proposals) {
    if (std::exchange(record, proposal.record_path) != proposal.record_path)
      Print(absl::StrCat("\n", proposal.record_title, " (", PrintablePath(record), ")"));
    Print("  - " + proposal.criterion);
    if (!args.Has("--reject-all") && (args.Has("--accept-all") || Confirm("    Add it?")))
      accepted.push_back(proposal.criterion);
  }
  return accepted;
}

Outcome RunIntake(const Args& args) {
  if (args.Has("--accept-all") && args.Has("--reject-all"))
    return UsageError("give --accept-all or --reject-all, not both");
  ABSL_ASSIGN_OR_RETURN(const Path folder, CurrentFolder());
  ABSL_ASSIGN_OR_RETURN(const SurveySite site, SurveySite::Find(folder));
  ABSL_ASSIGN_OR_RETURN(const ProtocolFile file, ProtocolFile::Load(site.protocol_path()));
  const std::string module = args.Text("--module");
  ABSL_ASSIGN_OR_RETURN(const Intake intake, Intake::Propose(site, file.protocol, module));
  const absl::StatusOr<int> recipient =
      ChooseRecipient(file.protocol, args.Text("--validator"), module);
  if (args.Has("--validator")) ABSL_RETURN_IF_ERROR(recipient.status());
  if (args.json()) return args.Show(intake.ToJson(site, file.protocol), "");

  for (const auto& [path, reason] : intake.skipped_records)
    Print(absl::StrCat("Skipped ", PrintablePath(path), ": ", reason));
  if (intake.skipped_existing > 0)
    Print("The protocol already has " + Criteria(intake.skipped_existing) + " from the records.");
  if (intake.proposals.empty())
    return args.Show({}, "Nothing to propose from " + ListPaths(intake.folders) + ".");
  if (args.Has("--reject-all")) {
    ReviewProposals(intake, args);
    return args.Show({}, "\nNothing was written.");
  }
  ABSL_RETURN_IF_ERROR(recipient.status());
  if (!args.Has("--accept-all") && (args.Has("--no-input") || !IsInteractive())) {
    return FailedPrecondition("there is nobody to ask about ", Criteria(intake.proposals.size()),
                              "; pass --accept-all, or --reject-all to only see them");
  }
  // A file that cannot take them is better found before the questions than after.
  ABSL_RETURN_IF_ERROR(AddCriteria(file, *recipient, {intake.proposals[0].criterion}).status());
  const std::string& validator = file.protocol.validators(*recipient).id();
  Print(absl::StrCat(Criteria(intake.proposals.size()), " proposed for `", validator, "`."));
  const std::vector<std::string> accepted = ReviewProposals(intake, args);
  if (accepted.empty()) return args.Show({}, "\nNothing was written.");
  ABSL_ASSIGN_OR_RETURN(const std::string source, AddCriteria(file, *recipient, accepted));
  ABSL_RETURN_IF_ERROR(SaveProtocol(site.protocol_path(), file, source));
  return args.Show(
      {}, absl::StrCat("\nAdded ", Criteria(accepted.size()), " to `", validator, "` in ",
                       site.protocol_path().native(), ". Read the change, and commit it."));
}

}  // namespace

Command IntakeCommand() {
  return {.name = "intake",
          .help = "Propose criteria from the project's decision records. Calls no model",
          .options = {{"--validator", kText, "Who takes them; by default the architecture judge"},
                      {"--module", kText, "Read this module's records, for its own judge"},
                      {"--accept-all", kFlag, "Add every one"},
                      {"--reject-all", kFlag, "Only show them"},
                      {"--no-input", kFlag, "Ask nothing"}},
          .run = RunIntake,
          .failure_code = 4};
}

}  // namespace snodo
