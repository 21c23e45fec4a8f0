#include "common/config/notifications.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include "common/base/text.h"
#include "common/config/headers.h"

namespace snodo {
namespace {

constexpr size_t kNameBytes = 100;
constexpr int kDefaultSilenceSeconds = 900;

// Holds nothing that could end a header or a link.
bool IsAddress(std::string_view url) {
  static const RE2 kAddress(R"((?i:https?)://[\w\[][\w.~:/?@!$&'*+,;=%\[\]-]{0,1000})");
  return RE2::FullMatch(url, kAddress);
}

std::optional<v1::NotificationTarget> ReadTarget(const YamlPtr& node, Findings& faults) {
  const std::vector<std::string> types = {"ntfy", "webhook", "slack", "discord", "teams"};
  Findings own;
  MapReader fields(node, "a target", own);
  v1::NotificationTarget target;
  if (!fields.RequiredText("type").empty()) {
    if (const std::optional<size_t> type = fields.Choice("type", types))
      target.set_type(types[*type]);
  }
  target.set_name(FirstLine(fields.Text("name").value_or(target.type()), kNameBytes));
  target.set_url(CleanText(fields.RequiredText("url")));
  if (!target.url().empty() && !IsAddress(target.url()))
    own.Error(fields.Where("url"), "`url` is not an http or https address; paste it again");
  target.set_token(CleanText(fields.Text("token").value_or("")));
  if (!std::ranges::all_of(target.token(), absl::ascii_isgraph))
    own.Error(fields.Where("token"),
              "the token holds a space or a character outside ASCII; paste it again");
  const MapReader headers = fields.Map("headers");
  CheckHeaders(headers);
  for (const YamlEntry& header : headers.entries())
    (*target.mutable_headers())[header.key] = header.value->text;
  fields.ReportUnknownKeys(MapReader::Unknown::kAllowed);
  for (const Finding& fault : own.Sorted()) faults.Error(fault.position, fault.message);
  return own.has_errors() ? std::nullopt : std::optional(target);
}

void ReadEvents(MapReader& section, v1::Notifications& notifications) {
  const std::vector<std::string_view> known = {kJobFinished, kTaskHalted, kAuthorizationNeeded,
                                               kJobSilent};
  if (!section.Get("events")) {
    for (const std::string_view event : known) notifications.add_events(event);
  }
  for (const std::string& typed : section.TextList("events")) {
    const std::string event = absl::AsciiStrToLower(CleanText(typed));
    if (std::ranges::contains(known, event)) {
      notifications.add_events(event);
    } else {
      section.findings().Error(section.Where("events"),
                               absl::StrCat("there is no event `", FirstLine(event, kNameBytes),
                                            "`; choose from ", absl::StrJoin(known, ", ")));
    }
  }
}

}  // namespace

v1::Notifications ReadNotifications(const Config& config, Findings& faults) {
  MapReader section(config.Find("notifications"), "`notifications`", faults);
  v1::Notifications notifications;
  for (const YamlPtr& node : section.List("targets")) {
    if (notifications.targets_size() == kMaxNotificationTargets) {
      faults.Error(node->position, absl::StrCat("there may be ", kMaxNotificationTargets,
                                                " targets; remove the rest"));
      break;
    }
    if (auto target = ReadTarget(node, faults)) *notifications.add_targets() = *std::move(target);
  }
  ReadEvents(section, notifications);
  notifications.set_silence_seconds(
      section.Int("silence_threshold_seconds", 1, INT_MAX).value_or(kDefaultSilenceSeconds));
  section.ReportUnknownKeys(MapReader::Unknown::kAllowed);
  return notifications;
}

v1::Notifications ChooseNotifications(const Config& config, std::string_view console_url) {
  Findings reported_on_loading;
  v1::Notifications notifications = ReadNotifications(config, reported_on_loading);
  const std::string url = CleanText(console_url);
  if (IsAddress(url)) notifications.set_console_url(absl::StripSuffix(url, "/"));
  return notifications;
}

}  // namespace snodo
