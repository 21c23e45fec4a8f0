#include "cli/flow/notifications.h"

#include "cli/flow/open_project.h"
#include "cli/local/layout.h"
#include "common/base/limits.h"
#include "common/config/notifications.h"

namespace snodo {

void AddNotifications(const Client& client, v1::Credentials& credentials) {
  if (client.team()) return;
  const absl::StatusOr<Config> config = Config::Load(UserConfigPath());
  if (!config.ok() || !config->Has("notifications.targets")) return;
  *credentials.mutable_notifications() = ChooseNotifications(
      *config, ReadFile(StackLayout(SnodoHome()).root / "console.url", limits::kKiB).value_or(""));
}

}  // namespace snodo
