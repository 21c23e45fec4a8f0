#include "tests/support/visitor.h"

#include <re2/re2.h>

namespace snodo::test {

Visitor::Visitor(const std::string& url, Path trusted)
    : server(url), authorities(std::move(trusted)), headers({{"Origin", url}}) {}

HttpResponse Visitor::Send(const std::string& method, const std::string& path,
                           const std::string& body) const {
  HttpRequest request{.url = server + path,
                      .headers = {"Content-Type: application/json"},
                      .body = body,
                      .silence = absl::Seconds(60),
                      .method = method,
                      .authorities = authorities};
  for (const auto& [name, value] : headers)
    request.headers.push_back(absl::StrCat(name, ": ", value));
  return Must(HttpFetch(request, Cancellation()));
}

HttpResponse Visitor::Call(const std::string& method, const Json& request) const {
  return Send("POST", "/api/" + method, DumpJson(request));
}

HttpResponse Visitor::SignIn(const std::string& action, const Json& request) {
  HttpResponse response = Send("POST", "/session/" + action, DumpJson(request));
  if (response.status != 200) return response;
  const std::string& cookie = response.headers["set-cookie"];
  headers["Cookie"] = "other=1; " + cookie.substr(0, cookie.find(';'));
  headers["X-Snodo-Key"] = TextMember(Must(ParseJson(response.body)), "key");
  return response;
}

HttpResponse Visitor::Redeem(const Json& link) {
  return SignIn("redeem", {{"code", CodeOf(link)}});
}

Visitor Visitor::With(const std::string& header, const std::string& value) const {
  Visitor other = *this;
  other.headers[header] = value;
  return other;
}

std::string CodeOf(const Json& link) {
  std::string code;
  RE2::PartialMatch(TextMember(link, "url"), R"(sign-in/(\w+))", &code);
  return code;
}

Json MakeLink(const Machine& machine) {
  return machine.Run(machine.SnodoWords({"dashboard", "--web", "--json"}), machine.root()).json();
}

}  // namespace snodo::test
