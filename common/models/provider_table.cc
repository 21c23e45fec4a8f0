#include "common/models/provider_table.h"

#include <absl/base/no_destructor.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "common/base/text.h"

namespace snodo {
namespace {

std::vector<std::string_view> Words(std::string_view cell) {
  return absl::StrSplit(cell, ',', absl::SkipEmpty());
}

std::vector<BuiltInProvider> ReadTable() {
  std::vector<BuiltInProvider> providers;
  for (const std::string_view line :
       absl::StrSplit(ModelData().at("providers"), '\n', absl::SkipEmpty())) {
    if (line.starts_with('#')) continue;
    std::vector<std::string_view> cells = absl::StrSplit(line, ' ', absl::SkipEmpty());
    std::ranges::replace(cells, "-", "");
    providers.push_back({cells.at(0), cells.at(1), cells.at(2), Words(cells.at(3)), cells.at(4),
                         Words(cells.at(5)), Words(cells.at(6))});
  }
  return providers;
}

}  // namespace

const std::vector<BuiltInProvider>& BuiltInProviders() {
  static const absl::NoDestructor<std::vector<BuiltInProvider>> kProviders(ReadTable());
  return *kProviders;
}

const BuiltInProvider* FindBuiltInProvider(std::string_view name) {
  for (const BuiltInProvider& provider : BuiltInProviders()) {
    if (provider.name == name || std::ranges::contains(provider.other_names, name))
      return &provider;
  }
  return nullptr;
}

const BuiltInProvider* ProviderClaiming(std::string_view model) {
  for (const BuiltInProvider& provider : BuiltInProviders()) {
    for (std::string_view name : provider.other_names) {
      if (absl::ConsumeSuffix(&name, "*") && model.starts_with(name)) return &provider;
    }
  }
  return nullptr;
}

}  // namespace snodo
