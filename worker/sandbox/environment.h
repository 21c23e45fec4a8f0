// How a command is started, whichever sandbox it is in.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "worker/sandbox/sandbox.h"

namespace snodo {

// Every variable, by name. `image` (NAME=value) goes above our defaults and beneath the settings.
std::map<std::string, std::string> CommandEnvironment(const SandboxCommand& command, bool has_proxy,
                                                      std::vector<std::string> image = {});

// The program and arguments that run `script`.
std::vector<std::string> ShellWords(const std::string& script);

// The value that `settings` gives a variable; empty if none.
std::string SandboxVariable(const v1::SandboxSettings& settings, std::string_view name);

}  // namespace snodo
