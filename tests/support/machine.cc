#include "tests/support/machine.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>

#include <pqxx/pqxx>

#include "cli/local/layout.h"
#include "common/base/digest.h"
#include "common/base/limits.h"
#include "tests/support/paths.h"

namespace snodo::test {

Json Ran::json() const {
  const absl::StatusOr<Json> parsed = ParseJson(out);
  Must(Annotate(parsed.status(), all()));
  return *parsed;
}

::testing::Matcher<const Ran&> Exits(int code) {
  return ::testing::Field("code", &Ran::code, code);
}

void PrintTo(const Ran& ran, std::ostream* stream) {
  *stream << "exit code " << ran.code << "\n" << ran.all();
}

Machine::Machine()
    : Machine(canonical(std::filesystem::temp_directory_path()) / ("snodo-" + RandomHex(12))) {}

Machine::Machine(Path folder) : snodo({BuildFolder() / "bin/snodo"}), root_(std::move(folder)) {
  Must(RemoveTree(root_));
  Must(MakeFolders(root_, 0700));
  environment = {{"HOME", root() / "home"},    {"SNODO_HOME", root() / "home/.snodo"},
                 {"PATH", GetEnv("PATH")},     {"LANG", "C.UTF-8"},
                 {"GIT_CONFIG_NOSYSTEM", "1"}, {"SNODO_IDLE_TIME", "5m"}};
  WriteFiles(root(), {{"home/.gitconfig",
                       "[user]\nname = Test User\nemail = user@example.com\n[init]\ndefaultBranch "
                       "= main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"}});
}

Machine::~Machine() {
  RunProcess({.argv = SnodoWords({"down"}), .environment = Variables(), .directory = root()})
      .IgnoreError();
  RemoveTree(root_).IgnoreError();
}

Words Machine::Variables() const {
  Words variables;
  for (const auto& [name, value] : environment) variables.push_back(absl::StrCat(name, "=", value));
  return variables;
}

Words Machine::SnodoWords(Words arguments) const {
  arguments.insert(arguments.begin(), snodo.begin(), snodo.end());
  return arguments;
}

Ran Machine::Run(const Words& argv, const Path& folder, const std::string& input) const {
  const Fd stdin_file = Must(MemoryFile(input));
  ProcessOutput output = Must(RunProcess(
      {.argv = argv, .environment = Variables(), .directory = folder, .fds = {stdin_file.get()}}));
  return {output.exit_code, std::move(output.out), std::move(output.err)};
}

Running Machine::Start(const Words& argv, const Path& folder) const {
  const Path log = root() / (RandomHex(8) + ".log");
  const Fd file = Must(OpenFile(log, O_WRONLY | O_CREAT | O_APPEND));
  return {Must(Process::Start({.argv = argv,
                               .environment = Variables(),
                               .directory = folder,
                               .fds = {-1, file.get(), file.get()}})),
          log};
}

void Machine::StartStack() const {
  const Ran listed = Run(SnodoWords({"agent", "list"}), root());
  if (listed.code != 0) throw std::runtime_error(listed.all());
}

std::string Machine::DatabaseAddress(const std::string& name) const {
  return absl::StrCat("user=snodo dbname=", name,
                      " host=", StackLayout(snodo_home()).sockets.native());
}

Words Machine::Sql(const std::string& statement, const std::string& database) const {
  pqxx::connection connection(DatabaseAddress(database));
  pqxx::nontransaction session(connection);
  Words values;
  for (const auto row : session.exec(statement)) values.emplace_back(row[0].view());
  return values;
}

Client Machine::Connect() const {
  const auto configured = environment.find("SNODO_SERVER");
  return Must(
      Client::Create({configured != environment.end()
                          ? configured->second
                          : "unix:" + StackLayout(snodo_home()).controller_socket().native()},
                     [](const absl::Status& error, absl::Duration waited) {
                       return waited < absl::Seconds(30) ? absl::OkStatus() : error;
                     }));
}

pid_t Machine::StackProcess(const std::string& name) const {
  const auto read = [](const std::string& pid, const std::string& file) {
    return ReadFile(absl::StrCat("/proc/", pid, "/", file), limits::kMiB).value_or("");
  };
  const std::string supervisor = Contents(StackLayout(snodo_home()).lock());
  if (name == "supervisor") return std::stoi(supervisor);
  for (const std::string& pid : Must(ListFolder("/proc"))) {
    if (absl::StrContains(read(pid, "status"), "PPid:\t" + supervisor + "\n") &&
        absl::StrContains(read(pid, "cmdline"), "/" + name + '\0')) {
      return std::stoi(pid);
    }
  }
  return 0;
}

}  // namespace snodo::test
