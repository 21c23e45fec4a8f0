#include "common/protocol/tool_grants.h"

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/protocol/paths.h"

namespace snodo {
namespace {

using enum ToolEffect;

constexpr auto kGrants = std::to_array<ToolGrant>({
    {"validate_task", "", kWrites},
    {"survey"},
    {"intake"},
    {"ready"},
    {"guide"},
    {"protocol_schema"},

    {"read_file", "edit review read"},
    {"list_files", "edit review read"},
    {"write_file", "write", kWrites},
    {"run_tests", "test validate", kWrites},

    {"read_diff", "review"},
    {"get_status", "review"},
    {"stage_files", "approve commit merge", kNeedsToken},
    {"commit", "approve commit merge", kNeedsToken},
    {"create_branch", "merge", kNeedsToken},
    {"merge_branch", "merge", kNeedsToken},
    {"delete_branch", "merge", kNeedsToken},

    {"dispatch_task", "dispatch", kNeedsToken},
    {"retry_job", "dispatch", kWrites},
    {"get_job_status", "dispatch plan queue"},
    {"list_jobs", "dispatch plan queue"},
    {"get_job_logs", "dispatch plan queue"},
    {"watch_job", "dispatch plan queue"},
    {"propose_adjudicate", "decide", kWrites},
    {"propose_set_model", "decide", kWrites},

    {"recon", "edit review", kWrites},
    {"get_recon_status", "edit review"},
    {"get_recon_results", "edit review"},
    {"start_deliberation", "edit review plan", kWrites},
    {"get_deliberation", "edit review plan"},
    {"list_models", "edit"},
    {"resolve_model", "edit"},

    {"read_pr_diff", "pr"},
    {"create_pr", "pr", kNeedsToken},
    {"post_review_comment", "pr", kNeedsToken},
    {"approve_pr", "pr", kNeedsToken},
    {"reject_pr", "pr", kNeedsToken},
    {"merge_pr", "pr", kNeedsToken},
    {"read_change_request_diff", "pr"},
    {"read_change_request_discussion", "pr"},
    {"create_change_request", "pr", kNeedsToken},
    {"post_change_request_comment", "pr", kNeedsToken},
    {"approve_change_request", "pr", kNeedsToken},
    {"request_change_request_changes", "pr", kNeedsToken},
    {"merge_change_request", "pr", kNeedsToken},

    {"decompose", "plan", kWrites},
    {"propose_plan", "plan", kWrites},
    {"generate_spec", "plan", kWrites},
    {"validate_plan", "plan", kWrites},
    {"get_plan", "plan"},
    {"run_plan", "plan", kWrites},
    {"record_task_status", "plan", kWrites},
    {"record_intent", "plan", kWrites},
    {"get_intent", "plan"},
    {"list_intents", "plan"},

    {"queue_list", "plan queue"},
    {"queue_validate", "plan queue"},
    {"queue_create", "plan queue", kWrites},
    {"queue_remove", "plan queue", kWrites},
    {"queue_move", "plan queue", kWrites},
    {"queue_run", "plan queue", kWrites},
});

}  // namespace

const ToolGrant* FindGrant(const v1::Mode& mode, std::string_view tool) {
  const auto* grant = std::ranges::find(kGrants, tool, &ToolGrant::tool);
  if (grant == kGrants.end()) return nullptr;
  if (grant->granted_by.empty()) return grant;
  for (const std::string_view logical : absl::StrSplit(grant->granted_by, ' ')) {
    if (std::ranges::contains(mode.tools(), logical)) return grant;
  }
  return nullptr;
}

absl::Status CheckAgentMayWrite(const v1::Protocol& protocol, std::string_view path) {
  // A `.snodo` further down would begin another project, with a protocol of its own.
  static const RE2 kKept(
      R"((?is)\.snodo(/(protocol\.yml|project\.json|audit\.log|queues\.json|\.gitignore|intents|)"
      R"(plans/[^/]+/status\.json)(/.*)?)?|.+/\.snodo(/.*)?)");
  if (RE2::FullMatch(ToUtf8(path), kKept)) {
    return FailedPrecondition(
        PrintablePath(path),
        " holds the protocol, the audit log or run state, which no tool writes");
  }
  if (AnyEntryCovers(protocol.protected_paths(), path))
    return FailedPrecondition(PrintablePath(path), " is one of the protocol's `protected_paths`");
  if (AnyEntryCovers(protocol.write_allowed_prefixes(), path)) return absl::OkStatus();
  return FailedPrecondition(
      PrintablePath(path), " is outside the protocol's `write_allowed_prefixes` (",
      ListPaths(protocol.write_allowed_prefixes()), "); code changes through a task");
}

}  // namespace snodo
