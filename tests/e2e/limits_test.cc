// Input far past each limit is refused or cut short, and costs little memory and processor time.
#include "common/base/limits.h"

#include <sys/resource.h>

#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
constexpr int kCostFactor = 20;
#else
constexpr int kCostFactor = 1;
#endif

constexpr size_t kHugeBytes = 3000 * limits::kMiB;

class LimitsTest : public EndToEnd {
 protected:
  // The stack inherits the cap from the command that starts it.
  LimitsTest() {
    machine.snodo.insert(machine.snodo.begin(),
                         {"prlimit", absl::StrCat("--cpu=", 20 * kCostFactor)});
    project.Govern({});
    machine.StartStack();
    for (const char* name : {"snodo-controller", "snodo-worker"})
      servers_[name] = machine.StackProcess(name);
  }

  void ExpectPeaksBelow(int megabytes) const {
    for (const auto& [name, pid] : servers_) {
      int kilobytes = 0;
      ASSERT_TRUE(RE2::PartialMatch(Contents(absl::StrCat("/proc/", pid, "/status")),
                                    R"(VmHWM:\s+(\d+))", &kilobytes));
      EXPECT_LT(kilobytes / 1024, megabytes * kCostFactor) << name;
    }
    rusage commands{};
    getrusage(RUSAGE_CHILDREN, &commands);
    EXPECT_LT(commands.ru_maxrss / 1024, megabytes * kCostFactor);
  }

  // It takes no room on the disk.
  void WriteHuge(const std::string& path) const {
    project.Write({{path, ""}});
    resize_file(project.folder() / path, kHugeBytes);
  }

 private:
  std::map<std::string, pid_t> servers_;
};

TEST_F(LimitsTest, AProtocolThatIsHugeDeepOrABombOfAliases) {
  std::string bomb = "a0: &a0 [x]\n";
  for (int i = 1; i < 60; ++i)
    absl::StrAppendFormat(&bomb, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
  for (const std::string& text : {bomb, "a: " + std::string(500'000, '[')}) {
    project.Write({{".snodo/protocol.yml", text}});
    EXPECT_THAT(project.Snodo({"run", "true"}).err,
                ::testing::ContainsRegex("limit|more than 100 deep"));
  }
  WriteHuge(".snodo/protocol.yml");
  EXPECT_THAT(project.Snodo({"run", "true"}).err, HasSubstr("limit"));
  ExpectPeaksBelow(200);
}

TEST_F(LimitsTest, AnEndlessSpec) {
  Words pipe = {"sh", "-c", R"(yes | "$@" run -)", "sh"};
  pipe.append_range(machine.snodo);
  EXPECT_THAT(machine.Run(pipe, project.folder()).err, HasSubstr("limit"));
  ExpectPeaksBelow(100);
}

TEST_F(LimitsTest, AHugeFileAndTooManyFiles) {
  for (const std::string spec : {"truncate -s 3000M huge", "seq 25000 | xargs touch"})
    EXPECT_THAT(TextMember(project.RunTask(spec), "reason"), HasSubstr("over the limit"));
  ExpectPeaksBelow(100);
}

TEST_F(LimitsTest, AFileOfTooManyLines) {
  EXPECT_THAT(TextMember(project.RunTask("yes '' | head -c 20M > blank"), "reason"),
              HasSubstr("blank is over the limit of 2000000 lines"));
  ExpectPeaksBelow(200);
}

TEST_F(LimitsTest, AFloodOfOutput) {
  project.Govern({}, {{"check.sh", "yes | head -c 1000M"}});
  EXPECT_THAT(project.RunTask("yes | head -c 1000M; touch file"), EndsAs("landed"));
  ExpectPeaksBelow(100);
}

TEST_F(LimitsTest, ADiffTooLongForAJudge) {
  project.UseModels(models);
  project.Govern({.validators = {"{validator_id: judge, validator_type: llm, evaluation_phase: "
                                 "post_execute, criteria: [c]}"}});
  EXPECT_THAT(project.RunTask("seq 500000 > lines"), EndsAs("escalated"));
  ExpectPeaksBelow(200);
}

TEST_F(LimitsTest, AMessageThatIsTooLarge) {
  v1::SubmitTaskRequest request;
  request.mutable_spec()->assign(limits::kMessageBytes + 1, 'x');
  grpc::ClientContext context;
  v1::SubmitTaskResponse response;
  EXPECT_EQ(
      machine.Connect().stub<TaskStub>().SubmitTask(&context, request, &response).error_code(),
      grpc::RESOURCE_EXHAUSTED);
  ExpectPeaksBelow(200);
}

}  // namespace
}  // namespace snodo::test
