// A real git server on loopback: `git http-backend` behind HTTPS and a password, and OpenSSH. It
// serves one repository, `Acme/shop.git`.
#pragma once

#include <optional>
#include <string>

#include "tests/support/http_server.h"
#include "tests/support/user_project.h"

namespace snodo::test {

// The password for HTTPS, and the token for the code host's API.
inline constexpr const char* kHostToken = "made-up.host.token.9021";

class GitServer {
 public:
  GitServer();

  Path repository() const { return folder_.path() / "Acme/shop.git"; }
  Path certificate() const { return folder_.path() / "certificate.pem"; }
  std::string https_url() const { return https_.url() + "/Acme/shop.git"; }
  // Starts the SSH server.
  std::string SshUrl();
  Path ssh_key() const { return folder_.path() / "user_key"; }
  Path known_hosts() const { return folder_.path() / "known_hosts"; }

  // Makes `project` push to and follow this server's `main`, as a user would set that up.
  void Publish(const UserProject& project, bool ssh = false);
  // Another person's clone, by way of the file system.
  UserProject Clone(Machine& machine, const std::string& name) const;

  // Runs git in the repository. Throws unless it succeeds.
  std::string Git(Words arguments) const;
  // An empty `script` removes the hook.
  void Hook(const std::string& name, const std::string& script) const;

 private:
  ServedResponse Serve(const ServedRequest& request) const;

  TempFolder folder_ = NewFolder();
  HttpServer https_;
  std::optional<Process> sshd_;
};

}  // namespace snodo::test
