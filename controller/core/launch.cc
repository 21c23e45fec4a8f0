#include "controller/core/launch.h"

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/client/tokens.h"
#include "common/config/code_hosts.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "common/task/task.h"
#include "controller/code/inspect.h"
#include "controller/core/team_run.h"
#include "controller/landing/code_host.h"
#include "controller/landing/remote.h"
#include "controller/store/task_queries.h"

namespace snodo {
namespace {

constexpr size_t kMaxRequestIdBytes = 64;
constexpr size_t kMaxProjectIdBytes = 500;

absl::Status CheckAuthor(const v1::Author& author) {
  for (const std::string& part : {author.name(), author.email()}) {
    if (std::ranges::none_of(
            part, [](char c) { return absl::ascii_isalnum(c) || !absl::ascii_isascii(c); }) ||
        part.find_first_of(std::string_view("<>\n\0", 4)) != std::string::npos) {
      return InvalidArgument("the commit needs an author; set git's user.name and user.email");
    }
  }
  return absl::OkStatus();
}

// So that no work is paid for that could not be delivered.
absl::Status CheckDeliverable(const Backend& backend, v1::Delivery delivery,
                              const v1::Launch& request) {
  const v1::Remote& remote = request.checkout().remote();
  if (remote.url().empty())
    return InvalidArgument("`delivery: ", Word(delivery),
                           "` needs a remote, and the run names none");
  if (delivery != v1::DELIVERY_CHANGE_REQUEST) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(
      CodeHost::Create(remote, request.credentials().remote(), backend.cutting_off).status());
  if (!request.credentials().remote().token().empty()) return absl::OkStatus();
  return FailedPrecondition("opening a request at ", remote.api_url(),
                            " needs a token; set `code_hosts.NAME.token`, or GITHUB_TOKEN for "
                            "github.com and GITLAB_TOKEN for gitlab.com");
}

// Replaces all that the caller sent, but for its choices of mode, branch and model.
absl::Status TakeFromServer(Backend& backend, const Caller& caller, const std::string& project_id,
                            const LaunchPurpose& purpose, v1::Rules rules, v1::Launch& request) {
  ABSL_ASSIGN_OR_RETURN(const Protocols::Current current,
                        backend.protocols.FindCurrent(project_id));
  if (request.protocol_hash() != current.project.protocol_hash)
    return absl::AbortedError("the project's protocol has changed; run the command again");
  ABSL_RETURN_IF_ERROR(CheckMode(caller, project_id, *current.protocol, request.mode()));
  ABSL_RETURN_IF_ERROR(CheckRoomForWork(backend, caller));
  for (const std::string& module : purpose.other_modules) {
    ABSL_ASSIGN_OR_RETURN(const v1::Rules other,
                          ResolveRules(*current.protocol, request.mode(), module));
    rules.mutable_validators()->MergeFrom(other.validators());
  }
  ABSL_ASSIGN_OR_RETURN(const Config config, backend.team.ReadSettings());
  request.clear_credentials();
  const RunRequest run{.rules = rules,
                       .options = request.settings().options(),
                       .model_overrides = purpose.model_overrides,
                       .judges_only = purpose.judges_only,
                       .council = purpose.council};
  ABSL_ASSIGN_OR_RETURN(*request.mutable_settings(),
                        TeamSettings(config, run, *request.mutable_credentials()));
  request.mutable_checkout()->set_subdirectory(current.project.subdirectory);
  ABSL_ASSIGN_OR_RETURN(*request.mutable_checkout()->mutable_remote(),
                        TeamRemote(config, current.project, rules.execution().delivery_remote(),
                                   *request.mutable_credentials()->mutable_remote()));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Rules> AdmitLaunch(Backend& backend, const Caller& caller, ProjectCode& code,
                                      const std::string& project_id, const LaunchPurpose& purpose,
                                      v1::Launch& request) {
  ABSL_ASSIGN_OR_RETURN(const Protocols::Shared protocol,
                        backend.protocols.Find(project_id, request.protocol_hash()));
  ABSL_ASSIGN_OR_RETURN(v1::Rules rules, ResolveHandoffRules(*protocol, request.mode(),
                                                             purpose.module, purpose.from_mode));
  if (caller.team)
    ABSL_RETURN_IF_ERROR(TakeFromServer(backend, caller, project_id, purpose, rules, request));
  const bool delivers = !purpose.stays && request.settings().coder_kind() != v1::CODER_KIND_MOCK;
  if (delivers && !caller.team && rules.execution().approvals() > 0)
    return FailedPrecondition(
        "the protocol asks for `execution.approvals`, which one person on a laptop cannot do; use "
        "a team server, or remove it");
  const v1::Delivery delivery = rules.execution().delivery();
  if (!delivers || !UsesRemote(delivery, caller.team)) {
    request.mutable_checkout()->clear_remote();
    request.mutable_credentials()->clear_remote();
    if (!request.tip().empty()) return rules;
    return FailedPrecondition("the run names no commit to start from; fetch the branch first");
  }
  ABSL_RETURN_IF_ERROR(CheckDeliverable(backend, delivery, request));
  const RemoteRepository remote(code, request.checkout().remote(), request.credentials().remote(),
                                backend.cutting_off);
  ABSL_ASSIGN_OR_RETURN(*request.mutable_tip(),
                        remote.FetchTip(request.checkout().branch(), request.tip()));
  return rules;
}

absl::StatusOr<input::Launch> PrepareLaunch(Backend& backend, ProjectCode& code,
                                            const std::string& project_id,
                                            const v1::Launch& request, v1::Rules rules) {
  input::Launch launch{
      .rules = std::move(rules), .settings = request.settings(), .checkout = request.checkout()};
  ABSL_ASSIGN_OR_RETURN(launch.base, InspectBase(code, request.tip(), launch.rules,
                                                 request.checkout().subdirectory()));
  ABSL_ASSIGN_OR_RETURN(launch.memory, backend.sessions.Memory(project_id, request.mode()));
  return launch;
}

absl::StatusOr<v1::Author> AuthorFor(const Caller& caller, v1::Author author) {
  if (!caller.principal.email().empty()) author.set_email(caller.principal.email());
  ABSL_RETURN_IF_ERROR(CheckAuthor(author));
  return author;
}

void DropUnusableAuthors(v1::ImportSource& source) {
  google::protobuf::erase_if(*source.mutable_authors(),
                             [](const v1::Author& author) { return !CheckAuthor(author).ok(); });
}

std::string NewTaskId(const std::string& project_id, const Caller& caller,
                      const std::string& request_id) {
  return "task_" + HashFields({project_id, caller.name(), request_id}).substr(0, 12);
}

absl::Status CheckProjectId(const std::string& id) {
  if (!id.empty() && id.size() <= kMaxProjectIdBytes && PrintablePath(id) == id &&
      id != kServerProject)
    return absl::OkStatus();
  return InvalidArgument("a project id is one line of at most ", kMaxProjectIdBytes,
                         " bytes; check .snodo/project.json");
}

absl::Status CheckRequestId(const std::string& id) {
  if (!id.empty() && id.size() <= kMaxRequestIdBytes) return absl::OkStatus();
  return InvalidArgument("request_id must be a unique text of at most ", kMaxRequestIdBytes,
                         " bytes");
}

absl::Status CheckRoomForWork(Backend& backend, const Caller& caller) {
  ABSL_ASSIGN_OR_RETURN(const int busy, CountBusyTasks(*backend.database, caller.name()));
  if (busy >= backend.gate.limits().tasks_at_work)
    return absl::ResourceExhaustedError(absl::StrCat(
        "you have ", busy, " tasks at work, which is the limit; wait for some to end"));
  return absl::OkStatus();
}

}  // namespace snodo
