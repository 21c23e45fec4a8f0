// The real coders from npm, against the scripted model server. `./dev test --real-coders` runs
// these.
#include <absl/strings/match.h>

#include "tests/support/own_network.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

// Each coder's task is carried out with its own shell tool.
constexpr const char* kWork =
    "echo 'add() { expr $1 + $2; }' > add.sh; expr 6 + 36 | sed s,^,made-,";

class RealCoderTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (GetEnv("SNODO_REAL_CODERS").empty()) GTEST_SKIP() << "run `./dev test --real-coders`";
  }

  // `program` is a path among the packages.
  static void Check(const std::string& coder, const Path& program, const std::string& name,
                    const ModelAnswer& shell, const std::string& model = "") {
    if (!EnterOwnNetwork()) return;
    ModelServer models([&](const ModelCall& call) {
      if (call.role != ModelCall::Role::kOther) return Agreeable(call);
      if (absl::StrContains(call.text, "Be refused"))
        return ModelAnswer{.text = "as scripted", .status = 400};
      return call.turn == 0 ? shell : ModelAnswer{.text = "It is done."};
    });
    models.ServeOtherClients();
    Machine machine;
    const UserProject project(machine);
    const Path packages = GetEnv("SNODO_REAL_CODERS");
    Must(MakeFolders(machine.root() / "coders/bin"));
    std::filesystem::create_symlink(packages / program, machine.root() / "coders/bin" / name);
    machine.environment["PATH"].insert(0, (machine.root() / "coders/bin:").native());
    project.UseModels(models, absl::StrCat("  google: {base_url: '", models.gemini_url(),
                                           "', api_key: ", kProviderKey, "}\n  local: {base_url: '",
                                           models.base_url(), "', api_key: ", kProviderKey,
                                           "}\nsandbox: {mounts: ['", packages.native(), "']}\n"));
    project.Govern({.validators = {"{validator_id: after, validator_type: llm, evaluation_phase: "
                                   "post_execute, criteria: [c]}"}},
                   {{"check.sh", ". ./add.sh; test $(add 2 3) = 5"}});
    Words flags = {"--coder", coder};
    if (!model.empty()) flags.insert(flags.end(), {"--model", absl::StrCat(coder, "/", model)});

    const Json payload = project.RunTask("Add a shell function that adds", flags);

    ASSERT_THAT(payload, EndsAs("landed"));
    EXPECT_EQ(project.Git({"show", "--name-only", "--format="}), "add.sh");
    EXPECT_THAT(TextMember(payload, "coder_version"), ::testing::ContainsRegex("[0-9]+\\.[0-9]+"));
    EXPECT_THAT(project.Events("network_refused"), IsEmpty());
    const std::vector<ModelCall> calls = models.calls(ModelCall::Role::kOther);
    ASSERT_THAT(calls, SizeIs(2));
    EXPECT_THAT(calls[1].text, AllOf(HasSubstr("Add a shell function"), HasSubstr("made-42")));
    const Json usage =
        project.Payload({"meta", TextMember(payload, "task_id")})["usage"]["by_role"]["coder"];
    EXPECT_EQ(usage["prompt_tokens"], 200);
    EXPECT_EQ(usage["completion_tokens"], 40);

    const Json refused = project.RunTask("Be refused", flags);
    EXPECT_THAT(refused, EndsAs("execution_error"));
    EXPECT_THAT(TextMember(refused, "reason"), HasSubstr("as scripted"));
  }

  static void CheckOpencode(const std::string& coder, const std::string& model) {
    Check(coder, "opencode-linux-x64/bin/opencode", "opencode",
          UseTool("bash", {{"command", kWork}, {"description", "Write it"}}), model);
  }
};

TEST_F(RealCoderTest, Claude) {
  Check("claude-cli", "@anthropic-ai/claude-code-linux-x64/claude", "claude",
        UseTool("Bash", {{"command", kWork}}));
}

TEST_F(RealCoderTest, Codex) {
  Check("codex-cli", "@openai/codex/bin/codex.js", "codex",
        UseTool("exec",
                absl::StrCat("text(await tools.exec_command(", DumpJson({{"cmd", kWork}}), "))")));
}

TEST_F(RealCoderTest, Gemini) {
  Check("gemini-cli", "@google/gemini-cli/bundle/gemini.js", "gemini",
        UseTool("run_shell_command", {{"command", kWork}}));
}

TEST_F(RealCoderTest, OpencodeServer) { CheckOpencode("opencode", ""); }
TEST_F(RealCoderTest, OpencodeOnAnthropic) {
  CheckOpencode("opencode-cli", "anthropic/claude-sonnet-5-6");
}
TEST_F(RealCoderTest, OpencodeOnResponses) { CheckOpencode("opencode-cli", "openai/gpt-6-luna"); }
TEST_F(RealCoderTest, OpencodeOnChat) { CheckOpencode("opencode-cli", "local/some-model"); }
TEST_F(RealCoderTest, OpencodeOnGemini) {
  CheckOpencode("opencode-cli", "gemini/gemini-3.8-flash");
}

}  // namespace
}  // namespace snodo::test
