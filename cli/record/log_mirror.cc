#include "cli/record/log_mirror.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/checkout/repository.h"
#include "cli/record/witness.h"
#include "cli/shell/terminal.h"
#include "common/audit/log_file.h"
#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

constexpr std::string_view kLogName = ".snodo/audit.log";

// How the file ends.
struct Ending {
  // After its last whole event.
  ChainHead head;
  // That event's line has no newline.
  bool open = false;
  // The start of a further line, whose writer was killed.
  std::string torn;
};

std::optional<ChainHead> HeadAfter(std::string_view line) {
  const Json event = ParseJson(TrimLogLine(line)).value_or(Json());
  const int64_t sequence = IntMember(event, "sequence", -1);
  if (sequence < 0 || sequence == INT64_MAX) return std::nullopt;
  return ChainHead{sequence + 1, TextMember(event, "event_hash")};
}

absl::StatusOr<Ending> ReadEnding(const Fd& file) {
  const off_t size = lseek(file.get(), 0, SEEK_END);
  for (off_t span = 8 * limits::kKiB; span <= static_cast<off_t>(4 * limits::kAuditLineBytes);
       span *= 8) {
    std::string text(std::clamp<off_t>(size, 0, span), '\0');
    if (pread(file.get(), text.data(), text.size(), size - std::ssize(text)) != std::ssize(text))
      break;
    const size_t unended = text.rfind('\n') + 1;
    Ending ending{.torn = text.substr(unended)};
    const std::string_view before =
        absl::StripTrailingAsciiWhitespace(std::string_view(text).substr(0, unended));
    const size_t last = before.rfind('\n') + 1;
    if (last == 0 && span < size) continue;
    if (const auto head = HeadAfter(ending.torn)) return Ending{*head, /*open=*/true};
    if (TrimLogLine(ending.torn).empty()) ending.torn.clear();
    if (TrimLogLine(before).empty()) return ending;
    const std::optional<ChainHead> head = HeadAfter(before.substr(last));
    if (!head) break;
    ending.head = *head;
    return ending;
  }
  return FailedPrecondition("it does not end with an event");
}

absl::StatusOr<Ending> ReadEnding(const Path& path) {
  const absl::StatusOr<Fd> file = OpenFile(path, O_RDONLY | O_NONBLOCK);
  if (absl::IsNotFound(file.status())) return Ending();
  ABSL_RETURN_IF_ERROR(file.status());
  return ReadEnding(*file);
}

// Left once the user has been told that the file, as it is now, does not fit the chain.
Path MarkOf(const Project& project) {
  std::error_code absent;
  const Path path = project.root / kLogName;
  return WitnessFolder() /
         ("told-" + HashFields({project.id, path.native(), absl::StrCat(file_size(path, absent))})
                        .substr(0, 32));
}

void TellOnce(const Project& project, std::string_view problem) {
  PrintError(absl::StrCat("Warning: ", kLogName, " is left as it is, and is not kept current: ",
                          problem, ". Move it away to have the project's chain written there"),
             v1::SEVERITY_WARN);
  WriteFile(MarkOf(project), "").IgnoreError();
}

// The log holds specs and findings, which should not be committed by accident.
absl::Status KeepOutOfGit(const Project& project) {
  const UserRepository repository(project.root);
  ABSL_ASSIGN_OR_RETURN(
      const ProcessOutput check,
      repository.Try({"check-ignore", "--quiet", "--no-index", std::string(kLogName)}));
  if (check.exit_code != 1) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::string exclude,
                        repository.Run({"rev-parse", "--git-path", "info/exclude"}));
  ABSL_RETURN_IF_ERROR(MakeFolders((project.root / exclude).parent_path()));
  ABSL_ASSIGN_OR_RETURN(const Fd file,
                        OpenFile(project.root / exclude, O_WRONLY | O_CREAT | O_APPEND));
  return WriteAll(file.get(), absl::StrCat("\n**/", kLogName, "\n"));
}

absl::Status Append(const Path& path, const v1::LogPart& part) {
  // A repository may have put a link there.
  ABSL_ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW));
  if (TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX)) != 0) return FileError("lock", path);
  // Another command may have added some of them.
  ABSL_ASSIGN_OR_RETURN(const Ending ending, ReadEnding(file));
  ChainVerifier chain(ending.head);
  std::string text;
  for (int64_t i = std::max<int64_t>(0, ending.head.event_count - part.first_sequence());
       i < part.lines_size(); ++i) {
    const std::string& line = part.lines(static_cast<int>(i));
    chain.AddLine(line);
    text.append(line) += '\n';
  }
  if (text.empty()) return absl::OkStatus();
  if (chain.first_break() || !text.starts_with(ending.torn))
    return FailedPrecondition("it holds another chain than the controller's");
  return WriteAll(file.get(), absl::StrCat(ending.open ? "\n" : "",
                                           std::string_view(text).substr(ending.torn.size())));
}

absl::Status Update(const Project& project, const Client& client, int64_t size) {
  const Path path = project.root / kLogName;
  ABSL_ASSIGN_OR_RETURN(const Ending ending, ReadEnding(path));
  if (ending.head.event_count >= size) return absl::OkStatus();
  if (!Exists(path)) ABSL_RETURN_IF_ERROR(KeepOutOfGit(project));
  v1::ReadAuditLogRequest request;
  request.set_start(ending.head.event_count);
  request.set_end(size);
  PartSender appender(request.start(), [&](const v1::LogPart& part) { return Append(path, part); });
  const RemoteChain chain{client, project.id};
  ABSL_RETURN_IF_ERROR(
      chain.Read(request, [&](std::string_view line) { return appender.Add(line); }).status());
  return appender.Flush();
}

// Sends the events from `start` on, once all of the file has verified.
absl::Status Import(const Project& project, const Client& client, int64_t start) {
  const Path path = project.root / kLogName;
  ChainVerifier chain;
  ABSL_RETURN_IF_ERROR(chain.AddFile(path));
  if (const auto& broken = chain.first_break())
    return FailedPrecondition("it is broken at event ", broken->sequence, " (", broken->reason,
                              "): ", broken->detail);
  v1::ImportAuditLogRequest request;
  request.set_project_id(project.id);
  Progress progress("events imported");
  PartSender sender(start, [&](const v1::LogPart& part) {
    progress.Show(part.first_sequence(), chain.head().event_count);
    *request.mutable_part() = part;
    return client.Call(&EvidenceStub::ImportAuditLog, request).status();
  });
  int64_t sequence = 0;
  ABSL_RETURN_IF_ERROR(ReadLogFile(path, [&](std::string_view line) {
    return sequence++ < start ? absl::OkStatus() : sender.Add(line);
  }));
  ABSL_RETURN_IF_ERROR(sender.Flush());
  PrintError(absl::StrCat("Imported ", Count(sequence - start, "event"), " from ", kLogName));
  return absl::OkStatus();
}

}  // namespace

absl::Status ImportLogFile(const Project& project, const Client& client) {
  const absl::StatusOr<Ending> ending = ReadEnding(project.root / kLogName);
  if (ending.ok() && ending->head.event_count == 0 && ending->torn.empty()) return absl::OkStatus();
  v1::ImportAuditLogRequest request;
  request.set_project_id(project.id);
  ABSL_ASSIGN_OR_RETURN(const v1::ImportAuditLogResponse held,
                        client.Call(&EvidenceStub::ImportAuditLog, request));
  if (held.event_count() == 0) {
    absl::Status imported = Import(project, client, 0);
    if (imported.ok() || absl::IsUnavailable(imported)) return imported;
    return FailedPrecondition(kLogName, " cannot be continued: ", imported.message(),
                              ". Restore it, or move it away to begin a new chain");
  }
  if (!ending.ok() || ending->head.event_count <= held.event_count() || Exists(MarkOf(project)))
    return absl::OkStatus();
  // Mending a chain that has lost its end would silence the alarm.
  const std::optional<SeenCheckpoint> seen = RecallCheckpoint(project.id).value_or(std::nullopt);
  if (seen && seen->tree.size > held.event_count()) return absl::OkStatus();
  absl::Status imported = Import(project, client, held.event_count());
  if (!absl::IsFailedPrecondition(imported)) return imported;
  // A team's chain is not the file's to follow.
  if (!client.team()) TellOnce(project, imported.message());
  return absl::OkStatus();
}

void UpdateLogFile(const Project& project, const Client& client, int64_t size) {
  if (Exists(MarkOf(project))) return;
  const absl::Status status = Update(project, client, size);
  if (absl::IsFailedPrecondition(status) || absl::IsPermissionDenied(status)) {
    TellOnce(project, status.message());
  } else if (!status.ok() && !absl::IsUnavailable(status)) {
    PrintError(absl::StrCat("Warning: ", kLogName, " is behind: ", status.message()),
               v1::SEVERITY_WARN);
  }
}

}  // namespace snodo
