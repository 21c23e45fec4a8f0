#include "cli/local/contexts.h"

#include <absl/strings/strip.h>

#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/config/config.h"

namespace snodo {
namespace {

Path File() { return SnodoHome() / "contexts.json"; }

}  // namespace

ServerAddress ServerContext::Address() const {
  return {url, authorities, [secret = token] { return secret; }};
}

absl::StatusOr<Contexts> Contexts::Load() {
  Contexts contexts;
  const absl::StatusOr<std::string> text = ReadFile(File(), 16 * limits::kMiB);
  if (absl::IsNotFound(text.status())) return contexts;
  ABSL_RETURN_IF_ERROR(text.status());
  const Json json = ParseJson(*text).value_or(Json());
  if (!Member(json, "contexts").is_object())
    return FailedPrecondition(File().native(),
                              " is damaged; delete it, and run `snodo login` again");
  contexts.current = TextMember(json, "current");
  for (const auto& [name, entry] : json["contexts"].items())
    contexts.by_name[name] = {TextMember(entry, "url"), TextMember(entry, "token"),
                              TextMember(entry, "authorities")};
  return contexts;
}

absl::Status Contexts::Change(const std::function<absl::Status(Contexts&)>& change) {
  if (!IsFolder(SnodoHome())) ABSL_RETURN_IF_ERROR(MakeFolders(SnodoHome(), 0700));
  ABSL_ASSIGN_OR_RETURN(const Fd lock, LockFile(SnodoHome(), /*wait=*/true));
  ABSL_ASSIGN_OR_RETURN(Contexts contexts, Load());
  ABSL_RETURN_IF_ERROR(change(contexts));
  Json json = {{"current", contexts.current}, {"contexts", Json::object()}};
  for (const auto& [name, context] : contexts.by_name)
    json["contexts"][name] = {
        {"url", context.url}, {"token", context.token}, {"authorities", context.authorities}};
  return ReplaceFile(File(), DumpJson(json, 2) + "\n", 0600);
}

absl::StatusOr<ServerContext> Contexts::Find(const std::string& name) const {
  std::vector<std::string> names = {kLocalContext};
  for (const auto& [known, context] : by_name) {
    if (names.emplace_back(known) == name) return context;
  }
  return NotFound("there is no context `", name, "`; the contexts are ", ListPaths(names),
                  ", and `snodo login URL` adds one");
}

std::string Contexts::InUse() const {
  const std::string chosen = GetEnv("SNODO_CONTEXT");
  return chosen.empty() ? current : chosen;
}

std::string NormalizeServer(std::string_view url) {
  std::string typed = CleanText(url);
  if (typed.starts_with("unix:")) return typed;
  const std::string lower = absl::AsciiStrToLower(absl::StripSuffix(typed, "/"));
  return absl::StrContains(lower, "://") ? lower : "https://" + lower;
}

absl::StatusOr<std::string> ReadAuthorities(const Path& file) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, 16 * limits::kMiB));
  if (absl::StrContains(text, "-----BEGIN CERTIFICATE-----") &&
      !absl::StrContains(text, "PRIVATE KEY"))
    return CleanText(text) + "\n";
  return InvalidArgument(file.native(),
                         " must hold certificates in PEM, and no key; give the server's tls.crt");
}

absl::StatusOr<std::optional<ServerContext>> ChooseServer() {
  ABSL_ASSIGN_OR_RETURN(const Contexts contexts, Contexts::Load());
  ServerContext server;
  if (const std::string url = GetEnv("SNODO_SERVER"); !url.empty()) {
    server.url = NormalizeServer(url);
    for (const auto& [name, context] : contexts.by_name) {
      if (context.url == server.url && (server.token.empty() || name == contexts.InUse()))
        server = context;
    }
  } else if (contexts.InUse() == kLocalContext) {
    return std::nullopt;
  } else {
    ABSL_ASSIGN_OR_RETURN(server, contexts.Find(contexts.InUse()));
  }
  if (std::string token = CleanText(GetEnv("SNODO_API_TOKEN")); !token.empty())
    server.token = std::move(token);
  if (const std::string file = GetEnv("SNODO_CA_FILE"); !file.empty()) {
    ABSL_ASSIGN_OR_RETURN(server.authorities, ReadAuthorities(file));
  }
  return server;
}

}  // namespace snodo
