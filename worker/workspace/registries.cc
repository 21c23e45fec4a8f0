#include "worker/workspace/registries.h"

#include <absl/strings/str_join.h>
#include <re2/re2.h>

namespace snodo {
namespace {

constexpr std::string_view kQuestions = R"(
exec 2>/dev/null
npm config get registry
yarn config get registry
go env GOPROXY
python3 -c 'from pip._internal.models.index import PyPI as p; print(p.simple_url, "https://" + p.file_storage_domain)'
echo "$npm_config_registry $PIP_INDEX_URL $UV_DEFAULT_INDEX"
)";

}  // namespace

absl::StatusOr<std::vector<std::string>> Registries::Ask(const v1::SandboxSettings& settings,
                                                         const Cancellation& cancellation) const {
  ABSL_ASSIGN_OR_RETURN(const TempFolder home, TempFolder::Create(scratch_parent_));
  ABSL_ASSIGN_OR_RETURN(
      const v1::CommandRun run,
      sandboxes_.For(settings).Run({.script = std::string(kQuestions),
                                    .directory = kSandboxHome,
                                    .mounts = {{.target = kSandboxHome, .writable = home.path()}},
                                    .settings = settings,
                                    .timeout = absl::Minutes(1),
                                    .keeps_files = false},
                                   cancellation));
  static const RE2 kAddress(R"(https?://([\w.-]+(?::\d+)?))");
  std::vector<std::string> hosts;
  std::string_view answers = run.output_tail();
  for (std::string host; RE2::FindAndConsume(&answers, kAddress, &host);) hosts.push_back(host);
  return hosts;
}

std::vector<std::string> Registries::AllowedHosts(const v1::SandboxSettings& settings,
                                                  const Cancellation& cancellation) {
  std::vector<std::string> hosts(settings.allowed_hosts().begin(), settings.allowed_hosts().end());
  const std::string environment =
      absl::StrCat(settings.image(), "\n", absl::StrJoin(settings.environment(), "\n"));
  const absl::MutexLock lock(mutex_);
  if (!by_environment_.contains(environment)) {
    absl::StatusOr<std::vector<std::string>> found = Ask(settings, cancellation);
    if (!found.ok()) return hosts;
    by_environment_[environment] = *std::move(found);
  }
  hosts.insert(hosts.end(), by_environment_[environment].begin(),
               by_environment_[environment].end());
  return hosts;
}

}  // namespace snodo
