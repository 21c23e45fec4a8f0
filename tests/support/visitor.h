// Sends the web console what its page would.
#pragma once

#include "common/net/http.h"
#include "tests/support/machine.h"

namespace snodo::test {

struct Visitor {
  // `trusted` is a file of certificates.
  explicit Visitor(const std::string& url, Path trusted = {});

  HttpResponse Send(const std::string& method, const std::string& path,
                    const std::string& body = "") const;
  HttpResponse Call(const std::string& method, const Json& request = Json::object()) const;
  // Keeps the session, if it gets one.
  HttpResponse SignIn(const std::string& action, const Json& request);
  // `link` is what `snodo dashboard --web --json` printed.
  HttpResponse Redeem(const Json& link);
  Visitor With(const std::string& header, const std::string& value) const;

  std::string server;
  Path authorities;
  std::map<std::string, std::string> headers;
};

// The secret in such a link.
std::string CodeOf(const Json& link);
// Outside a project the command only prints one.
Json MakeLink(const Machine& machine);

}  // namespace snodo::test
