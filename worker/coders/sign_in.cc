#include "worker/coders/sign_in.h"

#include <absl/base/no_destructor.h>
#include <absl/strings/match.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <re2/re2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <map>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "worker/workspace/layers.h"

namespace snodo {
namespace {

constexpr size_t kFileBytes = 256 * limits::kKiB;
constexpr size_t kTokenBytes = 8 * limits::kKiB;
// A coder renews an expired token when it starts, and that takes it no longer than this.
constexpr absl::Duration kHeadStart = absl::Seconds(15);
// For this long afterwards, the token is taken to be good.
constexpr absl::Duration kFresh = absl::Minutes(1);

// By the user's file: when the coders that wait for the first may start.
struct Starts {
  static Starts& Get() {
    static absl::NoDestructor<Starts> starts;
    return *starts;
  }
  absl::Mutex mutex;
  std::map<std::string, absl::Time> ready;
};

// Returns whether the caller goes first.
absl::StatusOr<bool> AwaitTurn(const std::string& source, const Cancellation& cancellation) {
  do {
    Starts& starts = Starts::Get();
    const absl::MutexLock lock(starts.mutex);
    absl::Time& ready = starts.ready[source];
    const bool first = absl::Now() > ready + kFresh;
    if (first) ready = absl::Now() + kHeadStart;
    if (first || absl::Now() >= ready) return first;
  } while (cancellation.Sleep(absl::Milliseconds(50)));
  return absl::CancelledError();
}

bool IsRenewable(std::string_view key) {
  static const RE2 kKey("(?i)token|key|secret|password|refresh|access|expir");
  return RE2::PartialMatch(key, kKey);
}

// No address, path or command passes for one.
bool IsWord(const Json& value) {
  if (!value.is_string()) return false;
  const auto& text = value.get_ref<const std::string&>();
  return text.size() >= KnownSecrets::kMinBytes && text.size() <= kTokenBytes &&
         std::ranges::all_of(text, absl::ascii_isgraph) && !absl::StrContains(text, "://") &&
         !text.starts_with('/');
}

void LearnToken(const Json& value, KnownSecrets& secrets) {
  static const RE2 kTime(R"(^\d{4}-\d\d-\d\dT)");
  if (IsWord(value) && !RE2::PartialMatch(value.get<std::string>(), kTime))
    secrets.Add(value.get<std::string>());
}

void LearnTokens(const Json& value, KnownSecrets& secrets) {
  if (!value.is_structured()) return;
  for (const auto& [key, member] : value.items()) {
    if (IsRenewable(key)) LearnToken(member, secrets);
    LearnTokens(member, secrets);
  }
}

}  // namespace

std::string CodersPart(const std::string& sign_in, std::string_view model) {
  const Json all = ParseJson(sign_in).value_or(Json());
  if (!all.is_object()) return sign_in;
  const std::string_view provider = model.substr(0, model.find('/'));
  const bool by_provider = provider != model && all.contains(provider);
  Json part = Json::object();
  for (const auto& [name, value] : all.items()) {
    if (by_provider ? name == provider : !absl::StartsWithIgnoreCase(name, "mcp"))
      part[name] = value;
  }
  return part == all ? sign_in : DumpJson(part, 2);
}

void ApplyRenewals(const Json& before, const Json& after, Json& users, KnownSecrets& secrets) {
  if (!before.is_object()) return;
  for (const auto& [key, was] : before.items()) {
    const Json& now = Member(after, key);
    Json absent;
    Json& kept = users.contains(key) ? users[key] : absent;
    ApplyRenewals(was, now, kept, secrets);
    const bool alike = (IsWord(was) && IsWord(now)) || (was.is_number() && now.is_number());
    if (!IsRenewable(key) || !alike) continue;
    LearnToken(now, secrets);
    if (kept == was) kept = now;
  }
}

absl::StatusOr<SignIn> SignIn::Lend(const v1::SignInFile& file, const std::string& model,
                                    const Path& home, KnownSecrets& secrets,
                                    const Cancellation& cancellation) {
  ABSL_ASSIGN_OR_RETURN(Fd folder, OpenFile(home, O_PATH | O_DIRECTORY));
  SignIn lent(file, model, std::move(folder), secrets);
  ABSL_ASSIGN_OR_RETURN(lent.first_, AwaitTurn(file.source(), cancellation));
  absl::StatusOr<std::string> text = ReadFile(file.source(), kFileBytes);
  if (!text.ok()) return Annotate(text.status(), "sign in to the coder again");
  lent.users_ = *std::move(text);
  lent.copy_ = CodersPart(lent.users_, model);
  lent.Learn(lent.users_);
  ABSL_RETURN_IF_ERROR(Layers({home}).Write(file.path(), lent.copy_, 0600));
  return lent;
}

void SignIn::Learn(const std::string& text) {
  const absl::StatusOr<Json> json = ParseJson(text);
  if (json.ok() && json->is_structured()) return LearnTokens(*json, secrets_);
  static const RE2 kWord(R"(([\w.~+/-]{20,}))");
  std::string_view rest = text;
  for (std::string_view word; RE2::FindAndConsume(&rest, kWord, &word);) secrets_.Add(word);
}

// The coder may swap any part of the path for a link or a pipe, at any moment.
absl::StatusOr<Fd> SignIn::OpenCopy(int flags) const {
  open_how how{.flags = static_cast<uint64_t>(flags | O_NONBLOCK | O_CLOEXEC),
               .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
  Fd copy(
      static_cast<int>(syscall(SYS_openat2, home_.get(), file_.path().c_str(), &how, sizeof how)));
  struct stat found{};
  if (!copy.is_open() || fstat(copy.get(), &found) != 0 || !S_ISREG(found.st_mode))
    return NotFound("the coder has removed its sign-in");
  return copy;
}

std::optional<std::string> SignIn::ReadCopy() const {
  const absl::StatusOr<Fd> copy = OpenCopy(O_RDONLY);
  if (!copy.ok()) return std::nullopt;
  absl::StatusOr<std::string> text =
      ReadFile(absl::StrCat("/proc/self/fd/", copy->get()), kFileBytes);
  return text.ok() ? std::optional(*std::move(text)) : std::nullopt;
}

absl::Status SignIn::Sync() {
  // A file that is absent or half written reads as null, and is left alone.
  std::string users = ReadFile(file_.source(), kFileBytes).value_or("");
  const std::string copy = ReadCopy().value_or("");
  if (users == users_ && copy == copy_) return absl::OkStatus();
  const bool moved = users != users_;
  const Json found = ParseJson(users).value_or(Json());
  const Json after = ParseJson(copy).value_or(Json());
  Json renewed = found;
  ApplyRenewals(ParseJson(copy_).value_or(Json()), after, renewed, secrets_);
  if (!found.is_object() || !after.is_object()) return absl::OkStatus();
  if (renewed != found) {
    users = DumpJson(renewed, 2) + "\n";
    ABSL_RETURN_IF_ERROR(ReplaceFile(file_.source(), users, 0600));
    LetOthersStart();
  }
  users_ = users;
  copy_ = copy;
  if (!moved) return absl::OkStatus();
  Learn(users);
  const std::string part = CodersPart(users, model_);
  if (const absl::StatusOr<Fd> file = OpenCopy(O_WRONLY | O_TRUNC);
      file.ok() && WriteAll(file->get(), part).ok())
    copy_ = part;
  return absl::OkStatus();
}

absl::Status SignIn::Return() {
  absl::Status synced = Sync();
  LetOthersStart();
  return synced;
}

void SignIn::LetOthersStart() {
  if (!std::exchange(first_, false)) return;
  Starts& starts = Starts::Get();
  const absl::MutexLock lock(starts.mutex);
  absl::Time& ready = starts.ready[file_.source()];
  ready = std::min(ready, absl::Now());
}

}  // namespace snodo
