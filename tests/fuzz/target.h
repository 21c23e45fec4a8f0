// How a fuzz target is declared. It fails by crashing, or through CHECK.
//
//   const Target kJson("json", {"{}"}, [](std::string_view input) { ParseJson(input).IgnoreError();
//   });
#pragma once

#include <absl/log/check.h>

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace snodo::fuzz {

struct Target {
  using Run = std::function<void(std::string_view input)>;

  // Registers it. `examples` are sound inputs, from which the fuzzer starts.
  Target(const std::string& name, std::vector<std::string> examples, Run body);

  static std::map<std::string, const Target*>& All();

  std::vector<std::string> seeds;
  Run run;
};

// For a target with two inputs: what stands before the first line `--`, and what follows it.
std::pair<std::string_view, std::string_view> Halves(std::string_view input);

}  // namespace snodo::fuzz
