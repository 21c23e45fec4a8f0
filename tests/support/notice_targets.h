// Stand-ins for ntfy, Slack, Discord, Teams and a plain webhook, each at `/<type>/<secret>`. They
// refuse what the services' documents say that they refuse; a refusal also fails the test.
#pragma once

#include <absl/synchronization/mutex.h>

#include <deque>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "tests/support/http_server.h"

namespace snodo::test {

// A message, as its reader would get it.
struct Received {
  std::string type;
  // What is shown just as it was written.
  std::string literal;
  // What the service reads as markup, mentions or a header.
  std::string interpreted;
  std::string link;
  Json body;
  ServedRequest request;
};

// Thread-safe.
class NoticeTargets {
 public:
  static constexpr const char* kSecret = "made-up-secret-4217";

  NoticeTargets();

  std::string Url(const std::string& type) const;
  // A mapping for `notifications.targets`. `more` is further keys, each after a comma.
  std::string Yaml(const std::string& type, const std::string& more = "") const;
  // The next requests get these answers, and count as not received.
  void FailWith(std::deque<ServedResponse> answers);

  int requests() const;
  std::vector<Received> received() const;
  // Waits until there are at least `count`.
  std::vector<Received> Await(size_t count) const;

 private:
  ServedResponse Serve(const ServedRequest& request);

  mutable absl::Mutex mutex_;
  std::deque<ServedResponse> failures_;
  int requests_ = 0;
  std::vector<Received> received_;
  HttpServer http_;
};

}  // namespace snodo::test
