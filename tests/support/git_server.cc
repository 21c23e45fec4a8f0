#include "tests/support/git_server.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include <csignal>

#include "common/base/text.h"
#include "tests/support/paths.h"

namespace snodo::test {

GitServer::GitServer()
    : https_([this](const ServedRequest& request) { return Serve(request); }, certificate()) {
  Must(MakeFolders(repository()));
  Git({"init", "--quiet", "--bare", "--initial-branch=main"});
  Git({"config", "receive.autogc", "false"});
}

std::string GitServer::Git(Words arguments) const {
  arguments.insert(arguments.begin(), {"git", "--git-dir", repository()});
  const ProcessOutput git =
      Must(RunProcess({.argv = arguments, .environment = {{"PATH=" + GetEnv("PATH")}}}));
  if (git.exit_code != 0) throw std::runtime_error("git: " + git.err);
  return CleanText(git.out);
}

void GitServer::Hook(const std::string& name, const std::string& script) const {
  const Path path = repository() / "hooks" / name;
  Must(script.empty() ? RemoveTree(path) : ReplaceFile(path, "#!/bin/sh\n" + script + "\n", 0755));
}

ServedResponse GitServer::Serve(const ServedRequest& request) const {
  std::map<std::string, std::string> headers = request.headers;
  std::string login;
  if (!absl::Base64Unescape(absl::StripPrefix(headers["authorization"], "Basic "), &login) ||
      !login.ends_with(absl::StrCat(":", kHostToken)))
    return {.status = 401, .headers = {{"WWW-Authenticate", "Basic realm=\"git\""}}};
  const std::pair<std::string, std::string> target =
      absl::StrSplit(request.target, absl::MaxSplits('?', 1));
  const Fd body = Must(MemoryFile(request.body));
  const ProcessOutput backend = Must(RunProcess(
      {.argv = {"git", "http-backend"},
       .environment = {{"PATH=" + GetEnv("PATH"), "GIT_PROJECT_ROOT=" + folder_.path().native(),
                        "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=someone", "PATH_INFO=" + request.path,
                        "QUERY_STRING=" + target.second, "REQUEST_METHOD=" + request.method,
                        "CONTENT_TYPE=" + headers["content-type"],
                        "HTTP_CONTENT_ENCODING=" + headers["content-encoding"],
                        "GIT_PROTOCOL=" + headers["git-protocol"]}},
       .fds = {body.get()}}));
  const std::pair<std::string, std::string> reply =
      absl::StrSplit(backend.out, absl::MaxSplits("\r\n\r\n", 1));
  ServedResponse response{.pieces = {reply.second}};
  for (std::string_view line : absl::StrSplit(reply.first, "\r\n")) {
    if (absl::ConsumePrefix(&line, "Content-Type: ")) response.content_type = line;
    if (absl::ConsumePrefix(&line, "Status: ")) response.status = std::stoi(std::string(line));
  }
  return response;
}

std::string GitServer::SshUrl() {
  const Path programs = canonical(BuildFolder() / "programs/bin");
  const Path& root = folder_.path();
  for (const Path& key : {root / "host_key", ssh_key()})
    Must(RunProcess(
        {.argv = {programs / "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key}}));
  const int port = FreePort();
  WriteFiles(root, {{"passwd", absl::StrCat("git:x:1234:1234::", root.native(), ":/bin/sh\n")},
                    {"known_hosts",
                     absl::StrCat("[127.0.0.1]:", port, " ", Contents(root / "host_key.pub"))},
                    {"sshd_config",
                     absl::StrCat("ListenAddress 127.0.0.1:", port, "\nHostKey ", root.native(),
                                  "/host_key\nAuthorizedKeysFile user_key.pub\n"
                                  "PidFile none\nStrictModes no\nPasswordAuthentication "
                                  "no\nPerSourcePenalties no\nAcceptEnv GIT_PROTOCOL\nSetEnv PATH=",
                                  GetEnv("PATH"), "\n")}});
  // As a user of its own, since root's server would want accounts that only root can make.
  sshd_.emplace(Must(Process::Start(
      {.argv = {BuildFolder() / "lib/snodo/bin/bwrap", "--unshare-user", "--uid", "1234", "--gid",
                "1234", "--dev-bind", "/", "/", "--ro-bind", root / "passwd", "/etc/passwd",
                "--die-with-parent", programs / "sshd", "-D", "-e", "-f", root / "sshd_config"}})));
  WaitUntil("sshd listens", [&] { return IsListening(port); });
  return absl::StrCat("ssh://git@127.0.0.1:", port, repository().native());
}

void GitServer::Publish(const UserProject& project, bool ssh) {
  project.Git({"remote", "add", "origin", ssh ? SshUrl() : https_url()});
  project.Git({"config", "http.sslCAInfo", certificate()});
  project.Git({"config", "credential.helper",
               absl::StrCat("!f() { echo username=me; echo password=", kHostToken, "; }; f")});
  project.Git(
      {"config", "core.sshCommand",
       absl::StrCat((BuildFolder() / "programs/bin/ssh").native(), " -F /dev/null -i ",
                    ssh_key().native(), " -o UserKnownHostsFile=", known_hosts().native())});
  project.Git({"push", "--quiet", "--set-upstream", "origin", "main"});
}

UserProject GitServer::Clone(Machine& machine, const std::string& name) const {
  machine.Run({"git", "clone", "--quiet", repository(), name}, machine.root());
  return UserProject(machine, name);
}

}  // namespace snodo::test
