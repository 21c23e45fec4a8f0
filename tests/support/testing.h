// What nearly every test uses.
#pragma once

#include <absl/time/time.h>
#include <gmock/gmock.h>

#include <functional>
#include <map>
#include <random>
#include <stdexcept>
#include <string>

#include "common/base/file.h"
#include "common/base/json.h"

namespace snodo::test {

using ::absl::StatusCode;
using ::testing::_;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& value) {
  return value.status();
}

// Abseil's own matchers are not in its package.
MATCHER(IsOk, "") { return StatusOf(arg).ok(); }
MATCHER_P(IsOkAndHolds, value, "") { return arg.ok() && ::testing::Value(*arg, value); }
MATCHER_P2(StatusIs, code, message, "") {
  return !StatusOf(arg).ok() && ::testing::Value(StatusOf(arg).code(), code) &&
         ::testing::Value(std::string(StatusOf(arg).message()), message);
}
inline auto StatusIs(StatusCode code) { return StatusIs(code, _); }

// For set-up that has to work. Throwing fails the test, and still stops what it has started.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}
template <typename T>
T Must(absl::StatusOr<T> value) {
  Must(value.status());
  return *std::move(value);
}

// Contents by path.
using Files = std::map<std::string, std::string>;

TempFolder NewFolder();
void WriteFiles(const Path& folder, const Files& files);
std::string Contents(const Path& path);

// Throws if `condition` has not come to hold within a generous time.
void WaitUntil(const std::string& what, const std::function<bool()>& condition,
               absl::Duration patience = absl::Seconds(60));

// Matches the default pattern for a cloud key. Built from halves, so that no file holds one.
inline std::string MadeUpCloudKey() { return std::string("AKIA") + "MADEUPFORTESTS00"; }

// Random choices from a fixed seed, which SNODO_SEED replaces and a failure prints.
class Dice {
 public:
  explicit Dice(uint64_t stream = 0);

  const std::string& Describe() const { return description_; }
  // From 0 to `count` - 1.
  int Below(size_t count) { return static_cast<int>(engine_() % count); }
  bool OneIn(size_t count) { return Below(count) == 0; }
  template <typename T>
  T Pick(const std::vector<T>& choices) {
    return choices[Below(choices.size())];
  }

 private:
  std::string description_;
  ::testing::ScopedTrace trace_;
  std::mt19937_64 engine_;
};

}  // namespace snodo::test

NLOHMANN_JSON_NAMESPACE_BEGIN

// Otherwise GoogleTest takes a JSON value for a container of itself, without end.
inline void PrintTo(const ordered_json& json, std::ostream* stream) {
  *stream << snodo::DumpJson(json).substr(0, 2000);
}

NLOHMANN_JSON_NAMESPACE_END
