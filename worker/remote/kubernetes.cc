#include "worker/remote/kubernetes.h"

#include <absl/strings/match.h>

#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/net/http.h"

namespace snodo {
namespace {

absl::StatusCode CodeOf(int http_status, std::string_view message) {
  if (http_status == 404) return absl::StatusCode::kNotFound;
  if (http_status == 409) return absl::StatusCode::kAlreadyExists;
  if (http_status == 429 || http_status >= 500) return absl::StatusCode::kUnavailable;
  return http_status == 403 && absl::StrContains(message, "exceeded quota")
             ? absl::StatusCode::kResourceExhausted
             : absl::StatusCode::kFailedPrecondition;
}

}  // namespace

absl::StatusOr<PodApi> PodApi::InCluster(Path account_folder, std::string pod_namespace) {
  PodApi api;
  api.host_ = GetEnv("KUBERNETES_SERVICE_HOST");
  api.port_ = GetEnv("KUBERNETES_SERVICE_PORT");
  if (api.host_.empty() || api.port_.empty() || !Exists(account_folder / "token")) {
    return InvalidArgument(
        "--sandbox pod is for a worker that runs in Kubernetes: it needs KUBERNETES_SERVICE_HOST, "
        "KUBERNETES_SERVICE_PORT and a service account's token in ",
        account_folder.native());
  }
  api.account_folder_ = std::move(account_folder);
  api.namespace_ = std::move(pod_namespace);
  return api;
}

absl::StatusOr<Json> PodApi::Call(const std::string& method, const std::string& suffix,
                                  const std::string& body, const Cancellation& cancellation) const {
  ABSL_ASSIGN_OR_RETURN(const std::string token, ReadFile(account_folder_ / "token", limits::kMiB));
  const std::string host = absl::StrContains(host_, ':') ? "[" + host_ + "]" : host_;
  const absl::StatusOr<HttpResponse> response =
      HttpFetch({.url = absl::StrCat("https://", host, ":", port_, "/api/v1/namespaces/",
                                     UrlEscape(namespace_), "/pods", suffix),
                 .headers = {"Authorization: Bearer " + CleanText(token),
                             "Accept: application/json", "Content-Type: application/json"},
                 .body = body,
                 .silence = absl::Seconds(15),
                 .method = method,
                 .authorities = account_folder_ / "ca.crt"},
                cancellation);
  ABSL_RETURN_IF_ERROR(Annotate(response.status(), "the Kubernetes API"));
  absl::StatusOr<Json> reply = ParseJson(response->body);
  if (response->status / 100 == 2) return reply;
  const std::string message = reply.ok() ? TextMember(*reply, "message") : response->body;
  return absl::Status(CodeOf(response->status, message),
                      absl::StrCat("the Kubernetes API answered ", response->status, ": ",
                                   FirstLine(Printable(message), 600)));
}

absl::Status PodApi::Create(const Json& pod, bool dry_run, const Cancellation& cancellation) const {
  return Call("POST", absl::StrCat("?fieldValidation=Strict", dry_run ? "&dryRun=All" : ""),
              DumpJson(pod), cancellation)
      .status();
}

absl::StatusOr<Json> PodApi::Get(const std::string& name, const Cancellation& cancellation) const {
  return Call("GET", "/" + UrlEscape(name), "", cancellation);
}

absl::StatusOr<Json> PodApi::List(const std::string& labels,
                                  const Cancellation& cancellation) const {
  Json pods = Json::array();
  std::string next;
  do {
    ABSL_ASSIGN_OR_RETURN(const Json page,
                          Call("GET",
                               absl::StrCat("?limit=200&labelSelector=", UrlEscape(labels),
                                            "&continue=", UrlEscape(next)),
                               "", cancellation));
    for (const Json& pod : Member(page, "items")) pods.push_back(pod);
    next = TextMember(Member(page, "metadata"), "continue");
  } while (!next.empty());
  return pods;
}

absl::Status PodApi::Delete(const std::string& name) const {
  const absl::Status deleted = Call("DELETE", "/" + UrlEscape(name), "", Cancellation()).status();
  return absl::IsNotFound(deleted) ? absl::OkStatus() : deleted;
}

}  // namespace snodo
