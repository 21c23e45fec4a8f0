// The `notifications` section of a configuration. docs/notifications.md describes it.
#pragma once

#include <string_view>

#include "common/config/config.h"
#include "snodo/v1/settings.pb.h"

namespace snodo {

inline constexpr std::string_view kJobFinished = "job_finished";
inline constexpr std::string_view kTaskHalted = "task_halted";
inline constexpr std::string_view kAuthorizationNeeded = "authorization_needed";
inline constexpr std::string_view kJobSilent = "job_silent";

inline constexpr int kMaxNotificationTargets = 20;

// Leaves out each part that has a fault, and adds an error to `faults` for it.
v1::Notifications ReadNotifications(const Config& config, Findings& faults);

// The same, with links to the console at `console_url`, if that is an address.
v1::Notifications ChooseNotifications(const Config& config, std::string_view console_url);

}  // namespace snodo
