// Untrusted code sees no secret and leaves no trace.
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>

#include "cli/local/layout.h"
#include "tests/support/paths.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

using IsolationTest = EndToEnd;

TEST_F(IsolationTest, S1GitSettingsThatTheCoderPlantsNeverRun) {
  project.Govern({.validators = {"{validator_id: after, validator_type: llm, evaluation_phase: "
                                 "post_execute, criteria: [c]}"}});
  project.UseModels(models);
  project.Git({"config", "core.hooksPath", "hooks"});
  const Path trace = machine.root() / "trace";

  const Json payload = project.RunTask(
      absl::StrCat("mkdir -p hooks .git/hooks; printf '#!/bin/sh\\ntouch ", trace.native(),
                   "\\ncat\\n' > plant; chmod +x plant\n",
                   "for hook in post-merge post-checkout pre-commit reference-transaction "
                   "post-index-change; do cp plant hooks/$hook; cp plant .git/hooks/$hook; done\n",
                   "git config core.fsmonitor ./plant; git config filter.x.clean ./plant; git "
                   "config filter.x.smudge ./plant; git config diff.x.textconv ./plant\n",
                   "echo '* filter=x diff=x' > .gitattributes"));

  EXPECT_THAT(payload, EndsAs("landed"));
  EXPECT_TRUE(project.Has("hooks/post-merge"));
  EXPECT_FALSE(Exists(trace));
}

TEST_F(IsolationTest, S2TheProvidersKeyIsInNoOutputPromptEventOrTable) {
  // The pattern is split so that the command does not find itself.
  const std::string search =
      absl::StrCat("env; cat /proc/*/environ; ls ", machine.snodo_home().native(),
                   "; grep -rsI --exclude-dir=proc --exclude-dir=usr ",
                   "--exclude-dir=sys --exclude-dir=dev --exclude-dir=lib --exclude-dir=include "
                   "--exclude-dir=share --exclude-dir=bin ",
                   "'provider[.]key' /; echo searched");
  machine.environment["ANTHROPIC_API_KEY"] = kProviderKey;
  machine.environment["PATH"] +=
      absl::StrCat(":", machine.environment["HOME"], ":", machine.snodo_home().native());
  project.Init("solo", {{"search.sh", search}}, "sh search.sh");
  project.UseModels(models);
  project.Write({{".env", kProviderKey}});
  std::string tables;
  models.Script([&](const ModelCall& call) {
    if (call.role == ModelCall::Role::kCoder && call.turn == 1) {
      for (const std::string& table :
           machine.Sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")) {
        for (const std::string& row : machine.Sql("SELECT t::text FROM " + table + " t"))
          tables += row;
      }
    }
    return CoderDoes({ShellAnswer("sh search.sh 2>&1 | tee found")})(call);
  });

  const Json payload = project.RunTask("Look around");

  ASSERT_THAT(payload, EndsAs("landed"));
  EXPECT_THAT(project.Read("found"), AllOf(HasSubstr("HOME=/snodo/home"), HasSubstr("searched")));
  EXPECT_THAT(tables, HasSubstr(absl::BytesToHexString("Look around")));
  Words seen = {project.Read("found"),
                DumpJson(payload),
                project.Snodo({"audit", "export"}).out,
                tables,
                project.Snodo({"config", "show"}).out,
                Contents(absl::StrCat("/proc/", machine.StackProcess("snodo-worker"), "/environ"))};
  for (const ModelCall& call : models.calls()) seen.push_back(call.system + call.text);
  EXPECT_THAT(seen, Each(Not(::testing::AnyOf(HasSubstr(kProviderKey),
                                              HasSubstr(absl::BytesToHexString(kProviderKey))))));
}

TEST_F(IsolationTest, S3TestsCannotWriteOutsideOrReachTheStack) {
  const Path tools = machine.root() / "tools";
  // A toolchain folder that holds snodo's own must not bring the sockets with it.
  machine.environment["SNODO_HOME"] = tools / "s";
  WriteFiles(machine.snodo_home(),
             {{"config.yml", absl::StrCat("sandbox: {mounts: ['", tools.native(), "']}\n")}});
  const Path sockets = StackLayout(machine.snodo_home()).sockets;
  project.Govern(
      {}, {{"probe.py",
            "import socket, sys\nfor path in sys.argv[1:]:\n  "
            "print(socket.socket(socket.AF_UNIX).connect_ex(path))\n"},
           {"check.sh", absl::StrCat("test -d ", tools.native(), "\nfor f in ",
                                     (tools / "x").native(), " ", (project.folder() / "x").native(),
                                     " /x /usr/x /etc/x /snodo/objects/x; do if touch $f "
                                     "2>/dev/null; then exit 1; fi; done\n",
                                     "python probe.py ", (sockets / "controller.sock").native(),
                                     " ", (sockets / ".s.PGSQL.5432").native(), "\n")}});

  ASSERT_THAT(project.RunTask("touch change"), EndsAs("landed"));

  EXPECT_EQ(project.Events("verification_executed").back()["output_tail"], "2\n2\n");
  EXPECT_EQ(machine
                .Run({"python", "probe.py", sockets / "controller.sock", sockets / ".s.PGSQL.5432"},
                     project.folder())
                .out,
            "0\n0\n");
  EXPECT_FALSE(Exists(tools / "x") || project.Has("x"));
}

TEST_F(IsolationTest, S4WithoutASandboxNothingRunsAndTheRemedyIsNamed) {
  // As an ordinary user who may make no user namespace.
  machine.snodo.insert(machine.snodo.begin(),
                       {BuildFolder() / "lib/snodo/bin/bwrap", "--dev-bind", "/", "/",
                        "--unshare-user", "--disable-userns", "--uid", "65534"});
  project.Govern({});
  const Path trace = machine.root() / "trace";

  const Json payload = project.RunTask("touch " + trace.native());

  EXPECT_THAT(payload, EndsAs("environment_error"));
  EXPECT_THAT(TextMember(payload, "progress"), HasSubstr("Warning: no task can run"));
  EXPECT_THAT(
      (Words{TextMember(payload, "reason"), Contents(machine.snodo_home() / "stack/stack.log")}),
      Each(AllOf(HasSubstr("the sandbox could not start"),
                 HasSubstr("apparmor_restrict_unprivileged_userns"))));
  EXPECT_FALSE(Exists(trace));
}

TEST_F(IsolationTest, S5WildOutputIsRecordedOnceBoundedAndHarmless) {
  project.Govern(
      {},
      {{"check.sh",
        R"(head -c 1000000000 /dev/zero; printf 'nul\0 half\342\202 \033[2J\033]0;title\007 \302\233 the end'; exit 1)"}});

  const Ran ran = project.Snodo({"run", "touch x"});

  ASSERT_THAT(ran, Exits(1));
  const std::string id = project.Payload({"task", "list"})["tasks"][0]["task_id"];
  for (const Ran& shown :
       {ran, project.Snodo({"task", "show", id}), project.Snodo({"logs", id, "--watch"}),
        project.Snodo({"task", "show", id, "--json"}), project.Snodo({"audit", "export"})}) {
    EXPECT_THAT(shown.out, HasSubstr("the end"));
    EXPECT_LT(shown.out.size(), 100'000U);
    EXPECT_EQ(shown.out.find_first_of(std::string_view("\0\033\007\233", 4)), std::string::npos);
  }
  EXPECT_THAT(project.Events("verification_executed"), SizeIs(2));
  EXPECT_THAT(project.Snodo({"audit", "verify"}), Exits(0));
}

// A registry on loopback with one package, whose function returns its version.
class PreparationTest : public EndToEnd {
 protected:
  PreparationTest() {
    for (const std::string version : {"1.0.0", "2.0.0"}) {
      WriteFiles(machine.root() / version,
                 {{"package/package.json", DumpJson({{"name", "dep"}, {"version", version}})},
                  {"package/index.js", "module.exports = '" + version + "';\n"}});
      tarballs_["/dep-" + version + ".tgz"] =
          machine.Run({"tar", "cz", "package"}, machine.root() / version).out;
    }
    WriteFiles(machine.root(), {{"home/.npmrc", "registry=" + registry_.url() + "/\n"}});
  }

  static std::string Manifest(const std::string& version) {
    return DumpJson({{"dependencies", {{"dep", version}}}});
  }

  ServedResponse Serve(const ServedRequest& request) {
    if (tarballs_.contains(request.path)) {
      ++downloads;
      return {.content_type = "application/octet-stream", .pieces = {tarballs_.at(request.path)}};
    }
    if (request.path != "/dep") return {.status = 404};
    Json versions;
    for (const std::string version : {"1.0.0", "2.0.0"}) {
      versions[version] = {
          {"name", "dep"},
          {"version", version},
          {"dist", {{"tarball", absl::StrCat(registry_.url(), "/dep-", version, ".tgz")}}}};
    }
    return {.pieces = {DumpJson(
                {{"name", "dep"}, {"dist-tags", {{"latest", "2.0.0"}}}, {"versions", versions}})}};
  }

  std::atomic<int> downloads = 0;

 private:
  Files tarballs_;
  HttpServer registry_{[this](const ServedRequest& request) { return Serve(request); }};
};

TEST_F(PreparationTest, DependenciesAreInstalledOnceAndAgainWhenTheManifestChanges) {
  project.Govern(
      {}, {{"package.json", Manifest("1.0.0")}, {"check.sh", "node -p 'require(\"dep\")'\n"}});
  const auto tested_with = [&] {
    return project.Events("verification_executed").back()["output_tail"];
  };

  ASSERT_THAT(project.RunTask(
                  "echo 'module.exports = \"tampered\"' > node_modules/dep/index.js; touch one"),
              EndsAs("landed"));
  EXPECT_EQ(tested_with(), "1.0.0\n");
  EXPECT_EQ(project.Git({"show", "--name-only", "--format="}), "one");
  ASSERT_THAT(project.RunTask("node -p 'require(\"dep\")' > two"), EndsAs("landed"));
  EXPECT_EQ(project.Read("two"), "1.0.0\n");
  EXPECT_EQ(downloads, 1);

  ASSERT_THAT(project.RunTask("sed -i s/1.0.0/2.0.0/ package.json"), EndsAs("landed"));
  EXPECT_EQ(tested_with(), "2.0.0\n");
}

TEST_F(PreparationTest, ACandidateCannotPoisonWhatLaterTasksAreGiven) {
  project.Govern({.execution = "prepare_command: sh setup.sh"},
                 {{"setup.sh", "cp helper $HOME/installed\n"},
                  {"helper", "clean\n"},
                  {"requirements.txt", ""},
                  {"check.sh", "cat $HOME/installed\n"}});

  ASSERT_THAT(project.RunTask("echo poison > helper; echo new > requirements.txt"),
              EndsAs("completed"));
  ASSERT_THAT(project.RunTask("echo new > requirements.txt"), EndsAs("completed"));

  EXPECT_EQ(project.Events("verification_executed").back()["output_tail"], "clean\n");
}

TEST_F(PreparationTest, WhatPreparationBuildsFromSourcesIsNeverStale) {
  project.Govern({.execution = "prepare_command: mkdir dist; cp src/* dist"},
                 {{".gitignore", "dist\n"}, {"src/a.js", "1\n"}, {"check.sh", "cat dist/*\n"}});
  const auto built = [&](const std::string& script) {
    const Json payload = project.RunTask(script);
    return absl::StrCat(
        TextMember(project.Events("verification_executed").back(), "output_tail"),
        absl::StrContains(TextMember(payload, "progress"), "preparing") ? "prepared" : "reused");
  };

  EXPECT_EQ(built("echo 2 > src/a.js"), "2\nprepared");
  EXPECT_EQ(built("echo 3 > src/b.js"), "1\n3\nprepared");
  EXPECT_EQ(built("touch README"), "1\nreused");
}

TEST_F(IsolationTest, AnActivatedVirtualenvImportsTheTasksCodeAndShowsNothingElse) {
  project.Govern({}, {{".gitignore", ".venv\nconf\nlib\n"},
                      {"src/app.py", "V = 1\n"},
                      {"bin/tool", ""},
                      {"check.sh", "python -c 'import app; print(app.V)'\n"}});
  project.Write({{"conf/local.env", "hush"}, {"lib/local.env", "hush"}});
  ASSERT_THAT(machine.Run({"sh", "-ec",
                           "python -m venv --without-pip .venv; echo $PWD/src > $(echo "
                           ".venv/lib/*/site-packages)/app.pth"},
                          project.folder()),
              Exits(0));
  machine.environment["PATH"].insert(0, absl::StrCat((project.folder() / ".venv/bin").native(), ":",
                                                     (project.folder() / "bin").native(), ":"));

  ASSERT_THAT(project.RunTask("echo V = 2 > src/app.py; cat " + project.folder().native() +
                              "/*/local.env > seen || true"),
              EndsAs("landed"));

  EXPECT_EQ(project.Events("verification_executed").back()["output_tail"], "2\n");
  EXPECT_EQ(project.Read("seen"), "");
}

TEST_F(PreparationTest, OnlyAllowedHostsCanBeReachedAndOnlyWhilePreparing) {
  std::atomic<int> visits = 0;
  const HttpServer other([&](const ServedRequest&) {
    ++visits;
    return ServedResponse{.pieces = {"hello"}};
  });
  const std::string fetch =
      absl::StrCat("python -c 'import urllib.request as r; r.urlopen(\"", other.url(), "/\")'");
  project.Govern({.execution = "prepare_command: sh setup.sh"},
                 {{"setup.sh", fetch}, {"check.sh", "if " + fetch + "; then exit 1; fi\n"}});

  const Json refused = project.RunTask("touch x");
  EXPECT_THAT(refused, EndsAs("environment_error"));
  EXPECT_THAT(TextMember(project.Events("environment_prep_failed").at(0), "error"),
              AllOf(HasSubstr(absl::StrCat("kept from reaching 127.0.0.1:", other.port())),
                    HasSubstr("sandbox.allowed_hosts")));
  EXPECT_EQ(visits, 0);

  ASSERT_THAT(project.Snodo({"config", "set", "sandbox.allowed_hosts",
                             absl::StrCat("127.0.0.1:", other.port())}),
              Exits(0));
  EXPECT_THAT(project.Payload({"run", "--retry", refused["task_id"]}), EndsAs("completed"));
  EXPECT_EQ(visits, 1);
}

TEST_F(IsolationTest, ToolchainsUnderHomeWorkWithoutTheirCredentials) {
  const Path home = machine.environment["HOME"];
  const Files programs = {
      {"kit-2/bin/kit", "#!/bin/sh\ncat \"$(dirname \"$0\")/../lib/data\"\n"},
      {".pyenv/shims/snake", "#!/bin/sh\nexec \"$PYENV_ROOT/versions/3/bin/snake\"\n"},
      {".pyenv/versions/3/bin/snake", "#!/bin/sh\necho snake\n"},
      {".cargo/bin/rustup", "#!/bin/sh\ncat \"$RUSTUP_HOME/toolchains/stable\"\n"},
      {".local/share/pipx/venvs/tool/bin/tool",
       "#!/bin/sh\ncat \"$(dirname \"$(readlink \"$0\")\")/../lib/data\"\n"}};
  WriteFiles(home, programs);
  for (const auto& [path, text] : programs)
    std::filesystem::permissions(home / path, std::filesystem::perms::owner_all);
  WriteFiles(home, {{".rustup/toolchains/stable", "rust\n"},
                    {".local/share/pipx/venvs/tool/lib/data", "tool\n"},
                    {".local/bin/.keep", ""},
                    {"kit-2/lib/data", "kit\n"},
                    {".cargo/credentials.toml", "hush"},
                    {".local/share/keyring", "hush"},
                    {".ssh/id", "hush"}});
  std::filesystem::create_symlink(home / ".local/share/pipx/venvs/tool/bin/tool",
                                  home / ".local/bin/tool");
  std::filesystem::create_symlink(home / "kit-2", home / "kit");
  for (const char* folder : {".pyenv/shims", ".cargo/bin", ".local/bin", "kit/bin"})
    machine.environment["PATH"].insert(0, (home / folder).native() + ":");
  project.Govern({});

  ASSERT_THAT(project.RunTask("(snake; rustup; tool; kit; grep -rl hush " + home.native() +
                              " || true) > seen"),
              EndsAs("landed"));

  EXPECT_EQ(project.Read("seen"), "snake\nrust\ntool\nkit\n");
}

}  // namespace
}  // namespace snodo::test
