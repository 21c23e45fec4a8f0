#include "worker/sandbox/environment.h"

#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include <ranges>

namespace snodo {

std::map<std::string, std::string> CommandEnvironment(const SandboxCommand& command, bool has_proxy,
                                                      std::vector<std::string> image) {
  std::map<std::string, std::string> variables = {
      {"CI", "true"},
      {"LANG", "C.UTF-8"},
      {"NO_COLOR", "1"},
      {"PYTHONDONTWRITEBYTECODE", "1"},
      // The toolchain is read-only, so pip installs under HOME, where this guard has no purpose.
      {"PIP_BREAK_SYSTEM_PACKAGES", "1"},
      {"npm_config_audit", "false"},
      {"npm_config_fund", "false"},
      {"npm_config_update_notifier", "false"},
      {"PATH", "/usr/local/bin:/usr/bin:/bin"},
      {"TERM", "dumb"},
      {"USER", "snodo"}};
  image.insert(image.end(), command.settings.environment().begin(),
               command.settings.environment().end());
  for (const std::string& variable : image) {
    const size_t equals = variable.find('=');
    variables[variable.substr(0, equals)] = variable.substr(equals + 1);
  }
  variables["HOME"] = kSandboxHome;
  if (!command.program_folders.empty())
    variables["PATH"].insert(0, absl::StrJoin(command.program_folders, ":") + ":");
  if (has_proxy) {
    for (const char* name : {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"}) {
      variables[name] = "http://" + ProxyAuthority();
    }
  }
  return variables;
}

// Where the outer shell is process 1, it stays so, and the command gets signals as usual.
std::vector<std::string> ShellWords(const std::string& script) {
  return {"/bin/sh", "-c", "ulimit -c 0; /bin/sh -c -- \"$1\"; exit $?", "sh", script};
}

std::string SandboxVariable(const v1::SandboxSettings& settings, std::string_view name) {
  for (std::string_view variable : settings.environment() | std::views::reverse) {
    if (absl::ConsumePrefix(&variable, name) && absl::ConsumePrefix(&variable, "="))
      return std::string(variable);
  }
  return "";
}

}  // namespace snodo
