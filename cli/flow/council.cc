#include "cli/flow/council.h"

#include "cli/checkout/transfer.h"
#include "cli/flow/follow.h"
#include "cli/flow/launch.h"
#include "cli/shell/terminal.h"
#include "common/config/participants.h"
#include "common/protocol/rules.h"
#include "common/task/deliberation.h"

namespace snodo {
namespace {

template <typename Request>
Request Naming(const ConnectedProject& open, const std::string& id) {
  Request request;
  request.set_project_id(open.project.id);
  request.set_deliberation_id(id);
  return request;
}

// A team server has its own.
template <typename Request>
absl::Status AddParticipants(const ConnectedProject& open, const std::vector<std::string>& names,
                             Request& request) {
  if (open.client.team()) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  v1::CouncilSettings& settings = *request.mutable_settings();
  ABSL_ASSIGN_OR_RETURN(
      *settings.mutable_participants(),
      ChooseParticipants(config, names, /*on_server=*/false, *request.mutable_credentials()));
  if (std::ranges::none_of(settings.participants(), &v1::Participant::has_coder))
    return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const Path top, UserRepository(open.project.root).TopLevel());
  ABSL_ASSIGN_OR_RETURN(*settings.mutable_sandbox(),
                        ChooseSandbox(config, top, /*in_container=*/false));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Deliberation> StartDeliberation(const ConnectedProject& open,
                                                   v1::StartDeliberationRequest request) {
  request.set_request_id(RandomHex(24));
  request.set_project_id(open.project.id);
  ABSL_RETURN_IF_ERROR(AddParticipants(
      open, {request.participants().begin(), request.participants().end()}, request));
  if (!request.has_advised_task_id()) {
    const UserRepository repository(open.project.root);
    ABSL_ASSIGN_OR_RETURN(const UserRepository::Head head, repository.ReadRef("HEAD"));
    ABSL_RETURN_IF_ERROR(UploadCommit(open.client, open.project.id, repository, head.commit, [] {
      PrintError("Sending the repository to the controller (once)");
    }));
    request.set_commit(head.commit);
    request.set_subdirectory(head.checkout.subdirectory());
  }
  ABSL_ASSIGN_OR_RETURN(const auto response,
                        open.client.Call(&CouncilStub::StartDeliberation, request));
  return response.deliberation();
}

absl::StatusOr<v1::Deliberation> GetDeliberation(const ConnectedProject& open,
                                                 const std::string& id) {
  ABSL_ASSIGN_OR_RETURN(const auto response,
                        open.client.Call(&CouncilStub::GetDeliberation,
                                         Naming<v1::GetDeliberationRequest>(open, id)));
  return response.deliberation();
}

absl::StatusOr<v1::Deliberation> ResumeDeliberation(const ConnectedProject& open,
                                                    const v1::Deliberation& deliberation) {
  auto request = Naming<v1::ResumeDeliberationRequest>(open, deliberation.id());
  request.set_request_id(RandomHex(24));
  ABSL_RETURN_IF_ERROR(AddParticipants(open, NamesOf(deliberation), request));
  ABSL_ASSIGN_OR_RETURN(const auto response,
                        open.client.Call(&CouncilStub::ResumeDeliberation, request));
  return response.deliberation();
}

absl::StatusOr<v1::Deliberation> CancelDeliberation(const ConnectedProject& open,
                                                    const std::string& id) {
  auto request = Naming<v1::CancelDeliberationRequest>(open, id);
  request.set_request_id(RandomHex(24));
  ABSL_ASSIGN_OR_RETURN(const auto response,
                        open.client.Call(&CouncilStub::CancelDeliberation, request));
  return response.deliberation();
}

absl::StatusOr<v1::Deliberation> WatchDeliberation(
    const ConnectedProject& open, const std::string& id,
    const std::function<void(const v1::Deliberation&)>& on_change) {
  v1::Deliberation latest;
  const auto take = [&](v1::WatchDeliberationResponse& news) {
    if (!news.waiting_reason().empty()) PrintError(news.waiting_reason(), v1::SEVERITY_WARN);
    if (!news.has_deliberation()) return absl::OkStatus();
    latest = std::move(*news.mutable_deliberation());
    if (on_change) on_change(latest);
    return absl::OkStatus();
  };
  ABSL_RETURN_IF_ERROR(KeepReading(
      open.client, absl::InfiniteFuture(), /*satisfied=*/false, [&](grpc::ClientContext& call) {
        return open.client.Read(&CouncilStub::WatchDeliberation,
                                Naming<v1::WatchDeliberationRequest>(open, id), take, &call);
      }));
  return latest;
}

absl::StatusOr<v1::Task> ImplementDecision(const GovernedProject& open,
                                           const v1::Deliberation& deliberation) {
  if (!deliberation.task_id().empty()) return open.GetTask(deliberation.task_id());
  ABSL_ASSIGN_OR_RETURN(const v1::Rules rules,
                        ResolveRules(open.file.protocol, open.state.mode(), ""));
  RunRequest run{.rules = rules};
  ABSL_ASSIGN_OR_RETURN(run.council, CastForChange(deliberation));
  auto request = Naming<v1::ImplementDecisionRequest>(open, deliberation.id());
  ABSL_ASSIGN_OR_RETURN(*request.mutable_launch(), PrepareLaunch(open, run));
  ABSL_ASSIGN_OR_RETURN(*request.mutable_author(), UserRepository(open.project.root).ReadAuthor());
  ABSL_ASSIGN_OR_RETURN(const auto response,
                        open.client.Call(&CouncilStub::ImplementDecision, request));
  return response.task();
}

}  // namespace snodo
