#include "controller/notify/send.h"

#include "controller/notify/formats.h"

namespace snodo {

std::optional<SendFailure> SendNotice(const v1::Notice& notice,
                                      const v1::NotificationTarget& target,
                                      const Cancellation& cancellation) {
  absl::StatusOr<HttpRequest> request = FormatNotice(notice, target);
  if (!request.ok()) return SendFailure{std::string(request.status().message())};
  request->silence = kSendTime;
  request->deadline = absl::Now() + kSendTime;
  absl::StatusOr<HttpResponse> response =
      HttpStream(*request, cancellation, [](std::string_view) { return absl::OkStatus(); });
  if (absl::IsCancelled(response.status()))
    return SendFailure{"the controller is stopping", absl::ZeroDuration()};
  if (!response.ok())
    return SendFailure{std::string(response.status().message()), absl::ZeroDuration()};
  const int status = response->status;
  if (status / 100 == 2) return std::nullopt;
  // The reply's body is left out, because it may repeat the address, which is a secret.
  SendFailure failure{absl::StrCat("it answered HTTP ", status)};
  if (status == 408 || status == 429 || status >= 500) {
    failure.retry_after =
        ParseRetryAfter(response->headers["retry-after"]).value_or(absl::ZeroDuration());
  } else {
    failure.problem += "; check its `type`, `url` and `token`";
  }
  return failure;
}

}  // namespace snodo
