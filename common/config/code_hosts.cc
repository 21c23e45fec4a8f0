#include "common/config/code_hosts.h"

#include <re2/re2.h>

#include "common/base/process.h"
#include "common/base/text.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

struct Address {
  // In lower case. Empty for a remote on this machine.
  std::string host;
  std::string path;
};

Address Parse(std::string_view url) {
  static const RE2 kUrl(R"([\w+]+://(?:[^/]*@)?([^/:@]+)(?::\d*)?/+(.+?)(?:\.git)?/*)");
  static const RE2 kScpLike(R"((?:[^/]*@)?([^/:@]+):/?([^/].*?)(?:\.git)?/*)");
  Address address;
  if (!RE2::FullMatch(url, kUrl, &address.host, &address.path) &&
      !RE2::FullMatch(url, kScpLike, &address.host, &address.path))
    return {};
  absl::AsciiStrToLower(&address.host);
  return address;
}

// `github` or `gitlab`, if `host` is that company's own.
std::string BuiltInHost(std::string_view host) {
  if (host == "github.com" || host == "ssh.github.com") return "github";
  return host == "gitlab.com" || host == "altssh.gitlab.com" ? "gitlab" : "";
}

std::string DefaultApiUrl(v1::CodeHostKind kind, const std::string& host) {
  const std::string built_in = BuiltInHost(host);
  if (!built_in.empty())
    return built_in == "github" ? "https://api.github.com" : "https://gitlab.com/api/v4";
  return absl::StrCat("https://", host, kind == v1::CODE_HOST_KIND_GITHUB ? "/api/v3" : "/api/v4");
}

std::string FindToken(const Config& config, const std::string& block, const std::string& host) {
  if (config.Has(block + "token")) return config.Text(block + "token");
  std::vector<std::string> variables = {config.Text(block + "token_env")};
  if (BuiltInHost(host) == "github")
    variables.insert(variables.end(), {"GITHUB_TOKEN", "GH_TOKEN"});
  if (BuiltInHost(host) == "gitlab") variables.emplace_back("GITLAB_TOKEN");
  for (const std::string& variable : variables) {
    if (std::string token = CleanText(GetEnv(variable)); !token.empty()) return token;
  }
  return "";
}

}  // namespace

std::string NormalizeRemote(std::string_view url) {
  const Address address = Parse(url);
  return address.host.empty() ? "" : absl::AsciiStrToLower(address.host + "/" + address.path);
}

std::string CodeHostOf(const Config& config, std::string_view url) {
  const std::string host = Parse(url).host;
  if (host.empty()) return "";
  for (const std::string& name : config.BlockNames("code_hosts")) {
    if (!name.empty() && absl::EqualsIgnoreCase(config.Text("code_hosts." + name + ".host"), host))
      return name;
  }
  // A block of that name may describe another server, whose token is not for this one.
  const std::string built_in = BuiltInHost(host);
  return built_in.empty() || !config.Has("code_hosts." + built_in + ".host") ? built_in : host;
}

absl::StatusOr<v1::Remote> DescribeRemote(const Config& config, const std::string& name,
                                          const std::string& url, v1::RemoteAccess& access) {
  if (!IsUtf8(url) || !IsUtf8(name))
    return InvalidArgument("the remote's name or URL is not UTF-8");
  static const RE2 kSecretInUrl("^(?i:(https?://))[^/]*@");
  v1::Remote remote;
  remote.set_name(name);
  remote.set_url(url);
  RE2::Replace(remote.mutable_url(), kSecretInUrl, "\\1");
  access.set_url(url);

  const std::string host_name = CodeHostOf(config, url);
  if (host_name.empty()) return remote;
  const Address address = Parse(url);
  const std::string block = "code_hosts." + host_name + ".";
  const std::string built_in = BuiltInHost(address.host);
  const std::string type = config.Has(block + "type") ? config.Text(block + "type")
                           : built_in.empty()         ? host_name
                                                      : built_in;
  const auto kind = ParseWord<v1::CodeHostKind>(type);
  if (!kind && !absl::EqualsIgnoreCase(type, "git"))
    return InvalidArgument("set `", block, "type` to github, gitlab or git");
  access.set_token(FindToken(config, block, address.host));
  if (!kind) return remote;
  remote.set_host_kind(*kind);
  remote.set_repository(address.path);
  remote.set_api_url(config.Has(block + "api_url")
                         ? std::string(absl::StripSuffix(config.Text(block + "api_url"), "/"))
                         : DefaultApiUrl(*kind, address.host));
  return remote;
}

}  // namespace snodo
