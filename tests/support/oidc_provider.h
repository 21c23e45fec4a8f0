// An OpenID provider that knows the device flow and the authorization code with PKCE, and refuses
// what RFCs 6749, 7636 and 8628 have it refuse.
#pragma once

#include <absl/synchronization/mutex.h>

#include "tests/support/team.h"

namespace snodo::test {

class FakeProvider {
 public:
  std::string url() const { return http_.url(); }

  // Makes the team's server its client. A browser is sent back only to `redirect_uri`.
  void Serve(const Team& team, const std::string& redirect_uri = "");
  // The next sign-in yields these claims over the usual ones. With none, a device's is pending
  // once.
  void WillVouch(const Json& changes);

 private:
  ServedResponse Answer(ServedRequest request);
  ServedResponse Authorize(std::map<std::string, std::string> asked);
  ServedResponse IssueToken(std::map<std::string, std::string> form);

  TempFolder folder_ = NewFolder();
  absl::Mutex mutex_;
  std::string redirect_uri_;
  Json changes_ = Json::object();
  Json keys_;
  int polls_ = 0;
  // What each unspent code was asked for with.
  std::map<std::string, std::map<std::string, std::string>> codes_;
  HttpServer http_{[this](const ServedRequest& request) { return Answer(request); },
                   folder_.path() / "certificate"};
};

}  // namespace snodo::test
