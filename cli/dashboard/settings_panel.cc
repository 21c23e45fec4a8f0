// The models that a run would use, which providers have a key, and every other setting.
#include "cli/dashboard/panels.h"
#include "common/base/text.h"
#include "common/models/provider_table.h"

namespace snodo::dashboard {
namespace {

bool NamesModel(std::string_view key) {
  return key == "model" || key == "default_model" ||
         (key.starts_with("llm.") &&
          (key.ends_with(".model") || key.ends_with(".models") || key.ends_with(".fallback")));
}

List SettingList(const Answer<Settings>& settings, std::string title, bool models) {
  List list{.title = std::move(title), .if_empty = settings.Absence(settings->refusal)};
  for (const auto& [key, value] : settings->values) {
    if (NamesModel(key) == models) list.rows.push_back({key, {{key}, {value, Tone::kAccent}}});
  }
  return list;
}

List KeyList(const Answer<Settings>& settings) {
  List list{.title = "Keys", .if_empty = settings.Absence("")};
  if (!settings.value) return list;
  for (const std::string& name : settings->providers)
    list.rows.push_back({name, {{name}, {"ready", Tone::kGood}}});
  for (const BuiltInProvider& provider : BuiltInProviders()) {
    const std::string name(provider.name);
    if (!provider.key_variables.empty() && !std::ranges::contains(settings->providers, name))
      list.rows.push_back({name, {{name, Tone::kFaint}, {"no key", Tone::kFaint}}});
  }
  return list;
}

}  // namespace

void ShowSettings(Sources& sources, Page& page) {
  const Answer<Settings> settings = sources.SettingsInForce();
  page.AddBand(2);
  page.Add(SettingList(settings, "Models", /*models=*/true), 2);
  page.Add(KeyList(settings));
  page.AddBand(3);
  page.Add(SettingList(settings, "Other settings", /*models=*/false));
}

}  // namespace snodo::dashboard
