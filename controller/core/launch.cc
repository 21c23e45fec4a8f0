#include "controller/core/launch.h"

#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "common/task/task.h"
#include "controller/code/inspect.h"
#include "controller/landing/code_host.h"
#include "controller/landing/remote.h"

namespace snodo {
namespace {

constexpr size_t kMaxRequestIdBytes = 64;

// So that no work is paid for that could not be delivered.
absl::Status CheckDeliverable(const Backend& backend, v1::Delivery delivery,
                              const v1::Launch& request) {
  const v1::Remote& remote = request.checkout().remote();
  if (remote.url().empty())
    return InvalidArgument("`delivery: ", Word(delivery),
                           "` needs a remote, and the run names none");
  if (delivery != v1::DELIVERY_CHANGE_REQUEST) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(
      CodeHost::Create(remote, request.credentials().remote(), backend.stopping).status());
  if (!request.credentials().remote().token().empty()) return absl::OkStatus();
  return FailedPrecondition("opening a request at ", remote.api_url(),
                            " needs a token; set `code_hosts.NAME.token`, or GITHUB_TOKEN for "
                            "github.com and GITLAB_TOKEN for gitlab.com");
}

}  // namespace

absl::StatusOr<v1::Rules> AdmitLaunch(Backend& backend, ProjectCode& code,
                                      const std::string& project_id, const LaunchPurpose& purpose,
                                      v1::Launch& request) {
  ABSL_ASSIGN_OR_RETURN(const Protocols::Shared protocol,
                        backend.protocols.Find(project_id, request.protocol_hash()));
  ABSL_ASSIGN_OR_RETURN(v1::Rules rules, ResolveHandoffRules(*protocol, request.mode(),
                                                             purpose.module, purpose.from_mode));
  const v1::Delivery delivery = rules.execution().delivery();
  if (purpose.stays || !NeedsRemote(delivery) ||
      request.settings().coder_kind() == v1::CODER_KIND_MOCK) {
    request.mutable_checkout()->clear_remote();
    request.mutable_credentials()->clear_remote();
    return rules;
  }
  ABSL_RETURN_IF_ERROR(CheckDeliverable(backend, delivery, request));
  const RemoteRepository remote(code, request.checkout().remote(), request.credentials().remote(),
                                backend.stopping);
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

void DropUnusableAuthors(v1::ImportSource& source) {
  google::protobuf::erase_if(*source.mutable_authors(),
                             [](const v1::Author& author) { return !CheckAuthor(author).ok(); });
}

absl::Status CheckRequestId(const std::string& id) {
  if (!id.empty() && id.size() <= kMaxRequestIdBytes) return absl::OkStatus();
  return InvalidArgument("request_id must be a unique text of at most ", kMaxRequestIdBytes,
                         " bytes");
}

}  // namespace snodo
