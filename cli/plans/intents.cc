#include "cli/plans/intents.h"

#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

constexpr int kMaxCharacters = 10'000;
constexpr size_t kMaxIssueBytes = 500;

Path Folder(const Path& project_root) { return project_root / ".snodo/intents"; }

bool IsIntentId(std::string_view id) {
  static const RE2 kId("int_[0-9a-f]{6}");
  return RE2::FullMatch(id, kId);
}

}  // namespace

absl::StatusOr<Intent> Intent::Record(const Path& project_root, Intent draft) {
  draft.text = CleanText(draft.text);
  if (draft.text.empty()) return InvalidArgument("say what is wanted, and why");
  if (!IsUtf8(draft.text)) return InvalidArgument("the intent is not UTF-8; save it as UTF-8");
  if (std::ranges::count_if(draft.text, [](char byte) { return (byte & 0xC0) != 0x80; }) >
      kMaxCharacters)
    return OverLimit("an intent has at most ", kMaxCharacters,
                     " characters; put the detail in a plan's specs");
  if (draft.issue.size() > kMaxIssueBytes)
    return OverLimit("an issue is named in at most ", kMaxIssueBytes, " bytes");
  if (!draft.supersedes.empty())
    ABSL_RETURN_IF_ERROR(Load(project_root, draft.supersedes).status());

  draft.created_at = absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone());
  ABSL_RETURN_IF_ERROR(MakeFolders(Folder(project_root)));
  ABSL_ASSIGN_OR_RETURN(const Fd lock, LockFile(Folder(project_root), /*wait=*/true));
  Path file;
  do {
    draft.id = "int_" + RandomHex(6);
    file = Folder(project_root) / (draft.id + ".json");
  } while (Exists(file));
  ABSL_RETURN_IF_ERROR(ReplaceFile(file, DumpJson(draft.ToJson(), 2) + "\n"));
  return draft;
}

absl::StatusOr<Intent> Intent::Load(const Path& project_root, const std::string& id) {
  const Path file = Folder(project_root) / (id + ".json");
  if (!IsIntentId(id) || !Exists(file))
    return NotFound("there is no intent `", FirstLine(id, 60), "`; `snodo intent list` shows them");
  ABSL_ASSIGN_OR_RETURN(const std::string source, ReadFile(file, limits::kMiB));
  const Json json = ParseJson(source).value_or(Json());
  if (TextMember(json, "text").empty())
    return FailedPrecondition(file.native(), " is not an intent record; restore it, or delete it");
  return Intent{id, TextMember(json, "text"), TextMember(json, "created_at"),
                TextMember(json, "issue"), TextMember(json, "supersedes")};
}

absl::StatusOr<std::vector<Intent>> Intent::List(const Path& project_root) {
  std::vector<Intent> intents;
  if (!Exists(Folder(project_root))) return intents;
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(Folder(project_root)));
  for (const Path name : names) {
    if (name.extension() != ".json" || !IsIntentId(name.stem().native())) continue;
    ABSL_ASSIGN_OR_RETURN(intents.emplace_back(), Load(project_root, name.stem()));
  }
  std::ranges::stable_sort(intents, std::greater(), &Intent::created_at);
  return intents;
}

Json Intent::ToJson() const {
  return {{"id", id},
          {"text", text},
          {"created_at", created_at},
          {"issue", TextOrNull(issue)},
          {"supersedes", TextOrNull(supersedes)}};
}

}  // namespace snodo
