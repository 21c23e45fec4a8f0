// Who may call what, on a team server.
#include <absl/strings/escaping.h>
#include <google/protobuf/descriptor.h>
#include <grpcpp/support/sync_stream.h>

#include "common/base/text.h"
#include "common/client/route.h"
#include "common/client/tokens.h"
#include "tests/support/paths.h"
#include "tests/support/team.h"

namespace snodo::test {
namespace {

using google::protobuf::Message;
using google::protobuf::MethodDescriptor;

// Each letter is a kind of caller who is let in; all others are turned away.
//   n no token   e expired   r revoked   o a member of another project   v viewer   a agent
//   p person     A the project's administrator   S the server's
//   w a worker with the lease that the call names   i a worker with none
const std::map<std::string, std::string> kAllowed = {
    {"StartLogin", "nerovapASwi"},
    {"FinishLogin", "nerovapASwi"},
    {"WhoAmI", "ovapASwi"},
    {"Logout", "ovapASwi"},
    {"GetServerStatus", "ovapAS"},
    {"DeleteSessions", "ovapAS"},
    {"ListSessions", "ovapAS"},
    {"ListAgents", "ovapAS"},
    {"OpenProject", "vapA"},
    {"GetProtocol", "vapA"},
    {"ListProtocols", "vapA"},
    {"ListAuditEvents", "vapA"},
    {"GetCheckpoint", "vapA"},
    {"ReadAuditLog", "vapA"},
    {"GetAttestations", "vapA"},
    {"CopyAuditLog", "apA"},
    {"ImportAuditLog", "S"},
    {"RotateSigningKey", "S"},
    {"TestNotifications", "S"},
    {"GetTask", "vapA"},
    {"ListTasks", "vapA"},
    {"ListJobs", "vapA"},
    {"ListLanes", "vapA"},
    {"GetTaskDiff", "vapA"},
    {"WatchTask", "vapA"},
    {"GetPlan", "vapA"},
    {"ListPlans", "vapA"},
    {"WatchPlan", "vapA"},
    {"FindSignals", "vapA"},
    {"ReplayProtocol", "vapA"},
    {"RecordReadiness", "apA"},
    {"AdmitToolCall", "apA"},
    {"RunTests", "apA"},
    {"ReadRequestText", "apA"},
    {"ActOnRequest", "apA"},
    {"ChangeMode", "apA"},
    {"CheckProviders", "apA"},
    {"SubmitTask", "apA"},
    {"GetChangeRequest", "apA"},
    {"RetryTask", "apA"},
    {"ProposeDecision", "apA"},
    {"LandTask", "apA"},
    {"RedeliverTask", "apA"},
    {"ReportDelivery", "apA"},
    {"CancelTask", "apA"},
    {"AbandonTask", "apA"},
    {"RunPlan", "apA"},
    {"AnswerPlan", "apA"},
    {"CancelPlan", "apA"},
    {"DeletePlan", "apA"},
    {"DecideTask", "pA"},
    {"ReviewTask", "pA"},
    {"CompleteTask", "pA"},
    {"CompletePlanTask", "pA"},
    {"ApplyProtocol", "A"},
    {"ClearVerdictCache", "A"},
    {"StartAgentThread", "A"},
    {"SetGrant", "AS"},
    {"ListGrants", "AS"},
    {"SavePrincipal", "S"},
    {"ListPrincipals", "S"},
    {"CreateToken", "S"},
    {"ListTokens", "S"},
    {"RevokeToken", "S"},
    {"SaveProject", "S"},
    {"ListProjects", "S"},
    {"ChangeSettings", "S"},
    {"ListSettings", "S"},
    {"SumUsage", "ovapAS"},
    {"ListProviders", "vapA"},
    {"WatchRecon", "vapA"},
    {"WatchProject", "vapA"},
    {"CreateConsoleLink", "ovpAS"},
    {"ListConsoleProjects", "ovapAS"},
    {"SearchEvents", "vapA"},
    {"VerifyAuditLog", "vapA"},
    {"DescribeProtocol", "vapA"},
    {"ListRecentPlans", "vapA"},
    {"GetTrends", "vapA"},
    {"AttendConsole", "pA"},
    {"RelayApproval", "pA"},
    {"AnswerRelay", "pA"},
    {"ListModels", "apA"},
    {"StartRecon", "apA"},
    {"StartProbe", "apA"},
    {"GetDeliberation", "vapA"},
    {"ListDeliberations", "vapA"},
    {"WatchDeliberation", "vapA"},
    {"ReadTranscript", "vapA"},
    {"StartDeliberation", "apA"},
    {"ResumeDeliberation", "apA"},
    {"CancelDeliberation", "apA"},
    {"ImplementDecision", "apA"},
    {"SettleCalls", "wi"},
    {"ReserveCall", "w"},
    {"Attend", "wi"},
    {"RenewLeases", "wi"},
    {"ReportProgress", "w"},
    {"SaveCheckpoint", "w"},
    {"ListCheckpoints", "w"},
    {"CompleteStep", "w"},
    {"FindCommits", "vapAw"},
    {"DownloadPack", "vapAw"},
    {"UploadPack", "apAw"},
};

std::vector<const MethodDescriptor*> EveryMethod() {
  std::vector<const MethodDescriptor*> methods;
  for (const std::string& name : Must(ListFolder(SourceFolder() / "proto/snodo/v1"))) {
    const auto* file =
        google::protobuf::DescriptorPool::generated_pool()->FindFileByName("snodo/v1/" + name);
    if (file == nullptr) throw std::runtime_error(name + " is not linked into this test");
    for (int s = 0; s < file->service_count(); ++s) {
      for (int m = 0; m < file->service(s)->method_count(); ++m)
        methods.push_back(file->service(s)->method(m));
    }
  }
  // These two end what the others rely on.
  std::ranges::stable_sort(methods, {}, [](const MethodDescriptor* method) {
    return method->name() == "Logout" ? 2 : method->name() == "CompleteStep" ? 1 : 0;
  });
  return methods;
}

class AccessTest : public ::testing::Test {
 protected:
  AccessTest() {
    team.admin().Govern({.execution = "delivery: merge_queue"});
    team.Share();
  }

  std::string TokenFor(const std::string& name) {
    return TextMember(team.Admin({"token", "create", name}), "token");
  }

  v1::Lease TakeLease(const std::string& token) {
    v1::AttendRequest hello;
    hello.set_worker("one");
    hello.set_slots(1);
    v1::Lease lease;
    team.Connect(token)
        .Read(&WorkerStub::Attend, hello,
              [&](const v1::AttendResponse& news) {
                if (news.assignments().empty()) return absl::OkStatus();
                lease = news.assignments(0).lease();
                return absl::CancelledError();
              })
        .IgnoreError();
    return lease;
  }

  // With a request that names the project, the task or the lease, and nothing else.
  bool IsLetIn(const MethodDescriptor& method, const std::shared_ptr<grpc::Channel>& channel,
               const v1::Lease& lease) {
    auto* factory = google::protobuf::MessageFactory::generated_factory();
    const std::unique_ptr<Message> request(factory->GetPrototype(method.input_type())->New());
    const std::unique_ptr<Message> response(factory->GetPrototype(method.output_type())->New());
    for (const auto& [name, value] : {std::pair("project_id", team.project_id()),
                                      {"task_id", lease.task_id()},
                                      {"id", lease.task_id()}}) {
      if (const auto* field = method.input_type()->FindFieldByName(name))
        request->GetReflection()->SetString(request.get(), field, value);
    }
    if (const auto* field = method.input_type()->FindFieldByName("lease"))
      request->GetReflection()->MutableMessage(request.get(), field)->CopyFrom(lease);
    const std::string path = absl::StrCat("/", method.service()->full_name(), "/", method.name());
    grpc::ClientContext context;
    const std::unique_ptr<grpc::ClientReaderWriter<Message, Message>> call(
        grpc::internal::ClientReaderWriterFactory<Message, Message>::Create(
            channel.get(), {path.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING}, &context));
    call->WriteLast(*request, {});
    const bool answered = call->Read(response.get());
    if (answered) context.TryCancel();
    const absl::Status status = FromGrpc(call->Finish());
    EXPECT_FALSE(absl::IsUnimplemented(status) || absl::IsUnavailable(status) ||
                 absl::IsInternal(status) || absl::IsResourceExhausted(status))
        << path << ": " << status;
    return answered || !(absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status) ||
                         absl::IsAborted(status));
  }

  Team team{1, {"--lease", "10m"}};
};

TEST_F(AccessTest, EveryMethodLetsInExactlyThoseThatItsRowNames) {
  std::map<char, std::string> tokens = {{'n', ""},
                                        {'w', Contents(team.keys() / "worker.token")},
                                        {'p', team.Add("pat").token},
                                        {'v', team.Add("val", {"--access", "viewer"}).token},
                                        {'A', team.Add("ada", {"--access", "admin"}).token}};
  team.Admin({"project", "add", "--project", "another", "--remote", "/nowhere"});
  tokens['o'] = team.Add("otto", {"--project", "another", "--access", "admin"}).token;
  team.Admin({"person", "add", "sam", "--admin"});
  tokens['S'] = TokenFor("sam");
  team.Admin({"worker", "add", "idle"});
  tokens['i'] = TokenFor("idle");
  tokens['e'] = TokenFor("admin");
  team.Sql("UPDATE tokens SET expire_time = now() WHERE hash = '" + Sha256Hex(tokens['e']) + "'");
  tokens['r'] = TokenFor("admin");
  team.Admin({"token", "revoke", "tok_" + Sha256Hex(tokens['r']).substr(0, 12)});
  const Teammate& agent = team.Add("bot", {}, {"agent", "--sponsor", "pat"});
  tokens['a'] = agent.token;
  const Running run = agent.project->StartSnodo({"run", "touch x"});
  const v1::Lease lease = TakeLease(tokens['w']);
  std::map<char, std::shared_ptr<grpc::Channel>> channels;
  for (const auto& [kind, token] : tokens) {
    const Route route = Must(RouteTo(team.AddressFor(token)));
    channels[kind] = grpc::CreateChannel(route.target, route.credentials);
  }

  const std::vector<const MethodDescriptor*> methods = EveryMethod();
  for (const MethodDescriptor* method : methods) {
    const std::string name(method->name());
    ASSERT_TRUE(kAllowed.contains(name)) << name << " has no row";
    std::string let_in;
    for (const char kind : std::string("nerovapASiw")) {
      if (IsLetIn(*method, channels.at(kind), lease)) let_in += kind;
    }
    EXPECT_THAT(let_in, ::testing::UnorderedElementsAreArray(kAllowed.at(name)))
        << name << " let in " << let_in;
  }
  EXPECT_EQ(methods.size(), kAllowed.size());
}

TEST_F(AccessTest, ListsThatSpanProjectsShowOnlyTheCallersOwn) {
  team.AddWorker();
  ASSERT_THAT(team.admin().RunTask("touch x"), EndsAs("landed"));
  team.Admin({"project", "add", "--project", "another", "--remote", "/nowhere"});
  const UserProject& outsider =
      *team.Add("otto", {"--project", "another", "--access", "admin"}).project;
  const UserProject& member = *team.Add("pat").project;

  EXPECT_THAT(outsider.Payload({"session", "list"})["sessions"], IsEmpty());
  EXPECT_THAT(outsider.Payload({"agent", "list"})["agents"], IsEmpty());
  EXPECT_THAT(outsider.Payload({"session", "prune", "--days", "0"})["deleted"], IsEmpty());
  EXPECT_THAT(member.Payload({"session", "prune", "--days", "0"})["deleted"], IsEmpty());
  EXPECT_THAT(member.Payload({"session", "list"})["sessions"], SizeIs(1));
  EXPECT_THAT(member.Snodo({"status", "--metrics"}), Exits(1));
}

TEST_F(AccessTest, ARevokedTokenEndsItsOpenStreamAndOnlyHashesAreStored) {
  const Teammate& pat = team.Add("pat");
  Running run = pat.project->StartSnodo({"run", "touch x"});
  WaitUntil("it waits for a worker", [&] { return absl::StrContains(run.output(), "no worker"); });
  const std::string task = team.admin().Payload({"task", "list"})["tasks"][0]["task_id"];
  EXPECT_THAT(team.Add("sue").project->Snodo({"job", "cancel", task}).err,
              HasSubstr("that is for pat"));

  team.Admin({"person", "disable", "pat"});

  EXPECT_EQ(run.process.Wait(), 1);
  EXPECT_THAT(run.output(), HasSubstr("has been revoked"));
  const ProcessOutput dump = Must(RunProcess({.argv = {"pg_dump", team.DatabaseAddress()}}));
  EXPECT_THAT(dump.out, HasSubstr(Sha256Hex(pat.token)));
  for (const std::string& secret : {pat.token, std::string(kHostToken)})
    EXPECT_FALSE(absl::StrContains(dump.out, secret) ||
                 absl::StrContains(dump.out, absl::BytesToHexString(secret)));
  EXPECT_THAT(team.admin().Snodo({"audit", "export", "--server"}).out,
              AllOf(HasSubstr("api_token_created"), HasSubstr("\"disabled\": true")));
  EXPECT_THAT(team.admin().Snodo({"audit", "verify", "--server"}), Exits(0));
}

TEST_F(AccessTest, NothingThatACallerSendsChoosesTheRulesAKeysAddressOrTheSandbox) {
  const ModelServer models;
  const ModelServer callers_own;
  team.UseModels(models);
  team.AddWorker();
  const UserProject& admin = team.admin();
  const std::string lax = admin.Payload({"protocol", "history"})["versions"][0]["protocol_hash"];
  admin.Govern({.execution = "delivery: merge_queue",
                .validators = {"{validator_id: judge, validator_type: llm, criteria: [c]}"}});
  ASSERT_THAT(admin.Snodo({"protocol", "apply"}), Exits(0));
  const Teammate& pat = team.Add("pat");

  v1::SubmitTaskRequest request;
  request.set_request_id("1");
  request.set_project_id(team.project_id());
  request.set_spec("env > seen");
  request.mutable_author()->set_name("Pat");
  request.mutable_author()->set_email("pat@example.com");
  v1::Launch& launch = *request.mutable_launch();
  launch.set_mode("work");
  launch.mutable_checkout()->set_branch("main");
  launch.mutable_checkout()->set_subdirectory("elsewhere");
  launch.mutable_checkout()->mutable_remote()->set_url("/nowhere");
  launch.mutable_settings()->mutable_sandbox()->add_environment("PLANTED=1");
  v1::ModelEndpoint& endpoint =
      *(*launch.mutable_settings()->mutable_judge_models())["judge"].add_endpoints();
  endpoint.set_provider("anthropic");
  endpoint.set_base_url(callers_own.base_url());
  launch.set_protocol_hash(lax);
  EXPECT_THAT(team.Connect(pat.token).Call(&TaskStub::SubmitTask, request),
              StatusIs(StatusCode::kAborted));
  launch.set_protocol_hash(
      TextMember(admin.Payload({"protocol", "history"})["versions"][0], "protocol_hash"));
  const std::string task =
      Must(team.Connect(pat.token).Call(&TaskStub::SubmitTask, request)).task().id();

  const Json payload = pat.project->Payload({"task", "pull", task});
  EXPECT_THAT(payload, EndsAs("landed"));
  EXPECT_THAT(callers_own.calls(), IsEmpty());
  EXPECT_THAT(models.calls_to("judge"), SizeIs(1));
  EXPECT_THAT(
      team.git.Git({"show", "main:seen"}),
      AllOf(Not(HasSubstr("PLANTED")), Not(HasSubstr(kProviderKey)), Not(HasSubstr("snodo_"))));
  EXPECT_THAT(pat.project->Snodo({"run", "touch y", "--model", "claude-lenient"}).err,
              HasSubstr("server.allowed_models"));
  team.Admin({"config", "set", "server.allowed_models", "claude-lenient"});
  EXPECT_THAT(pat.project->RunTask("touch y", {"--model", "claude-lenient"}), EndsAs("landed"));
  EXPECT_EQ(models.calls_to("judge").back().model, "claude-lenient");
}

}  // namespace
}  // namespace snodo::test
