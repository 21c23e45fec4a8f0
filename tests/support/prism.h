// Prism, serving the parts of GitHub's own OpenAPI description that snodo uses. It refuses a
// request that the description does not allow, and otherwise answers with GitHub's examples.
#pragma once

#include <string>

#include "common/base/process.h"
#include "tests/support/http_server.h"
#include "tests/support/testing.h"

namespace snodo::test {

class GitHubPrism {
 public:
  GitHubPrism();

  std::string url() const { return absl::StrCat("http://127.0.0.1:", port_); }
  // What it has logged: each request, and each violation.
  std::string log() const { return Contents(folder_.path() / "log"); }
  ServedResponse Answer(const ServedRequest& request) const;

 private:
  TempFolder folder_ = NewFolder();
  int port_ = FreePort();
  std::optional<Process> process_;
};

}  // namespace snodo::test
