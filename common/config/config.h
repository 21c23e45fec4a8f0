// The user's `config.yml`. docs/configuration.md lists its keys.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/yaml/yaml.h"

namespace snodo {

// `$SNODO_HOME`, or `~/.snodo`. Absolute.
Path SnodoHome();

// Keys are dotted, as in `llm.coder.max_tokens`. Reads give the default where the file is silent.
class Config {
 public:
  // An absent file is an empty one. The error lists every finding.
  static absl::StatusOr<Config> Load(const Path& path);
  static absl::StatusOr<Config> Parse(std::string_view source, const Path& path);
  // If there is an error among the findings, only `root` may be used.
  static Config Examine(std::string_view source, Findings& findings);

  // Sets `key` to what the user typed, or removes it, and saves the file for its owner alone. If
  // the key is unknown or the value bad, the file stays as it was.
  static absl::Status Change(const Path& path, std::string_view key,
                             const std::optional<std::string>& value);

  // The same for the text of a file.
  static absl::StatusOr<std::string> Edit(std::string_view source, std::string_view key,
                                          const std::optional<std::string>& value);

  // Empty if it has no value and no default.
  std::string Text(std::string_view key) const;
  int Int(std::string_view key) const;
  std::optional<double> Number(std::string_view key) const;
  std::vector<std::string> List(std::string_view key) const;
  bool Has(std::string_view key) const;

  // Null if it has no value.
  YamlPtr Find(std::string_view key) const;
  // Null if the text is not YAML.
  const YamlPtr& root() const { return root_; }

  // `section` is one whose blocks the user names, such as `providers`.
  std::vector<std::string> BlockNames(std::string_view section) const;
  // Every key that has a value or a default.
  std::vector<std::string> Keys() const;
  // In the setting's type, with a secret masked. NOT_FOUND if the key is unknown.
  absl::StatusOr<Json> Show(std::string_view key) const;
  const std::string& warnings() const { return warnings_; }

 private:
  YamlPtr root_;
  std::string warnings_;
};

}  // namespace snodo
