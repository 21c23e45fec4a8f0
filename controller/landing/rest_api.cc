#include "controller/landing/rest_api.h"

#include <re2/re2.h>

#include "common/base/text.h"

namespace snodo {
namespace {

constexpr int kMaxPages = 200;

std::string Header(const HttpResponse& response, const std::string& name) {
  const auto found = response.headers.find(name);
  return found == response.headers.end() ? "" : found->second;
}

// 0 if there is none.
int NextPage(const HttpResponse& response) {
  static const RE2 kNext(R"([?&]page=(\d+)[^>]*>; rel="next")");
  int next = 0;
  return RE2::PartialMatch(Header(response, "link"), kNext, &next) ||
                 absl::SimpleAtoi(Header(response, "x-next-page"), &next)
             ? next
             : 0;
}

absl::Status Refusal(const HttpRequest& request, const HttpResponse& response) {
  const int status = response.status;
  const bool limited =
      status == 429 || (status == 403 && (Header(response, "x-ratelimit-remaining") == "0" ||
                                          !Header(response, "retry-after").empty()));
  const char* remedy =
      limited                          ? "; the rate limit is spent, so try later"
      : status == 401 || status == 403 ? "; check the code host's token, and what it may do"
      : status == 404     ? "; check the number, and that the token can see the repository"
      : status / 100 == 3 ? "; the repository has moved, so update the remote's URL"
                          : "";
  return {
      limited || status >= 500 ? absl::StatusCode::kUnknown : absl::StatusCode::kFailedPrecondition,
      absl::StrCat(request.method, " ", request.url, " gave ", status, remedy, ": ",
                   FirstLine(ToUtf8(response.body), 500))};
}

}  // namespace

absl::StatusOr<HttpResponse> RestApi::Send(const std::string& method, const std::string& path,
                                           const Json& body) const {
  HttpRequest request = base_;
  request.url += path;
  request.method = method;
  request.silence = absl::Seconds(30);
  if (!body.is_null()) {
    request.headers.emplace_back("Content-Type: application/json");
    request.body = DumpJson(body);
  }
  absl::StatusOr<HttpResponse> response = HttpFetch(request, stop_);
  if (stop_.cancelled()) return absl::UnavailableError("the controller is stopping");
  if (absl::IsUnavailable(response.status()))
    return absl::UnknownError(
        absl::StrCat(request.url, " could not be reached: ", response.status().message()));
  if (response.ok() && response->status / 100 != 2) return Refusal(request, *response);
  return response;
}

absl::StatusOr<Json> RestApi::Call(const std::string& method, const std::string& path,
                                   const Json& body) const {
  ABSL_ASSIGN_OR_RETURN(const HttpResponse response, Send(method, path, body));
  absl::StatusOr<Json> reply = ParseJson(response.body);
  if (!reply.ok()) return Annotate(reply.status(), "the reply of " + base_.url + path);
  return reply;
}

absl::Status RestApi::ForEach(const std::string& path,
                              const std::function<void(const Json&)>& visit) const {
  for (int page = 1; page <= kMaxPages; ++page) {
    ABSL_ASSIGN_OR_RETURN(const HttpResponse response,
                          Send("GET", absl::StrCat(path, "&page=", page), nullptr));
    const Json items = ParseJson(response.body).value_or(Json());
    if (!items.is_array())
      return FailedPrecondition(base_.url, path,
                                " did not give a list; check the code host's `api_url`");
    for (const Json& item : items) visit(item);
    if (NextPage(response) <= page) return absl::OkStatus();
  }
  return OverLimit(base_.url, path, " is over the limit of ", kMaxPages, " pages");
}

}  // namespace snodo
