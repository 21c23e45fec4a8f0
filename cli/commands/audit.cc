
#include "cli/commands/commands.h"
#include "cli/flow/open_project.h"
#include "cli/local/stack.h"
#include "cli/shell/terminal.h"
#include "common/audit/chain.h"
#include "common/base/text.h"
#include "common/client/tokens.h"

namespace snodo {
namespace {

constexpr int kUnreadableCode = 4;
constexpr int64_t kEventsBetweenProgress = 200'000;

// Visits the project's chain, and returns where the controller says that it ends.
absl::StatusOr<ChainHead> ReadChain(const Args& args,
                                    const std::function<void(const std::string& line)>& visit) {
  ABSL_ASSIGN_OR_RETURN(const Project project, args.Has("--server")
                                                   ? Project{.id = std::string(kServerProject)}
                                                   : Project::Find());
  ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
  v1::ListAuditEventsRequest request;
  request.set_project_id(project.id);
  request.set_page_size(INT32_MAX);
  ChainHead head;
  int64_t count = 0;
  ABSL_RETURN_IF_ERROR(client.ForEachPage(
      &ProjectStub::ListAuditEvents, request, [&](const v1::ListAuditEventsResponse& page) {
        head = {page.event_count(), page.head_hash()};
        for (const std::string& line : page.lines()) {
          visit(line);
          if (++count % kEventsBetweenProgress == 0)
            PrintError(absl::StrCat(count, " of ", head.event_count, " events"));
        }
        return true;
      }));
  return head;
}

Outcome Verify(const Args& args) {
  // The checking is done here, so that it does not rest on the controller's word.
  ChainVerifier verifier;
  if (args.Has("--file")) {
    ABSL_RETURN_IF_ERROR(verifier.AddFile(args.Text("--file")));
  } else {
    ABSL_ASSIGN_OR_RETURN(const ChainHead head, ReadChain(args, [&](const std::string& line) {
                            verifier.AddLine(line);
                          }));
    verifier.ExpectEnd(head);
  }
  const std::optional<ChainBreak>& broken = verifier.first_break();
  const ChainHead& head = verifier.head();
  Json fields = {{"valid", !broken},
                 {"log_path", TextOrNull(args.Text("--file"))},
                 {"event_count", head.event_count},
                 {"head_hash", head.hash},
                 {"reason", broken ? Json(broken->reason) : Json()},
                 {"sequence", broken ? Json(broken->sequence) : Json()},
                 {"detail", broken ? Json(broken->detail) : Json()}};
  if (!broken)
    return args.Show(fields,
                     absl::StrCat("The audit chain is intact: ", Count(head.event_count, "event"),
                                  ", ending in ", head.hash));
  const std::string text = absl::StrCat("The audit chain is broken at event ", broken->sequence,
                                        " (", broken->reason, "): ", broken->detail);
  fields["error"] = text;
  return args.Show(fields, text, 1);
}

Outcome Export(const Args& args) {
  constexpr size_t kBufferBytes = 65'536;
  // One object, written as it comes, since a chain can be larger than memory.
  std::string buffer = args.json() ? "{\"schema\": \"snodo.audit.export.v1\", \"events\": [\n" : "";
  bool first = true;
  const absl::Status status =
      ReadChain(args, [&](const std::string& line) {
        if (buffer.size() > kBufferBytes) Print(std::exchange(buffer, ""));
        absl::StrAppend(&buffer, args.json() && !std::exchange(first, false) ? "," : "", line,
                        "\n");
      }).status();
  if (args.json()) {
    absl::StrAppend(&buffer, "], \"ok\": ",
                    status.ok() ? "true" : "false, \"error\": " + DumpJson(status.message()), "}");
  }
  if (!buffer.empty()) Print(buffer);
  if (status.ok()) return 0;
  PrintError(absl::StrCat("Error: ", status.message()));
  return kUnreadableCode;
}

}  // namespace

Command AuditCommand() {
  const Option server{"--server", kFlag, "The log of a team server's own administration"};
  return {
      .name = "audit",
      .help = "Check or copy the project's audit log",
      .subcommands = {
          {.name = "verify",
           .help = "Check the chain. Exits 0 if intact, 1 if broken, 4 if unreadable",
           .options = {{"--file", kText, "Check this log file instead, with no controller"},
                       server},
           .run = Verify,
           .schema = "audit_verify",
           .failure_code = kUnreadableCode},
          {"export", "Write the log to standard output, an event to a line", {server}, Export}}};
}

}  // namespace snodo
