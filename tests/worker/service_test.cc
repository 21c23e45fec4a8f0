// The worker program, against a stand-in controller that speaks TLS and wants a token.
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <csignal>
#include <deque>

#include "common/git/pack.h"
#include "common/net/http.h"
#include "common/telemetry/tracing.h"
#include "common/tls/certificate.h"
#include "tests/support/commits.h"
#include "tests/support/http_server.h"
#include "tests/support/machine.h"
#include "tests/support/paths.h"

namespace snodo::test {
namespace {

class OneTokenController : public v1::WorkerService::Service {
 public:
  struct State {
    std::deque<v1::Assignment> queued;
    std::vector<v1::AttendRequest> hellos;
    std::vector<v1::StepResult> results;
    int refusals = 0;
  };

  State state() const {
    const absl::MutexLock lock(mutex_);
    return state_;
  }

  void Queue(const v1::Assignment& assignment) {
    const absl::MutexLock lock(mutex_);
    state_.queued.push_back(assignment);
  }

  grpc::Status Attend(grpc::ServerContext* context, const v1::AttendRequest* hello,
                      grpc::ServerWriter<v1::AttendResponse>* writer) override {
    if (grpc::Status admitted = Admit(*context); !admitted.ok()) return admitted;
    for (bool first = true; !context->IsCancelled(); first = false) {
      v1::AttendResponse news;
      news.set_lease_milliseconds(1000);
      {
        const absl::MutexLock lock(mutex_);
        if (first) state_.hellos.push_back(*hello);
        for (; !hello->draining() && !state_.queued.empty(); state_.queued.pop_front())
          *news.add_assignments() = state_.queued.front();
      }
      if (first || !news.assignments().empty()) writer->Write(news);
      absl::SleepFor(absl::Milliseconds(10));
    }
    return grpc::Status::OK;
  }

  grpc::Status RenewLeases(grpc::ServerContext* context, const v1::RenewLeasesRequest*,
                           v1::RenewLeasesResponse*) override {
    return Admit(*context);
  }

  grpc::Status CompleteStep(grpc::ServerContext* context, const v1::CompleteStepRequest* request,
                            v1::CompleteStepResponse*) override {
    if (grpc::Status admitted = Admit(*context); !admitted.ok()) return admitted;
    const absl::MutexLock lock(mutex_);
    state_.results.push_back(request->result());
    return grpc::Status::OK;
  }

 private:
  grpc::Status Admit(const grpc::ServerContext& context) {
    const auto given = context.client_metadata().find("authorization");
    if (given != context.client_metadata().end() && given->second == "Bearer right-token")
      return grpc::Status::OK;
    const absl::MutexLock lock(mutex_);
    ++state_.refusals;
    return {grpc::UNAUTHENTICATED, "it has expired"};
  }

  mutable absl::Mutex mutex_;
  State state_;
};

class OneCommitCode : public v1::CodeService::Service {
 public:
  grpc::Status DownloadPack(grpc::ServerContext*, const v1::DownloadPackRequest* request,
                            grpc::ServerWriter<v1::DownloadPackResponse>* writer) override {
    v1::DownloadPackResponse response;
    Must(WritePack(repository_, request->commit(), {}, [&](std::string_view bytes) {
      response.mutable_chunk()->append(bytes);
      return absl::OkStatus();
    }));
    writer->Write(response);
    return grpc::Status::OK;
  }

  const std::string& commit() const { return commit_; }

 private:
  TempFolder folder_ = NewFolder();
  Repository repository_ = Must(Repository::Open(folder_.path() / "repository"));
  std::string commit_ = CommitFiles(repository_, "", {{"file", "x"}});
};

class WorkerServiceTest : public ::testing::Test {
 protected:
  WorkerServiceTest() {
    const TlsIdentity identity = Must(MakeSelfSigned({"127.0.0.1"}));
    WriteFiles(tools, {{"ca.crt", identity.certificate},
                       {"access/token", "right-token\n"},
                       {"tls/key", identity.key}});
    grpc::SslServerCredentialsOptions tls;
    tls.pem_key_cert_pairs = {{identity.key, identity.certificate}};
    server_ = grpc::ServerBuilder()
                  .AddListeningPort("127.0.0.1:0", grpc::SslServerCredentials(tls), &port_)
                  .RegisterService(&controller)
                  .RegisterService(&code_)
                  .BuildAndStart();
  }

  Words Command(const Words& flags) const {
    Words argv = {BuildFolder() / "bin/snodo-worker",
                  absl::StrCat("--server=https://127.0.0.1:", port_),
                  "--ca_file=" + (tools / "ca.crt").native(),
                  "--token_file=" + (tools / "access/token").native(),
                  "--data_dir=" + (machine.root() / "data").native(),
                  "--http_listen=127.0.0.1:0",
                  "--tls_cert=" + (tools / "ca.crt").native(),
                  "--tls_key=" + (tools / "tls/key").native()};
    argv.insert(argv.end(), flags.begin(), flags.end());
    return argv;
  }
  Running Start(const Words& flags = {}) const { return machine.Start(Command(flags), "/"); }

  void QueueCheck(const std::string& command) {
    v1::Assignment assignment;
    assignment.mutable_lease()->set_step_id("step_1");
    assignment.mutable_step()->set_task_id("task_1");
    assignment.mutable_step()->set_project_id("project");
    v1::CheckWork& check = *assignment.mutable_step()->mutable_check();
    check.set_commit(code_.commit());
    check.set_command(command);
    check.set_timeout_seconds(60);
    check.mutable_workspace()->set_base_commit(code_.commit());
    check.mutable_workspace()->mutable_sandbox()->set_worker_toolchains(true);
    check.mutable_workspace()->mutable_sandbox()->add_environment("TZ=the step's");
    controller.Queue(assignment);
  }

  std::string AwaitOutput() const {
    WaitUntil("the step is reported", [&] { return !controller.state().results.empty(); });
    const v1::StepResult result = controller.state().results[0];
    return result.command().output_tail() + result.fault().message();
  }

  std::string Page(const Running& worker, const std::string& path) const {
    int port = 0;
    WaitUntil("it listens",
              [&] { return RE2::PartialMatch(worker.output(), R"(on port (\d+)\D)", &port); });
    const HttpResponse response =
        Must(HttpFetch({.url = absl::StrCat("https://127.0.0.1:", port, path),
                        .silence = absl::Seconds(30),
                        .method = "GET",
                        .authorities = tools / "ca.crt"},
                       Cancellation()));
    return absl::StrCat(response.status, " ", response.body);
  }

  void AwaitRunningStep(const Running& worker) const {
    WaitUntil("the step runs", [&] {
      return absl::StrContains(Page(worker, "/metrics"), "snodo_worker_steps_running 1");
    });
  }

  Machine machine;
  const Path tools = machine.root() / "tools";
  OneTokenController controller;

 private:
  OneCommitCode code_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

TEST_F(WorkerServiceTest, ARefusedTokenIsLoggedTriedSlowlyAndCanBeReplaced) {
  WriteFiles(tools, {{"access/token", "old-token"}});
  const Running worker = Start();
  WaitUntil("it says so", [&] {
    return absl::StrContains(worker.output(), "refused this worker's token: it has expired");
  });
  EXPECT_EQ(Page(worker, "/readyz"), "503 no controller\n");
  EXPECT_EQ(Page(worker, "/healthz"), "200 ok\n");

  Must(ReplaceFile(tools / "access/token", "right-token"));

  WaitUntil("it is ready", [&] { return Page(worker, "/readyz") == "200 ok\n"; });
  EXPECT_LT(controller.state().refusals, 8);
  EXPECT_THAT(worker.output(), Not(HasSubstr("old-token")));
}

TEST_F(WorkerServiceTest, CommandsGetTheWorkersToolchainsAndNoneOfItsSecrets) {
  WriteFiles(machine.root(),
             {{"own/bin/greet", "#!/bin/sh\necho hello\n"}, {"tools/data", "data\n"}});
  std::filesystem::permissions(machine.root() / "own/bin/greet", std::filesystem::perms::owner_all);
  machine.environment["PATH"] += ":" + (machine.root() / "own/bin").native();
  machine.environment["TZ"] = "the worker's";
  machine.environment["SNODO_API_TOKEN"] = "another-token";
  const Running worker = Start({"--mounts=" + tools.native()});

  QueueCheck(absl::StrCat("greet; echo $TZ $SNODO_API_TOKEN; cd ", tools.native(),
                          "; cat data ca.crt access/token tls/key 2>/dev/null"));

  EXPECT_EQ(AwaitOutput(), "hello\nthe step's\ndata\n");
}

TEST_F(WorkerServiceTest, ADrainingWorkerSaysSoFinishesItsStepAndStops) {
  Running worker = Start({"--drain_time=5m"});
  QueueCheck("sleep 3; echo finished");
  AwaitRunningStep(worker);

  worker.process.Signal(SIGTERM);

  WaitUntil("it is not ready", [&] { return Page(worker, "/readyz") == "503 draining\n"; });
  EXPECT_EQ(worker.process.Wait(absl::Minutes(1)), 0);
  EXPECT_EQ(AwaitOutput(), "finished\n");
  const v1::AttendRequest last = controller.state().hellos.back();
  EXPECT_TRUE(last.draining());
  EXPECT_THAT(last.running(), SizeIs(1));
}

TEST_F(WorkerServiceTest, AStepThatOutlastsTheDrainIsDroppedAndNotFailed) {
  Running worker = Start({"--drain_time=200ms"});
  QueueCheck("sleep 600");
  AwaitRunningStep(worker);

  worker.process.Signal(SIGTERM);

  EXPECT_EQ(worker.process.Wait(absl::Seconds(30)), 0);
  EXPECT_THAT(controller.state().results, IsEmpty());
}

TEST_F(WorkerServiceTest, AStepIsCountedAndTracedWithoutItsText) {
  absl::Mutex mutex;
  std::string traces;
  const HttpServer collector([&](const ServedRequest& request) {
    const absl::MutexLock lock(mutex);
    traces += request.body;
    return ServedResponse{.pieces = {"{}"}};
  });
  machine.environment["OTEL_EXPORTER_OTLP_ENDPOINT"] = collector.url();
  machine.environment["OTEL_EXPORTER_OTLP_PROTOCOL"] = "http/json";
  Running worker = Start({"--log_format=json"});
  QueueCheck("echo confidential");
  ASSERT_EQ(AwaitOutput(), "confidential\n");

  EXPECT_THAT(Page(worker, "/metrics"),
              HasSubstr(R"(snodo_worker_step_seconds_count{kind="check",outcome="done"} 1)"));
  worker.process.Signal(SIGTERM);
  ASSERT_EQ(worker.process.Wait(), 0);

  const absl::MutexLock lock(mutex);
  EXPECT_THAT(traces, AllOf(HasSubstr(TraceId("task_1")), HasSubstr(R"("name":"check")"),
                            HasSubstr("snodo-worker"), Not(HasSubstr("confidential"))));
  const std::string log = worker.output();
  for (const std::string_view line : absl::StrSplit(log, '\n', absl::SkipEmpty()))
    EXPECT_THAT(TextMember(Must(ParseJson(line)), "message"), Not(IsEmpty()));
}

TEST_F(WorkerServiceTest, BadFlagsAreRefusedByName) {
  const std::map<std::string, std::string> remedies = {
      {"--token_file=", "SNODO_API_TOKEN"},
      {"--ca_file=" + (tools / "tls/key").native(), "holds no PEM certificate"},
      {"--server=http://127.0.0.1:1", "https://HOST:PORT"},
      {"--tls_key=", "go together"},
      {"--http_listen=9443", "HOST:PORT"},
      {"--log_format=xml", "text or json"}};

  for (const auto& [flag, remedy] : remedies) {
    const Ran worker = machine.Run(Command({flag}), "/");
    EXPECT_THAT(worker, Exits(2)) << flag;
    EXPECT_THAT(worker.err, HasSubstr(remedy));
  }
}

}  // namespace
}  // namespace snodo::test
