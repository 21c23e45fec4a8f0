#include "cli/checkout/project.h"
#include "cli/commands/audit.h"
#include "cli/commands/commands.h"
#include "cli/record/provenance.h"
#include "cli/record/witness.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"

namespace snodo {
namespace {

// On one line, so that no value can pass for another row.
std::string Field(const Json& object, std::string_view key) {
  return FirstLine(TextMember(object, key), 300);
}

std::string DescribeVerdict(const Json& verdict) {
  const auto part = [&](std::string_view before, std::string_view key, std::string_view after) {
    return Field(verdict, key).empty() ? "" : absl::StrCat(before, Field(verdict, key), after);
  };
  return absl::StrCat(part("", "stage", ": "), Field(verdict, "validator_id"), " ",
                      Member(verdict, "skipped") == true ? "skipped" : Field(verdict, "severity"),
                      part(", capped from ", "capped_from", ""),
                      Member(verdict, "authorized") == true ? ", authorised" : "",
                      part(", by `", "command", "`"));
}

std::string Story(const Json& predicate) {
  std::string text;
  const auto row = [&](std::string_view label, const std::string& value) {
    absl::StrAppendFormat(&text, "  %-10s %s\n", label, value);
  };
  const auto rows = [&](std::string_view label, std::string_view key, const auto& describe) {
    for (const Json& item : Member(predicate, key)) row(std::exchange(label, ""), describe(item));
  };
  row("Task", absl::StrCat(Field(predicate, "task_id"), ": ", Field(predicate, "title")));
  row("Submitted",
      "by " + Field(predicate, "submitter") + ", in " + Field(predicate, "project_id"));
  for (const auto& [label, key] :
       {std::pair("Protocol", "protocol"), {"Landed in", "landing_protocol"}}) {
    if (const Json& protocol = Member(predicate, key); !protocol.is_null())
      row(label,
          absl::StrCat(Field(protocol, "hash").substr(0, 12), ", mode ", Field(protocol, "mode")));
  }
  if (!Field(predicate, "coder").empty()) {
    row("Coder", absl::StrCat(Field(predicate, "coder"), ", in ",
                              Count(IntMember(predicate, "attempts"), "attempt")));
  } else if (Member(predicate, "parts").empty()) {
    row("Coder", "none: the change was written elsewhere");
  }
  rows("Models", "models",
       [](const Json& use) { return Field(use, "role") + ": " + Field(use, "model"); });
  rows("Verdicts", "verdicts", DescribeVerdict);
  rows("Decisions", "approvals", [](const Json& decision) {
    const std::string subject = Field(decision, "validator_id") + Field(decision, "model");
    return absl::StrCat(Field(decision, "by"), " signed `", Field(decision, "decision"), "` for ",
                        subject.empty() ? "the commit" : subject);
  });
  rows("Carries", "parts",
       [](const Json& part) { return Field(part, "task_id") + " " + Field(part, "title"); });
  row("Cleared", absl::StrCat(Field(predicate, "time"), ", for ", Field(predicate, "branch"),
                              " by ", Field(predicate, "delivery")));
  row("Record", absl::StrCat("event ", IntMember(Member(predicate, "audit"), "sequence"),
                             "; `snodo audit log --task ", Field(predicate, "task_id"),
                             "` has the findings"));
  return text;
}

// Those in --key, or else those that this machine has seen the project's server use.
absl::StatusOr<VerifierKeys> ChooseKeys(const Args& args) {
  if (args.Has("--key")) return ReadKeyFile(args.Text("--key"));
  const absl::StatusOr<Project> project = Project::Find();
  if (!project.ok()) return VerifierKeys();
  return RecallCheckpoint(project->id).value_or(std::nullopt).value_or(SeenCheckpoint()).keys;
}

// The attestations of the tasks that a plan landed as one commit.
absl::StatusOr<std::vector<Attestation>> FindParts(const UserRepository& repository,
                                                   const std::optional<VerifierKeys>& keys,
                                                   const Attestation& whole) {
  std::set<std::string> ids;
  for (const Json& part : Member(whole.predicate(), "parts"))
    ids.insert(TextMember(part, "task_id"));
  if (ids.empty()) return std::vector<Attestation>();
  ABSL_ASSIGN_OR_RETURN(std::vector<Attestation> parts,
                        FindAttestations(repository, keys, [&](const Json& predicate) {
                          return ids.contains(TextMember(predicate, "task_id"));
                        }));
  std::ranges::sort(parts, {}, [](const Attestation& part) {
    return IntMember(Member(part.predicate(), "audit"), "sequence");
  });
  const auto repeats = std::ranges::unique(parts, {}, &Attestation::predicate);
  parts.erase(repeats.begin(), repeats.end());
  return parts;
}

Outcome Why(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(std::optional<VerifierKeys> keys, ChooseKeys(args));
  ABSL_ASSIGN_OR_RETURN(const UserRepository repository, RepositoryHere());
  ABSL_ASSIGN_OR_RETURN(std::vector<Provenance> one,
                        ListCommits(repository, args.Text("COMMIT", "HEAD"), /*alone=*/true));
  ABSL_RETURN_IF_ERROR(TraceCommits(repository, keys, one));
  Provenance& commit = one[0];
  // Another machine may have signed it. Its story is told, but not vouched for.
  if (commit.match == Provenance::Match::kNone && absl::IsNotFound(commit.problem) &&
      !args.Has("--key")) {
    keys.reset();
    ABSL_RETURN_IF_ERROR(TraceCommits(repository, keys, one));
  }
  std::vector<Attestation> told = commit.attestations;
  if (!told.empty()) {
    ABSL_ASSIGN_OR_RETURN(std::vector<Attestation> parts, FindParts(repository, keys, told[0]));
    std::ranges::move(parts, std::back_inserter(told));
  }
  const bool unchecked = !keys && !told.empty();
  Json fields = commit.ToJson();
  if (unchecked) fields["status"] = "unverified";
  fields["attestations"] = JsonArray(told, std::mem_fn(&Attestation::predicate));
  const std::string remark =
      unchecked ? "this machine does not know the key that signed it; give --key FILE"
                : commit.Remark();
  std::string text =
      absl::StrCat(commit.commit.substr(0, 10), " ", commit.subject, "\n",
                   TextMember(fields, "status"), remark.empty() ? "" : ": ", remark, "\n");
  for (const Attestation& attestation : told)
    absl::StrAppend(&text, "\n", Story(attestation.predicate()));
  const bool failed = unchecked || commit.match == Provenance::Match::kNone;
  if (failed) fields["error"] = remark;
  return args.Show(fields, text, failed ? 1 : 0);
}

}  // namespace

Command WhyCommand() {
  return {.name = "why",
          .help = "Tell how a commit passed the gate, from its attestation",
          .options =
              {{"COMMIT", kArgument, "Default HEAD"},
               {"--key", kText,
                "The file of public keys to trust; by default those that this machine has seen"}},
          .run = Why,
          .failure_code = kUnreadableCode};
}

}  // namespace snodo
