// Reads typed fields from a YAML mapping. A bad field becomes a finding and reads as absent, so
// one pass reports everything.
//
//   MapReader mode(node, "a mode", findings);
//   const std::string id = mode.RequiredText("mode_id");
//   mode.ReportUnknownKeys(MapReader::Unknown::kError);
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/yaml/yaml.h"

namespace snodo {

// true, yes and on, or their opposites, in any letter case.
std::optional<bool> ParseYamlBool(std::string_view text);

class MapReader {
 public:
  enum class Unknown {
    kError,
    // An error if it is a near miss of a key that was asked for, otherwise a warning.
    kWarning,
    // Free-form: only near misses are reported, as errors.
    kAllowed,
  };

  // `node` may be null, which reads as an empty mapping. `name` completes "unknown key in ...".
  MapReader(YamlPtr node, std::string name, Findings& findings);

  // Null if the key is absent or has no value.
  YamlPtr Get(std::string_view key);
  // Where the key stands, or the mapping if it is absent.
  Position Where(std::string_view key) const;
  const std::vector<YamlEntry>& entries() const { return node_->entries; }
  Findings& findings() const { return findings_; }

  std::optional<std::string> Text(std::string_view key);
  // Not blank.
  std::string RequiredText(std::string_view key);
  // With `strict`, a quoted value is refused.
  std::optional<bool> Bool(std::string_view key, bool strict = false);
  std::optional<int> Int(std::string_view key, int min, int max, bool strict = false);
  std::optional<double> Number(std::string_view key, double min, double max);
  // The index of the value among `words`, in any letter case.
  std::optional<size_t> Choice(std::string_view key, const std::vector<std::string>& words);
  std::vector<YamlPtr> List(std::string_view key);
  // No entry may be blank.
  std::vector<std::string> TextList(std::string_view key);
  MapReader Map(std::string_view key);

  // Call after every known key has been asked for.
  void ReportUnknownKeys(Unknown treatment);

 private:
  std::nullopt_t Refuse(std::string_view key, std::string_view expected);

  YamlPtr node_;
  std::string name_;
  Findings& findings_;
  std::vector<std::string> known_;
};

}  // namespace snodo
