// What a release has stored opens, whole, in every later one. Each archive in tests/e2e/stored/ is
// a home folder, with its database, and a project, as that release left them. With SNODO_KEEP_STATE
// set to a path, this version's is written there.
#include "tests/support/council.h"
#include "tests/support/doubter.h"
#include "tests/support/paths.h"
#include "tests/support/plans.h"

namespace snodo::test {
namespace {

// A later version may say more, but no less and nothing else.
void ExpectStillSaid(const Json& now, const Json& then, const std::string& where) {
  if (then.is_object()) {
    for (const auto& [key, value] : then.items())
      ExpectStillSaid(Member(now, key), value, absl::StrCat(where, ".", key));
  } else if (then.is_array()) {
    ASSERT_EQ(now.size(), then.size()) << where;
    for (size_t i = 0; i < then.size(); ++i)
      ExpectStillSaid(now[i], then[i], absl::StrCat(where, ".", i));
  } else {
    EXPECT_EQ(now, then) << where;
  }
}

Json Reading(const UserProject& project, Words command) {
  command.emplace_back("--json");
  const Ran ran = project.Snodo(command);
  EXPECT_THAT(ran, Exits(0));
  return ran.json();
}

// Uses each feature that stores something, and returns the commands that read it.
std::vector<Words> UseEverything(ModelServer& models, Machine& machine,
                                 const UserProject& project) {
  project.Govern(
      {.validators = {kDoubter, "{validator_id: judge, validator_type: llm, criteria: [c]}"}});
  const ScriptedCouncil council(models);
  council.Seat(machine, project);
  std::vector<Words> commands = {{"task", "list"},    {"job", "list"},
                                 {"session", "list"}, {"agent", "list"},
                                 {"authorize"},       {"runs"},
                                 {"intent", "list"},  {"protocol", "history"},
                                 {"audit", "log"},    {"audit", "key"},
                                 {"why", "HEAD"},     {"plan", "status", "p"},
                                 {"council", "list"}, {"config", "get", "model"}};
  for (const auto& [spec, ending] : Files{{"echo caf\xC3\xA9 > landed", "landed"},
                                          {"touch doubtful", "escalated"},
                                          {"echo " + MadeUpCloudKey() + " > key", "constraint"}}) {
    const Json task = project.RunTask(spec);
    EXPECT_THAT(task, EndsAs(ending));
    const std::string id = task["task_id"];
    commands.insert(commands.end(), {{"task", "show", id, "--diff"}, {"logs", id}, {"meta", id}});
  }
  WritePlan(project, "p", {{.tasks = {{"1.1_a", "touch planned"}}}});
  for (const Words& command : std::vector<Words>{{"plan", "run", "p"},
                                                 {"intent", "record", "Sell things"},
                                                 {"code", "-p", "What is here?"}})
    EXPECT_THAT(project.Snodo(command), Exits(0));
  commands.push_back(
      {"council", "show",
       project.Payload({"council", "run", "Which queue?", "--with", "ash,fir"})["id"]});
  commands.push_back({"code", "sessions", "show",
                      project.Payload({"code", "sessions", "list"})["sessions"][0]["id"]});
  return commands;
}

void Store(const Path& archive) {
  ModelServer models;
  Machine machine;
  // A task records its PATH.
  machine.environment["PATH"] = "/usr/bin:/bin";
  const UserProject project(machine);
  Json readings = Json::array();
  for (const Words& command : UseEverything(models, machine, project))
    readings.push_back({{"command", command}, {"output", Reading(project, command)}});
  WriteFiles(
      machine.root(),
      {{"readings.json", DumpJson({{"root", machine.root().native()}, {"readings", readings}})}});
  ASSERT_THAT(project.Snodo({"down"}), Exits(0));
  machine.environment["PATH"] = GetEnv("PATH");
  ASSERT_THAT(machine.Run({"tar", "--create", "--file", archive, "--numeric-owner",
                           "--use-compress-program",
                           GetEnv("SNODO_KEEP_STATE").empty() ? "zstd" : "zstd -19 --long",
                           "--exclude=postmaster.opts", "--exclude=stack.log", "--exclude=*.sample",
                           "--exclude=stack/worker", "--exclude=stack/controller", "home",
                           "project", "readings.json"},
                          machine.root()),
              Exits(0));
}

void ExpectOpensWhole(const Path& archive) {
  const ModelServer models;
  const Json stored =
      Machine()
          .Run({"tar", "--extract", "--zstd", "--to-stdout", "--file", archive, "readings.json"},
               "/")
          .json();
  // Tasks and conversations know their project by its path.
  Machine machine(TextMember(stored, "root"));
  ASSERT_THAT(machine.Run({"tar", "--extract", "--zstd", "--no-same-owner", "--file", archive},
                          machine.root()),
              Exits(0));
  const UserProject project(machine);
  for (const Json& reading : stored["readings"]) {
    const Words command = reading["command"];
    ExpectStillSaid(Reading(project, command), reading["output"], absl::StrJoin(command, " "));
  }

  project.UseModels(models);
  const std::string before = project.Head();
  EXPECT_THAT(project.Payload(
                  {"authorize", project.Payload({"authorize"})["pending"][0]["task_id"], "--yes"}),
              EndsAs("landed"));
  EXPECT_THAT(project.RunTask("rm doubtful"), EndsAs("landed"));
  WriteFiles(machine.root(), {{"key.pub", project.Snodo({"audit", "key"}).out}});
  EXPECT_THAT(project.Snodo({"verify", before + "~2..", "--key", "../key.pub"}), Exits(0));
  EXPECT_THAT(project.Snodo({"audit", "verify"}), Exits(0));
}

TEST(StoredStateTest, WhatThisVersionStoresOpensAgain) {
  const TempFolder folder = NewFolder();
  const std::string kept = GetEnv("SNODO_KEEP_STATE");
  const Path archive = kept.empty() ? folder.path() / "state.tar.zst" : Path(kept);
  ASSERT_NO_FATAL_FAILURE(Store(archive));
  ExpectOpensWhole(archive);
}

TEST(StoredStateTest, WhatEachReleaseStoredOpensWhole) {
  const Path folder = SourceFolder() / "tests/e2e/stored";
  const Words archives = Must(ListFolder(folder));
  ASSERT_THAT(archives, Not(IsEmpty()));
  for (const std::string& name : archives) {
    SCOPED_TRACE(name);
    ExpectOpensWhole(folder / name);
  }
}

}  // namespace
}  // namespace snodo::test
