#include <absl/synchronization/mutex.h>

#include "common/base/process.h"
#include "common/net/http.h"
#include "common/telemetry/status_pages.h"
#include "common/telemetry/tracing.h"
#include "tests/support/http_server.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

class StatusPagesTest : public ::testing::Test {
 protected:
  StatusPagesTest() { WriteFiles(folder.path(), {{"ca", identity.certificate}}); }

  absl::StatusOr<std::string> Get(const std::string& origin, const std::string& path) const {
    ABSL_ASSIGN_OR_RETURN(const HttpResponse response,
                          HttpFetch({.url = absl::StrCat(origin, ":", listener.port(), path),
                                     .silence = absl::Seconds(10),
                                     .method = "GET",
                                     .authorities = folder.path() / "ca"},
                                    Cancellation()));
    return absl::StrCat(response.status, " ", response.body);
  }

  TempFolder folder = NewFolder();
  TlsIdentity identity = Must(MakeSelfSigned({"snodo.test", "127.0.0.1"}));
  Listener listener = Must(
      Listener::Start({"127.0.0.1:0", identity},
                      StatusPages{.metrics = [] { return "up 1\n"; },
                                  .readiness = [] { return absl::UnavailableError("draining"); }}));
};

TEST_F(StatusPagesTest, ServesItsThreePagesAndNoOther) {
  EXPECT_THAT(Get("https://127.0.0.1", "/metrics"), IsOkAndHolds("200 up 1\n"));
  EXPECT_THAT(Get("https://127.0.0.1", "/healthz"), IsOkAndHolds("200 ok\n"));
  EXPECT_THAT(Get("https://127.0.0.1", "/readyz"), IsOkAndHolds("503 draining\n"));
  EXPECT_THAT(Get("https://127.0.0.1", "/"), IsOkAndHolds("404 "));
}

TEST_F(StatusPagesTest, AnswersOnlyOverTlsAndOnlyUnderItsOwnNames) {
  EXPECT_THAT(Get("http://127.0.0.1", "/healthz").status(), Not(IsOk()));
  EXPECT_THAT(Get("https://localhost", "/healthz").status(), StatusIs(_, HasSubstr("certificate")));

  WriteFiles(folder.path(), {{"other", Must(MakeSelfSigned({"127.0.0.1"})).certificate}});
  EXPECT_THAT(HttpFetch({.url = absl::StrCat("https://127.0.0.1:", listener.port()),
                         .silence = absl::Seconds(10),
                         .authorities = folder.path() / "other"},
                        Cancellation())
                  .status(),
              StatusIs(_, HasSubstr("certificate")));
}

TEST_F(StatusPagesTest, GitTrustsTheCertificateAsItsOwnAuthority) {
  const ProcessOutput git = Must(RunProcess(
      {.argv = {"git", "-c", "http.sslCAInfo=" + (folder.path() / "ca").native(), "ls-remote",
                absl::StrCat("https://127.0.0.1:", listener.port(), "/none")},
       .environment = {{"PATH=" + GetEnv("PATH")}}}));

  EXPECT_THAT(git.err, HasSubstr("not found"));
}

TEST_F(StatusPagesTest, RefusesABadAddressOrATakenPort) {
  EXPECT_THAT(Listener::Start({"9443", identity}, StatusPages{}).status(),
              StatusIs(StatusCode::kInvalidArgument, HasSubstr("HOST:PORT")));
  EXPECT_THAT(
      Listener::Start({absl::StrCat("127.0.0.1:", listener.port()), identity}, StatusPages{})
          .status(),
      StatusIs(StatusCode::kFailedPrecondition, HasSubstr("is the port free")));
}

TEST(CertificateTest, RefusesWhatIsNotAHostAndAKeyThatIsAnothers) {
  EXPECT_THAT(MakeSelfSigned({"::1", "*.a.test"}).status(), IsOk());
  for (const char* host : {"", "a.test:443", "a,IP:10.0.0.1", "https://a.test"})
    EXPECT_THAT(MakeSelfSigned({host}).status(), StatusIs(StatusCode::kInvalidArgument)) << host;

  const TempFolder folder = NewFolder();
  const TlsIdentity one = Must(MakeSelfSigned({"a"}));
  WriteFiles(
      folder.path(),
      {{"crt", one.certificate}, {"key", one.key}, {"other", Must(MakeSelfSigned({"a"})).key}});
  EXPECT_EQ(Must(ReadTlsIdentity(folder.path() / "crt", folder.path() / "key")).key, one.key);
  EXPECT_THAT(ReadTlsIdentity(folder.path() / "crt", folder.path() / "other").status(),
              StatusIs(StatusCode::kInvalidArgument, HasSubstr("is not the key")));
}

TEST(TracingTest, SpansRecordedApartJoinUnderTheTasksRoot) {
  absl::Mutex mutex;
  std::vector<Json> spans;
  const HttpServer collector([&](const ServedRequest& request) {
    if (request.path != "/v1/traces") return ServedResponse{.status = 404};
    const Json body = Must(ParseJson(request.body));
    const absl::MutexLock lock(mutex);
    for (const Json& span : body.at("resourceSpans").at(0).at("scopeSpans").at(0).at("spans"))
      spans.push_back(span);
    return ServedResponse{.pieces = {"{}"}};
  });
  const absl::Time start = absl::FromUnixSeconds(1000);
  {
    const Tracing unconfigured("worker");
    EXPECT_FALSE(IsTracing());
  }
  setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url().c_str(), 1);
  setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json", 1);
  {
    const Tracing tracing("worker");
    RecordSpan("task_1", "check", start, start + absl::Seconds(2), {{"k", "v"}},
               absl::InternalError("a command's output"));
  }
  {
    const Tracing tracing("controller");
    RecordTaskSpan("task_1", start, start + absl::Seconds(5));
  }
  unsetenv("OTEL_EXPORTER_OTLP_ENDPOINT");

  const absl::MutexLock lock(mutex);
  ASSERT_THAT(spans, SizeIs(2));
  EXPECT_EQ(spans[0]["traceId"], TraceId("task_1"));
  EXPECT_EQ(spans[1]["traceId"], TraceId("task_1"));
  EXPECT_EQ(spans[0]["parentSpanId"], spans[1]["spanId"]);
  EXPECT_FALSE(spans[1].contains("parentSpanId"));
  EXPECT_EQ(spans[0]["endTimeUnixNano"], "1002000000000");
  EXPECT_EQ(spans[0]["status"]["message"], "INTERNAL");
}

}  // namespace
}  // namespace snodo::test
