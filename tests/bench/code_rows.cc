#include "tests/bench/code_rows.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <iostream>

#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

constexpr const char* kWork = "echo 'add() { expr $1 + $2; }' > add.sh";

struct Timing {
  double first_request;
  double whole;
  double megabytes;
};

// A small repository, and a model that has the agent run one command and stop.
class Stage {
 public:
  explicit Stage(const std::optional<ModelAnswer>& command) {
    project_.Commit({{"README.md", "A project\n"}, {"main.py", "print(1)\n"}});
    project_.UseModels(models);
    models.ServeOtherClients();
    models.Script([this, command](const ModelCall& call) {
      if (calls_++ == 0) first_request_nanos_ = absl::GetCurrentTimeNanos();
      return command && call.turn == 0 ? *command : ModelAnswer{.text = "It is done."};
    });
  }

  Timing Run(const Words& argv) {
    calls_ = 0;
    const absl::Time start = absl::Now();
    Running agent = machine.Start(argv, project_.folder());
    int status = 0;
    rusage usage{};
    wait4(agent.process.pid(), &status, 0, &usage);
    const absl::Time end = absl::Now();
    agent.process.Release();
    if (status != 0) throw std::runtime_error(agent.output());
    return {absl::ToDoubleMilliseconds(absl::FromUnixNanos(first_request_nanos_) - start),
            absl::ToDoubleMilliseconds(end - start), static_cast<double>(usage.ru_maxrss) / 1024};
  }

  // Medians, after one run to warm up.
  void Report(const char* name, const Words& argv) {
    constexpr int kRuns = 7;
    Run(argv);
    std::vector<double> first(kRuns);
    std::vector<double> whole(kRuns);
    std::vector<double> memory(kRuns);
    for (int i = 0; i < kRuns; ++i) {
      Must(RemoveTree(project_.folder() / "add.sh"));
      const Timing timing = Run(argv);
      if (!project_.Has("add.sh"))
        throw std::runtime_error(absl::StrCat(name, " did not do the task"));
      std::tie(first[i], whole[i], memory[i]) =
          std::tie(timing.first_request, timing.whole, timing.megabytes);
    }
    std::cout << absl::StrFormat("%-12s %13.0f ms %10.0f ms %12.0f MB\n", name, Median(first),
                                 Median(whole), Median(memory))
              << std::flush;
  }

  ModelServer models;
  Machine machine;

 private:
  UserProject project_{machine};
  std::atomic<int> calls_ = 0;
  std::atomic<int64_t> first_request_nanos_ = 0;
};

void TimeOpencode(const Path& packages) {
  Stage stage(UseTool("bash", {{"command", kWork}, {"description", "Write it"}}));
  const Json provider = {
      {"npm", "@ai-sdk/anthropic"},
      {"models", {{"m", Json::object()}}},
      {"options", {{"baseURL", stage.models.base_url()}, {"apiKey", kProviderKey}}}};
  stage.machine.environment.insert(
      {{"OPENCODE_DISABLE_AUTOUPDATE", "1"},
       {"OPENCODE_DISABLE_MODELS_FETCH", "1"},
       {"OPENCODE_DISABLE_LSP_DOWNLOAD", "1"},
       {"npm_config_offline", "true"},
       {"OPENCODE_CONFIG_CONTENT",
        DumpJson({{"share", "disabled"}, {"provider", {{"scripted", provider}}}})}});
  stage.Report("opencode", {packages / "opencode-linux-x64/bin/opencode", "run", "--auto",
                            "--title", "t", "--model", "scripted/m", "Add it"});
}

void TimeCodex(const Path& packages) {
  Stage stage(UseTool(
      "exec", absl::StrCat("text(await tools.exec_command(", DumpJson({{"cmd", kWork}}), "))")));
  stage.machine.environment["KEY"] = kProviderKey;
  WriteFiles(
      stage.machine.root(),
      {{"home/.codex/config.toml",
        absl::StrCat("check_for_update_on_startup = false\napproval_policy = 'never'\nweb_search = "
                     "'disabled'\n"
                     "analytics.enabled = false\nfeatures = {apps = false, plugins = "
                     "false}\nmodel_provider = 'scripted'\n"
                     "model_providers.scripted = {name = 'scripted', env_key = 'KEY', base_url = '",
                     stage.models.base_url(), "'}\n")}});
  stage.Report("codex", {packages / "@openai/codex/bin/codex.js", "exec", "--sandbox",
                         "danger-full-access", "--model", "gpt-6-luna", "Add it"});
}

}  // namespace

Row CodeStart() {
  constexpr int kRuns = 51;
  Stage stage(std::nullopt);
  std::vector<double> ours(kRuns);
  std::vector<double> baseline(kRuns);
  for (int i = 0; i < kRuns; ++i) {
    ours[i] =
        stage.Run(stage.machine.SnodoWords({"code", "-p", "Say that it is done"})).first_request;
    baseline[i] = stage.Run(stage.machine.SnodoWords({"--version"})).whole;
  }
  return {Median(ours), Median(baseline)};
}

void CompareAgents() {
  std::cout << absl::StrFormat("%-12s %16s %13s %15s\n", "Agent", "First request", "Whole task",
                               "Peak memory");
  Stage stage(ShellAnswer(kWork));
  stage.machine.environment["SNO_AUTONOMOUS_CONFIRMED"] = "1";
  stage.Report("snodo code", stage.machine.SnodoWords({"code", "--autonomous", "-p", "Add it"}));
  TimeCodex(GetEnv("SNODO_REAL_CODERS"));
  TimeOpencode(GetEnv("SNODO_REAL_CODERS"));
}

}  // namespace snodo::test
