#include "cli/checkout/notes.h"
#include "cli/commands/audit.h"
#include "cli/commands/commands.h"
#include "cli/record/provenance.h"
#include "cli/shell/terminal.h"
#include "common/audit/log_file.h"
#include "common/base/text.h"

namespace snodo {
namespace {

ChainHead PositionOf(const Attestation& attestation) {
  const Json& audit = Member(attestation.predicate(), "audit");
  return {IntMember(audit, "sequence") + 1, TextMember(audit, "event_hash")};
}

// The commits whose attestations name an event that the log does not hold. That event's hash covers
// all before it.
absl::StatusOr<std::set<std::string>> FindUnlogged(const std::vector<Provenance>& commits,
                                                   const Path& log) {
  std::map<int64_t, std::string> logged;
  for (const Provenance& commit : commits) {
    if (!commit.attestations.empty()) logged[PositionOf(commit.attestations[0]).event_count];
  }
  ChainVerifier chain;
  ABSL_RETURN_IF_ERROR(ReadLogFile(log, [&](std::string_view line) {
    chain.AddLine(line);
    if (const auto found = logged.find(chain.head().event_count); found != logged.end())
      found->second = chain.head().hash;
    return absl::OkStatus();
  }));
  std::set<std::string> unlogged;
  for (const Provenance& commit : commits) {
    if (commit.attestations.empty()) continue;
    const ChainHead position = PositionOf(commit.attestations[0]);
    if (logged[position.event_count] != position.hash) unlogged.insert(commit.commit);
  }
  return unlogged;
}

// Git shows a commit at a shallow clone's edge without the parents that it has.
absl::Status CheckWhole(const UserRepository& repository, const std::vector<Provenance>& commits) {
  for (const Provenance& commit : commits) {
    if (!commit.parents.empty()) continue;
    ABSL_ASSIGN_OR_RETURN(const std::string text,
                          repository.Run({"cat-file", "commit", commit.commit}));
    if (text.starts_with("tree " + commit.tree + "\nparent "))
      return FailedPrecondition(
          "this clone is shallow, and lacks the range's commits before ",
          commit.commit.substr(0, 10),
          "; run `git fetch --unshallow`, or have CI clone the whole history");
  }
  return absl::OkStatus();
}

Outcome VerifyCommits(const Args& args) {
  if (!args.Has("--key"))
    return UsageError("name the public keys with --key FILE; `snodo audit key` prints them");
  ABSL_ASSIGN_OR_RETURN(const VerifierKeys keys, ReadKeyFile(args.Text("--key")));
  ABSL_ASSIGN_OR_RETURN(const UserRepository repository, RepositoryHere());
  ABSL_ASSIGN_OR_RETURN(std::vector<Provenance> commits,
                        ListCommits(repository, args.Text("RANGE")));
  ABSL_RETURN_IF_ERROR(CheckWhole(repository, commits));
  ABSL_RETURN_IF_ERROR(TraceCommits(repository, keys, commits));
  std::set<std::string> unlogged;
  if (args.Has("--log")) {
    ABSL_ASSIGN_OR_RETURN(unlogged, FindUnlogged(commits, args.Text("--log")));
  }

  std::map<std::string_view, int> counts;
  Json listed = Json::array();
  std::string text;
  for (const Provenance& commit : commits) {
    ++counts[commit.Status()];
    const bool missing = unlogged.contains(commit.commit);
    Json& json = listed.emplace_back(commit.ToJson());
    if (args.Has("--log") && !commit.attestations.empty()) json["in_log"] = !missing;
    const std::string remark = commit.Remark();
    absl::StrAppendFormat(&text, "%.10s  %-8s  %s%s%s\n", commit.commit, commit.Status(),
                          FirstLine(commit.subject, 72),
                          remark.empty() ? "" : "\n            " + remark,
                          missing ? "\n            the log does not hold its event" : "");
  }
  std::string summary =
      absl::StrCat(Count(commits.size(), "commit"), ": ", counts["governed"], " governed, ",
                   counts["ungated"], " ungated, ", counts["bypassed"], " bypassed");
  if (!unlogged.empty())
    absl::StrAppend(&summary, "; the log lacks the events of ", unlogged.size());
  if (counts["bypassed"] > 0 && ListNotes(repository).value_or(NoteIndex()).empty())
    absl::StrAppend(
        &summary,
        "\nThis repository has no attestations at all; `snodo notes fetch` gets a remote's");
  Json fields = {{"range", args.Text("RANGE")},
                 {"governed", counts["governed"]},
                 {"ungated", counts["ungated"]},
                 {"bypassed", counts["bypassed"]},
                 {"commits", std::move(listed)}};
  const bool failed = counts["bypassed"] > 0 || !unlogged.empty() ||
                      (args.Has("--strict") && counts["ungated"] > 0);
  if (failed) fields["error"] = summary;
  return args.Show(fields, text + summary, failed ? 1 : 0);
}

}  // namespace

Command VerifyCommand() {
  return {.name = "verify",
          .help = "Check commits' attestations, with no server. Exits 1 if any bypassed the gate",
          .options = {{"RANGE", kRequired, "Such as v1.0..main"},
                      {"--key", kText, "The file of public keys to trust (required)"},
                      {"--strict", kFlag, "Also exit 1 for a commit whose own tree was not tested"},
                      {"--log", kText,
                       "Also check that this exported audit log holds each one's event"}},
          .run = VerifyCommits,
          .failure_code = kUnreadableCode};
}

}  // namespace snodo
