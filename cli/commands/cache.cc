#include "cli/commands/commands.h"
#include "cli/flow/open_project.h"
#include "common/base/text.h"

namespace snodo {
namespace {

Outcome Clear(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open());
  v1::ClearVerdictCacheRequest request;
  request.set_project_id(open.project.id);
  ABSL_ASSIGN_OR_RETURN(const auto response,
                        open.client.Call(&ProjectStub::ClearVerdictCache, request));
  return args.Show(
      {{"cleared", response.cleared_count()}},
      absl::StrCat("Forgot ", Count(response.cleared_count(), "verdict"), ". Blockers stand."));
}

}  // namespace

Command CacheCommand() {
  return {.name = "cache",
          .help = "Manage the verdicts that retries reuse",
          .subcommands = {{"clear", "Forget this project's passes and warns", {}, Clear}}};
}

}  // namespace snodo
