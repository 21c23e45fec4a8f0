#include "controller/landing/remote_git.h"

#include <absl/strings/str_replace.h>
#include <poll.h>
#include <re2/re2.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

constexpr absl::Duration kTimeLimit = absl::Minutes(10);

absl::StatusOr<std::string> ReadBack(const Fd& file) {
  std::string text;
  lseek(file.get(), 0, SEEK_SET);
  ABSL_RETURN_IF_ERROR(ReadAll(file.get(), [&](std::string_view bytes) {
    if (text.size() < limits::kMiB) text.append(bytes);
    return absl::OkStatus();
  }));
  return text;
}

}  // namespace

absl::StatusOr<RemoteGit> RemoteGit::Create(const Path& cache,
                                            const std::vector<std::string>& boundary,
                                            const v1::Remote& remote,
                                            const v1::RemoteAccess& access,
                                            const Cancellation& stop) {
  ABSL_ASSIGN_OR_RETURN(TempFolder folder, TempFolder::Create(cache));
  const Path& path = folder.path();
  for (const char* name : {"objects/info", "objects/pack", "refs/held"})
    ABSL_RETURN_IF_ERROR(MakeFolders(path / name));
  std::map<std::string, std::string> files = {
      {"HEAD", "ref: refs/heads/none\n"},
      {"config", "[core]\nrepositoryformatversion = 0\nbare = true\n"},
      {"objects/info/alternates", std::filesystem::absolute(cache / "objects").native() + "\n"}};
  for (const std::string& commit : boundary) {
    if (files.emplace("refs/held/" + commit, commit + "\n").second)
      files["shallow"] += commit + "\n";
  }
  if (!access.ssh_key().empty()) files["ssh_key"] = access.ssh_key() + "\n";
  if (!access.known_hosts().empty()) files["known_hosts"] = access.known_hosts() + "\n";
  for (const auto& [name, text] : files) ABSL_RETURN_IF_ERROR(WriteFile(path / name, text, 0600));
  return RemoteGit(std::move(folder), remote, access, stop);
}

// Settings go in variables, which other users cannot read as they can a command line.
std::vector<std::string> RemoteGit::Environment() const {
  std::vector<std::string> config = {
      "http.lowSpeedLimit=1", "http.lowSpeedTime=60",
      "core.sshCommand=ssh -o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=20"};
  if (!access_.ssh_key().empty())
    absl::StrAppend(&config.back(), " -o IdentitiesOnly=yes -i ",
                    ShellQuote((path() / "ssh_key").native()));
  if (!access_.known_hosts().empty())
    absl::StrAppend(&config.back(), " -o ",
                    ShellQuote("UserKnownHostsFile=\"" + (path() / "known_hosts").native() + "\""));
  config.insert(config.end(), access_.git_config().begin(), access_.git_config().end());
  config.insert(config.end(), {absl::StrCat("remote.", kRemote, ".url=",
                                            access_.url().empty() ? remote_.url() : access_.url()),
                               "core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false",
                               "push.negotiate=true"});

  std::vector<std::string> variables = {"GIT_DIR=" + path().native(),
                                        "GIT_CONFIG_GLOBAL=/dev/null",
                                        "GIT_CONFIG_NOSYSTEM=1",
                                        "GIT_TERMINAL_PROMPT=0",
                                        "GIT_ALLOW_PROTOCOL=https:http:ssh:git:file",
                                        "LC_ALL=C",
                                        absl::StrCat("GIT_CONFIG_COUNT=", config.size())};
  for (size_t i = 0; i < config.size(); ++i) {
    const std::pair<std::string_view, std::string_view> setting =
        absl::StrSplit(config[i], absl::MaxSplits('=', 1));
    variables.push_back(absl::StrCat("GIT_CONFIG_KEY_", i, "=", setting.first));
    variables.push_back(absl::StrCat("GIT_CONFIG_VALUE_", i, "=", setting.second));
  }
  variables.insert(variables.end(), access_.environment().begin(), access_.environment().end());
  return variables;
}

absl::StatusOr<ProcessOutput> RemoteGit::Try(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), "git");
  ABSL_ASSIGN_OR_RETURN(const Fd out, MemoryFile(""));
  ABSL_ASSIGN_OR_RETURN(const Fd err, MemoryFile(""));
  ABSL_ASSIGN_OR_RETURN(Process git, Process::Start({.argv = std::move(arguments),
                                                     .environment = Environment(),
                                                     .directory = path(),
                                                     .fds = {-1, out.get(), err.get()},
                                                     .new_session = true,
                                                     .parent_death_signal = SIGKILL}));
  std::array<pollfd, 2> events = {{{git.exit_fd(), POLLIN, 0}, {stop_.fd(), POLLIN, 0}}};
  TEMP_FAILURE_RETRY(
      poll(events.data(), events.size(), static_cast<int>(absl::ToInt64Milliseconds(kTimeLimit))));
  if (events[0].revents == 0) {
    kill(-git.pid(), SIGKILL);
    if (stop_.cancelled()) return absl::UnavailableError("the controller is stopping");
    return absl::UnknownError(
        absl::StrCat(remote_.url(), " did not answer within ", absl::FormatDuration(kTimeLimit)));
  }
  ProcessOutput output{.exit_code = git.Wait()};
  ABSL_ASSIGN_OR_RETURN(output.out, ReadBack(out));
  ABSL_ASSIGN_OR_RETURN(output.err, ReadBack(err));
  return output;
}

absl::StatusOr<std::string> RemoteGit::Run(std::vector<std::string> arguments) const {
  ABSL_ASSIGN_OR_RETURN(const ProcessOutput git, Try(std::move(arguments)));
  if (git.exit_code != 0) return Explain(git);
  return CleanText(git.out);
}

absl::Status RemoteGit::Explain(const ProcessOutput& git) const {
  static const RE2 kLasting(
      "(?i)authentication failed|could not read (username|password)|permission denied|host key "
      "verification|not found|does not appear to be a git repository|returned error: "
      "(30.|40[0134])|"
      "certificate|rejected]|not allowed");
  std::string said = absl::StrReplaceAll(
      git.err + git.out, {{access_.url(), remote_.url()}, {access_.token(), "****"}});
  said = ToUtf8(Tail(CleanText(said), 1500));
  const bool lasting = RE2::PartialMatch(said, kLasting);
  return {lasting ? absl::StatusCode::kFailedPrecondition : absl::StatusCode::kUnknown,
          absl::StrCat(remote_.url(), lasting ? " refused" : " could not be reached",
                       "; git said:\n", said)};
}

}  // namespace snodo
