#include "cli/commands/audit.h"

#include "cli/commands/commands.h"
#include "cli/local/stack.h"
#include "cli/record/log_mirror.h"
#include "cli/record/settle.h"
#include "cli/record/witness.h"
#include "cli/shell/terminal.h"
#include "common/audit/log_file.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/client/tokens.h"

namespace snodo {
namespace {

// Checks a chain a line at a time, against itself and against checkpoints. The checking is done
// here, so that it does not rest on the controller's word.
class Audit {
 public:
  // Before the first line.
  void Expect(SeenCheckpoint checkpoint) { checkpoints_.push_back(std::move(checkpoint)); }

  absl::Status AddLine(std::string_view line) {
    chain.AddLine(line);
    if (chain.first_break()) return absl::CancelledError();
    if (checkpoints_.empty() || chain.head().event_count == tree_.size()) return absl::OkStatus();
    tree_.Add(EventLeaf(chain.head().hash));
    for (const SeenCheckpoint& checkpoint : checkpoints_) {
      if (!departure_ && checkpoint.tree.size == tree_.size() && checkpoint.tree != tree_.Head())
        departure_ = Departure(checkpoint, tree_.size());
    }
    return absl::OkStatus();
  }

  std::optional<ChainBreak> FirstBreak() const {
    if (chain.first_break()) return chain.first_break();
    for (const SeenCheckpoint& checkpoint : checkpoints_) {
      if (!departure_ && checkpoint.tree.size > tree_.size())
        return Departure(checkpoint, tree_.size());
    }
    return departure_ ? departure_ : alarm;
  }

  const std::vector<SeenCheckpoint>& checkpoints() const { return checkpoints_; }

  ChainVerifier chain;
  std::optional<ChainBreak> alarm;

 private:
  std::vector<SeenCheckpoint> checkpoints_;
  TreeHasher tree_;
  std::optional<ChainBreak> departure_;
};

absl::StatusOr<SeenCheckpoint> ReadCheckpointFile(const Path& path, const Path& key_file) {
  ABSL_ASSIGN_OR_RETURN(const VerifierKeys keys, ReadKeyFile(key_file));
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, limits::kMiB));
  // Mail and editors add white space, which no line of ours begins or ends with.
  std::string note;
  for (const std::string_view line : absl::StrSplit(CleanText(text), '\n'))
    absl::StrAppend(&note, absl::StripAsciiWhitespace(line), "\n");
  const absl::StatusOr<TreeHead> tree = OpenCheckpoint(note, keys);
  ABSL_RETURN_IF_ERROR(Annotate(tree.status(), path.native()));
  return SeenCheckpoint{.tree = *tree, .name = "the checkpoint in " + path.native()};
}

absl::Status AuditServer(const Args& args, Audit& audit) {
  ABSL_ASSIGN_OR_RETURN(const RemoteChain chain, OpenChain(args));
  ABSL_ASSIGN_OR_RETURN(const Testimony seen, Witness(chain));
  if (seen.earlier) audit.Expect(*seen.earlier);
  if (!seen.alarm) audit.Expect(seen.now);
  audit.alarm = seen.alarm;
  Progress progress("events");
  const absl::StatusOr<ChainHead> head = chain.Read(
      {}, [&](std::string_view line) { return audit.AddLine(line); },
      [&](const ChainHead& end) {
        progress.Show(audit.chain.head().event_count, end.event_count);
        return absl::OkStatus();
      });
  if (head.ok()) audit.chain.ExpectEnd(*head);
  // The whole chain is gone, which the alarm says.
  return absl::IsNotFound(head.status()) && seen.alarm ? absl::OkStatus() : head.status();
}

Outcome VerifyLog(const Args& args) {
  if (args.Has("--checkpoint") != args.Has("--key"))
    return UsageError("--checkpoint and --key go together");
  Audit audit;
  if (args.Has("--checkpoint")) {
    ABSL_ASSIGN_OR_RETURN(SeenCheckpoint given,
                          ReadCheckpointFile(args.Text("--checkpoint"), args.Text("--key")));
    audit.Expect(std::move(given));
  }
  const absl::Status read =
      args.Has("--file") ? ReadLogFile(args.Text("--file"),
                                       [&](std::string_view line) { return audit.AddLine(line); })
                         : AuditServer(args, audit);
  if (!audit.chain.first_break()) ABSL_RETURN_IF_ERROR(read);

  const std::optional<ChainBreak> broken = audit.FirstBreak();
  const ChainHead& head = audit.chain.head();
  Json fields = {
      {"valid", !broken},
      {"log_path", TextOrNull(args.Text("--file"))},
      {"event_count", head.event_count},
      {"head_hash", head.hash},
      {"checkpoint_sizes",
       JsonArray(audit.checkpoints(), [](const SeenCheckpoint& seen) { return seen.tree.size; })},
      {"reason", broken ? Json(broken->reason) : Json()},
      {"sequence", broken ? Json(broken->sequence) : Json()},
      {"detail", broken ? Json(broken->detail) : Json()}};
  if (broken) {
    const std::string text = absl::StrCat("The audit chain is broken at event ", broken->sequence,
                                          " (", broken->reason, "): ", broken->detail);
    fields["error"] = text;
    return args.Show(fields, text, 1);
  }
  std::string text = absl::StrCat("The audit chain is intact: ", Count(head.event_count, "event"),
                                  ", ending in ", head.hash);
  for (const SeenCheckpoint& seen : audit.checkpoints())
    absl::StrAppend(&text, "\nIt holds the ", Count(seen.tree.size, "event"), " of ", seen.name);
  return args.Show(fields, text);
}

Outcome Export(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const RemoteChain chain, OpenChain(args, /*settle=*/true));
  EventPrinter printer(args, "snodo.audit.export.v1");
  Progress progress("events");
  int64_t count = 0;
  const auto print = [&](std::string_view line) {
    ++count;
    return printer.Add(line);
  };
  return printer.Finish(chain
                            .Read({}, print,
                                  [&](const ChainHead& end) {
                                    progress.Show(count, end.event_count);
                                    return absl::OkStatus();
                                  })
                            .status());
}

}  // namespace

std::vector<Option> WithChainOptions(std::vector<Option> own) {
  own.push_back({"--server", kFlag, "The log of a team server's own administration"});
  own.push_back({"--copy", kText, "A team server's copy of a laptop's log, as PERSON/MACHINE"});
  return own;
}

absl::StatusOr<RemoteChain> OpenChain(const Args& args, bool settle) {
  std::optional<Project> project;
  if (!args.Has("--server")) {
    ABSL_ASSIGN_OR_RETURN(project, Project::Find());
  }
  ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
  if (project && !client.team()) ABSL_RETURN_IF_ERROR(ImportLogFile(*project, client));
  RemoteChain chain{client, project ? project->id : std::string(kServerProject),
                    args.Text("--copy")};
  if (settle) SettleAtExit(chain, project);
  return chain;
}

EventPrinter::EventPrinter(const Args& args, std::string_view schema)
    : json_(args.json()),
      buffer_(json_ ? absl::StrCat("{\"schema\": \"", schema, "\", \"events\": [\n") : "") {}

absl::Status EventPrinter::Add(std::string_view line) {
  absl::StrAppend(&buffer_, json_ && !std::exchange(first_, false) ? "," : "", line, "\n");
  if (buffer_.size() > 64 * limits::kKiB) Flush();
  return absl::OkStatus();
}

void EventPrinter::Flush() {
  if (!buffer_.empty()) Print(std::exchange(buffer_, ""));
}

int EventPrinter::Finish(const absl::Status& status) {
  if (json_) {
    absl::StrAppend(&buffer_, "], \"ok\": ",
                    status.ok() ? "true" : "false, \"error\": " + DumpJson(status.message()), "}");
  }
  Flush();
  if (status.ok()) return 0;
  PrintError(absl::StrCat("Error: ", status.message()));
  return kUnreadableCode;
}

Command AuditCommand() {
  Command audit = {
      .name = "audit",
      .help = "Read, check or copy the project's audit log",
      .subcommands = {
          AuditLogCommand(),
          {.name = "verify",
           .help = "Check the chain. Exits 0 if intact, 1 if broken, 4 if unreadable",
           .options = WithChainOptions(
               {{"--file", kText, "Check this log file instead, with no controller"},
                {"--checkpoint", kText, "Also check it against the checkpoint in this file"},
                {"--key", kText, "The file of public keys for that checkpoint"}}),
           .run = VerifyLog,
           .schema = "audit_verify",
           .failure_code = kUnreadableCode},
          {.name = "export",
           .help = "Write the log to standard output, an event to a line",
           .options = WithChainOptions(),
           .run = Export,
           .failure_code = kUnreadableCode}}};
  std::ranges::move(AuditProofCommands(), std::back_inserter(audit.subcommands));
  return audit;
}

}  // namespace snodo
