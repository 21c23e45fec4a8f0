#include "cli/code/record/log.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/code/settings/settings.h"
#include "common/base/digest.h"
#include "common/base/text.h"

namespace snodo::code {
namespace {

constexpr std::string_view kExtension = ".jsonl";

std::string NewUuid7() {
  const int64_t milliseconds = absl::ToUnixMillis(absl::Now());
  const std::string random = RandomHex(20);
  return absl::StrFormat("%08x-%04x-7%s-%c%s-%s", milliseconds >> 16, milliseconds & 0xFFFF,
                         random.substr(0, 3), "89ab"[random[3] % 4], random.substr(4, 3),
                         random.substr(8));
}

std::vector<std::string> Names(const Path& folder) {
  return ListFolder(folder).value_or(std::vector<std::string>());
}

}  // namespace

std::string Timestamp(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", time, absl::UTCTimeZone());
}

ConversationLog ConversationLog::Begin(const Path& store) {
  return ConversationLog(store / absl::StrCat(NewUuid7(), kExtension));
}

absl::Status ConversationLog::Lock() {
  absl::StatusOr<Fd> file = LockFile(path_, /*wait=*/false);
  if (absl::IsUnavailable(file.status()))
    return FailedPrecondition("the conversation ", id(),
                              " is open in another `snodo code`; end that first");
  ABSL_ASSIGN_OR_RETURN(file_, std::move(file));
  return absl::OkStatus();
}

absl::StatusOr<ConversationLog> ConversationLog::Resume(const Path& path,
                                                        const EventVisitor& visit) {
  ConversationLog log(path);
  ABSL_RETURN_IF_ERROR(log.Lock());
  ABSL_ASSIGN_OR_RETURN(log.size_, ReadEvents(path, [&](const Json& event) {
                          log.last_id_ = TextMember(event, "id");
                          visit(event);
                        }));
  return log;
}

absl::StatusOr<Json> ConversationLog::Append(std::string_view kind, const Json& fields) {
  if (!file_.is_open()) {
    ABSL_RETURN_IF_ERROR(MakeSnoFolder(path_.parent_path()));
    ABSL_RETURN_IF_ERROR(Lock());
  }
  Json event = {{"kind", kind},
                {"id", NewUuid7()},
                {"parent", TextOrNull(last_id_)},
                {"time", Timestamp(absl::Now())}};
  event.update(fields);
  const std::string line = DumpJson(event) + "\n";
  // A crash or a full disk may have left part of a line.
  const auto end = static_cast<off_t>(size_);
  if (lseek(file_.get(), 0, SEEK_END) != end &&
      (ftruncate(file_.get(), end) != 0 || lseek(file_.get(), end, SEEK_SET) < 0))
    return FileError("write", path_);
  ABSL_RETURN_IF_ERROR(Annotate(WriteAll(file_.get(), line), path_.native()));
  size_ += line.size();
  last_id_ = TextMember(event, "id");
  return event;
}

absl::StatusOr<size_t> ReadEvents(const Path& path, const EventVisitor& visit) {
  ABSL_ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_RDONLY));
  std::string line;
  size_t whole = 0;
  size_t number = 0;
  absl::Status damage;
  ABSL_RETURN_IF_ERROR(ReadAll(file.get(), [&](std::string_view bytes) -> absl::Status {
    for (size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
      // Only the last line can be torn.
      ABSL_RETURN_IF_ERROR(damage);
      line.append(bytes.substr(0, end + 1));
      bytes.remove_prefix(end + 1);
      ++number;
      const Json event = ParseJson(line).value_or(Json());
      if (event.contains("kind")) visit(event);
      if (event.contains("kind") || absl::StripAsciiWhitespace(line).empty()) {
        whole += line.size();
      } else {
        damage = absl::DataLossError(
            absl::StrCat(path.native(), ":", number, " is not an event; mend or delete that line"));
      }
      line.clear();
    }
    line.append(bytes);
    return absl::OkStatus();
  }));
  return whole;
}

std::vector<StoredConversation> ListConversations(const Path& store) {
  std::vector<StoredConversation> found;
  const Path projects = SnoHome() / "projects";
  const auto add = [&](const Path& folder) {
    for (const std::string& name : Names(folder)) {
      const Path path = folder / name;
      if (struct stat file{}; name.ends_with(kExtension) && stat(path.c_str(), &file) == 0)
        found.push_back({path, absl::TimeFromTimespec(file.st_mtim)});
    }
  };
  if (store.empty()) {
    for (const std::string& project : Names(projects)) add(projects / project);
  } else {
    add(projects / store.filename());
  }
  std::ranges::sort(found, [](const StoredConversation& a, const StoredConversation& b) {
    return std::tie(a.updated, a.path) > std::tie(b.updated, b.path);
  });
  return found;
}

absl::StatusOr<Path> FindConversation(const Path& store, std::string_view id) {
  const std::string wanted = absl::AsciiStrToLower(id);
  std::vector<Path> matches;
  for (const StoredConversation& stored : ListConversations(store)) {
    const std::string name = stored.path.stem();
    if (name.starts_with(wanted) || name.ends_with(wanted)) matches.push_back(stored.path);
  }
  if (matches.size() == 1) return matches[0];
  return NotFound(matches.empty() ? "no conversation" : "more than one conversation",
                  store.empty() ? "" : " of this project", " matches `", FirstLine(id, 60),
                  "`; `snodo code sessions list` shows their ids");
}

}  // namespace snodo::code
