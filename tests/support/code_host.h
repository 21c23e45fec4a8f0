// A stand-in for the API of GitHub or GitLab that remembers its requests. It refuses a missing
// token, a branch or commit that the repository lacks and a second open request for one branch. For
// GitHub, Prism first checks each call against GitHub's description, and its example is the reply's
// form.
#pragma once

#include <absl/synchronization/mutex.h>

#include <optional>
#include <string>
#include <vector>

#include "tests/support/git_server.h"
#include "tests/support/prism.h"

namespace snodo::test {

struct HostedRequest {
  std::string branch;
  std::string target;
  std::string title;
  std::string body;
  std::vector<std::string> comments;
  Files patches;
  bool approved = false;
  bool closed = false;
};

class FakeCodeHost {
 public:
  // `kind` is `github` or `gitlab`.
  FakeCodeHost(const std::string& kind, const GitServer& git);

  // For the user's `config.yml`.
  std::string Config() const;

  // Numbered from 1.
  std::vector<HostedRequest> requests() const;
  void Add(HostedRequest request);
  // The bodies that set them, by commit.
  std::map<std::string, Json> statuses() const;
  // The next request is opened, but the reply is a 502.
  void LoseNextReply() { lose_reply_ = true; }

 private:
  void Keep(HostedRequest request);
  ServedResponse Serve(const ServedRequest& request);
  ServedResponse Route(const ServedRequest& request, const std::string& path, const Json& example);
  ServedResponse Open(const Json& body, const Json& example);
  ServedResponse Page(const ServedRequest& request, const std::vector<Json>& items) const;
  Json Render(size_t index, const Json& example) const;
  std::string Tip(const std::string& ref) const;

  const bool github_;
  const GitServer& git_;
  std::optional<GitHubPrism> prism_;
  mutable absl::Mutex mutex_;
  std::vector<HostedRequest> requests_;
  std::map<std::string, Json> statuses_;
  std::atomic<bool> lose_reply_ = false;
  HttpServer http_;
};

}  // namespace snodo::test
