#include "common/net/http.h"

#include <absl/base/no_destructor.h>
#include <absl/cleanup/cleanup.h>
#include <absl/log/check.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/clock.h>
#include <curl/curl.h>
#include <fcntl.h>

#include <array>
#include <memory>

#include "common/base/installation.h"
#include "common/base/limits.h"
#include "common/base/process.h"

namespace snodo {
namespace {

constexpr size_t kErrorBodyBytes = 16 * limits::kKiB;
constexpr size_t kIdleSessions = 16;
constexpr long kConnectSeconds = 20;

struct CurlFree {
  void operator()(CURL* handle) const { curl_easy_cleanup(handle); }
  void operator()(curl_slist* list) const { curl_slist_free_all(list); }
};
using Easy = std::unique_ptr<CURL, CurlFree>;
// A multi handle, which owns the connections that are kept open.
using Session = std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)>;

class SessionPool {
 public:
  SessionPool() { CHECK_EQ(curl_global_init(CURL_GLOBAL_DEFAULT), CURLE_OK); }
  static SessionPool& Get() {
    static absl::NoDestructor<SessionPool> pool;
    return *pool;
  }

  Session Take() {
    const absl::MutexLock lock(mutex_);
    if (idle_.empty()) return {curl_multi_init(), curl_multi_cleanup};
    Session session = std::move(idle_.back());
    idle_.pop_back();
    return session;
  }
  void Return(Session session) {
    const absl::MutexLock lock(mutex_);
    if (idle_.size() < kIdleSessions) idle_.push_back(std::move(session));
  }

 private:
  absl::Mutex mutex_;
  std::vector<Session> idle_;
};

Easy NewEasy(const std::string& url) {
  static const std::string kCertificates = SystemCertificates();
  SessionPool::Get();
  Easy easy(curl_easy_init());
  curl_easy_setopt(easy.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(easy.get(), CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(easy.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy.get(), CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(easy.get(), CURLOPT_CAINFO, kCertificates.c_str());
  curl_easy_setopt(easy.get(), CURLOPT_PROXY_CAINFO, kCertificates.c_str());
  return easy;
}

struct Transfer {
  CURL* easy;
  const ByteSink& sink;
  HttpResponse response;
  absl::Status sink_status;
  absl::Time last_byte = absl::Now();
};

size_t OnBody(char* data, size_t, size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  transfer.last_byte = absl::Now();
  long status = 0;
  curl_easy_getinfo(transfer.easy, CURLINFO_RESPONSE_CODE, &status);
  if (status / 100 == 2) {
    transfer.sink_status = transfer.sink({data, size});
  } else if (transfer.response.body.size() < kErrorBodyBytes) {
    transfer.response.body.append(data, size);
  }
  return transfer.sink_status.ok() ? size : CURL_WRITEFUNC_ERROR;
}

absl::Status Drive(CURLM* session, Transfer& transfer, const HttpRequest& request,
                   const Cancellation& cancellation) {
  for (int running = 1; curl_multi_perform(session, &running) == CURLM_OK && running > 0;) {
    curl_waitfd cancelled{.fd = cancellation.fd(), .events = CURL_WAIT_POLLIN};
    curl_multi_poll(session, &cancelled, 1, 250, nullptr);
    if (cancelled.revents != 0) return absl::CancelledError();
    if (absl::Now() > request.deadline) return absl::DeadlineExceededError("out of time");
    if (absl::Now() - transfer.last_byte > request.silence) {
      return absl::UnavailableError("no reply for " + absl::FormatDuration(request.silence));
    }
  }
  ABSL_RETURN_IF_ERROR(transfer.sink_status);
  int left = 0;
  const CURLMsg* done = curl_multi_info_read(session, &left);
  const CURLcode code = done != nullptr ? done->data.result : CURLE_FAILED_INIT;
  return code == CURLE_OK ? absl::OkStatus() : absl::UnavailableError(curl_easy_strerror(code));
}

}  // namespace

absl::StatusOr<HttpResponse> HttpStream(const HttpRequest& request,
                                        const Cancellation& cancellation, const ByteSink& sink) {
  const Easy easy = NewEasy(request.url);
  std::unique_ptr<curl_slist, CurlFree> headers(curl_slist_append(nullptr, "Expect:"));
  for (const std::string& header : request.headers) {
    if (header.find_first_of("\r\n") != std::string::npos)
      return InvalidArgument("a header holds a line break");
    curl_slist_append(headers.get(), header.c_str());
  }
  Transfer transfer{easy.get(), sink};
  curl_easy_setopt(easy.get(), CURLOPT_HTTPHEADER, headers.get());
  if (request.method != "GET") {
    curl_easy_setopt(easy.get(), CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(easy.get(), CURLOPT_POSTFIELDS, request.body.data());
    curl_easy_setopt(easy.get(), CURLOPT_CUSTOMREQUEST, request.method.c_str());
  }
  if (!request.authorities.empty())
    curl_easy_setopt(easy.get(), CURLOPT_CAINFO, request.authorities.c_str());
  curl_easy_setopt(easy.get(), CURLOPT_WRITEFUNCTION, OnBody);
  curl_easy_setopt(easy.get(), CURLOPT_WRITEDATA, &transfer);

  Session session = SessionPool::Get().Take();
  curl_multi_add_handle(session.get(), easy.get());
  const absl::Cleanup detach = [&] {
    curl_multi_remove_handle(session.get(), easy.get());
    SessionPool::Get().Return(std::move(session));
  };
  ABSL_RETURN_IF_ERROR(Drive(session.get(), transfer, request, cancellation));
  long status = 0;
  curl_easy_getinfo(easy.get(), CURLINFO_RESPONSE_CODE, &status);
  transfer.response.status = static_cast<int>(status);
  for (curl_header* header = nullptr;
       (header = curl_easy_nextheader(easy.get(), CURLH_HEADER, -1, header)) != nullptr;) {
    transfer.response.headers[absl::AsciiStrToLower(header->name)] = header->value;
  }
  return std::move(transfer.response);
}

absl::StatusOr<HttpResponse> HttpFetch(const HttpRequest& request,
                                       const Cancellation& cancellation) {
  std::string body;
  ABSL_ASSIGN_OR_RETURN(
      HttpResponse response, HttpStream(request, cancellation, [&](std::string_view bytes) {
        return body.append(bytes).size() <= limits::kMessageBytes
                   ? absl::OkStatus()
                   : OverLimit("the reply is over the limit of ", limits::kMessageBytes, " bytes");
      }));
  if (!body.empty()) response.body = std::move(body);
  return response;
}

std::string UrlEscape(std::string_view text) {
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(nullptr, std::string(text).c_str(), static_cast<int>(text.size())),
      curl_free);
  return escaped.get();
}

absl::StatusOr<Fd> Connect(const std::string& authority, const Cancellation& cancellation) {
  const Easy easy = NewEasy("http://" + authority);
  const curl_xferinfo_callback check = [](void* context, curl_off_t, curl_off_t, curl_off_t,
                                          curl_off_t) {
    return static_cast<const Cancellation*>(context)->cancelled() ? 1 : 0;
  };
  curl_easy_setopt(easy.get(), CURLOPT_CONNECT_ONLY, 1L);
  curl_easy_setopt(easy.get(), CURLOPT_HTTPPROXYTUNNEL, 1L);
  curl_easy_setopt(easy.get(), CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(easy.get(), CURLOPT_XFERINFOFUNCTION, check);
  curl_easy_setopt(easy.get(), CURLOPT_XFERINFODATA, &cancellation);
  if (const CURLcode code = curl_easy_perform(easy.get()); code != CURLE_OK)
    return absl::UnavailableError(curl_easy_strerror(code));
  curl_socket_t socket = CURL_SOCKET_BAD;
  curl_easy_getinfo(easy.get(), CURLINFO_ACTIVESOCKET, &socket);
  Fd own(fcntl(socket, F_DUPFD_CLOEXEC, 0));
  if (!own.is_open()) return absl::ErrnoToStatus(errno, "cannot keep the connection");
  return own;
}

std::optional<absl::Duration> ParseRetryAfter(const std::string& value) {
  if (double seconds = 0; absl::SimpleAtod(value, &seconds)) return absl::Seconds(seconds);
  const time_t date = curl_getdate(value.c_str(), nullptr);
  return date < 0 ? std::nullopt : std::optional(absl::FromTimeT(date) - absl::Now());
}

}  // namespace snodo
