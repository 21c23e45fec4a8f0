#include "controller/auth/policy.h"

#include <map>

#include "common/base/text.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

using enum Audience;

absl::Status Require(bool allowed, const Caller& caller, std::string_view whom) {
  if (allowed) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("this is only for ", whom, ", and you are the ",
                                                  Word(caller.principal.kind()), " `",
                                                  caller.name(), "`"));
}

// The same whether or not the project exists.
absl::Status RequireAccess(const Caller& caller, v1::Access access, const std::string& project_id) {
  if (caller.principal.kind() != v1::PRINCIPAL_KIND_WORKER && caller.Has(access, project_id))
    return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("`", caller.name(), "` lacks ", Word(access),
                   " access to this project; an administrator adds a project with `snodo admin "
                   "project add`, and gives access with `snodo admin grant`"));
}

}  // namespace

std::optional<Audience> AudienceOf(std::string_view method) {
  static const std::multimap<Audience, std::vector<std::string_view>> kMethods = {
      {kAnyone, {"StartLogin", "FinishLogin"}},
      {kAnyPrincipal, {"WhoAmI", "Logout"}},
      {kAnyUser, {"GetServerStatus", "ListSessions", "DeleteSessions", "ListAgents"}},
      {kViewer,
       {"OpenProject", "GetProtocol", "ListProtocols", "ListAuditEvents", "GetTask", "ListTasks",
        "ListJobs", "ListLanes", "GetTaskDiff", "WatchTask", "GetPlan", "ListPlans", "WatchPlan"}},
      {kMember,
       {"ChangeMode", "CheckProviders", "SubmitTask", "GetChangeRequest", "RetryTask",
        "ProposeDecision", "LandTask", "RedeliverTask", "ReportDelivery", "CancelTask",
        "AbandonTask", "RunPlan", "AnswerPlan", "CancelPlan", "DeletePlan"}},
      {kAnyUser, {"SumUsage"}},
      {kViewer, {"ListProviders", "WatchRecon"}},
      {kViewer, {"GetDeliberation", "ListDeliberations", "WatchDeliberation", "ReadTranscript"}},
      {kMember,
       {"StartDeliberation", "ResumeDeliberation", "CancelDeliberation", "ImplementDecision"}},
      {kMember, {"ListModels", "StartRecon", "StartProbe"}},
      {kMember, {"AdmitToolCall", "RunTests", "ReadRequestText", "ActOnRequest"}},
      {kViewer, {"FindSignals", "ReplayProtocol"}},
      {kMember, {"RecordReadiness"}},
      {kViewer, {"WatchProject"}},
      {kAnyUser, {"CreateConsoleLink", "ListConsoleProjects"}},
      {kViewer,
       {"SearchEvents", "VerifyAuditLog", "DescribeProtocol", "ListRecentPlans", "GetTrends"}},
      {kMemberInPerson, {"AttendConsole", "RelayApproval", "AnswerRelay"}},
      {kMemberInPerson, {"DecideTask", "ReviewTask", "CompleteTask", "CompletePlanTask"}},
      {kViewer, {"GetCheckpoint", "ReadAuditLog", "GetAttestations"}},
      {kMember, {"CopyAuditLog"}},
      {kServerAdmin, {"ImportAuditLog", "RotateSigningKey"}},
      {kServerAdmin, {"TestNotifications"}},
      {kProjectAdmin, {"ApplyProtocol", "ClearVerdictCache", "StartAgentThread"}},
      {kProjectOrServerAdmin, {"SetGrant", "ListGrants"}},
      {kServerAdmin,
       {"SavePrincipal", "ListPrincipals", "CreateToken", "ListTokens", "RevokeToken",
        "SaveProject", "ListProjects", "ChangeSettings", "ListSettings"}},
      {kWorker, {"Attend", "RenewLeases", "SettleCalls"}},
      {kLeaseHolder,
       {"ReportProgress", "SaveCheckpoint", "ListCheckpoints", "CompleteStep", "ReserveCall"}},
      {kViewerOrItsWorker, {"FindCommits", "DownloadPack"}},
      {kMemberOrItsWorker, {"UploadPack"}},
  };
  for (const auto& [audience, methods] : kMethods) {
    if (std::ranges::contains(methods, method)) return audience;
  }
  return std::nullopt;
}

absl::Status Authorize(const Caller& caller, Audience audience, const std::string& project_id,
                       bool works_there) {
  if (audience == kAnyone) return absl::OkStatus();
  if (caller.name().empty())
    return absl::UnauthenticatedError(
        "this server needs a token; run `snodo login URL`, or set SNODO_API_TOKEN");
  const bool person = caller.principal.kind() == v1::PRINCIPAL_KIND_PERSON;
  const bool worker = caller.principal.kind() == v1::PRINCIPAL_KIND_WORKER;
  const bool administrator = person && caller.principal.administrator();
  switch (audience) {
    case kAnyone:
    case kAnyPrincipal:
      return absl::OkStatus();
    case kAnyUser:
      return Require(!worker, caller, "people and agents");
    case kViewerOrItsWorker:
    case kMemberOrItsWorker:
      if (worker) return Require(works_there, caller, "a worker with a step of this project");
      return RequireAccess(caller,
                           audience == kViewerOrItsWorker ? v1::ACCESS_VIEWER : v1::ACCESS_MEMBER,
                           project_id);
    case kViewer:
      return RequireAccess(caller, v1::ACCESS_VIEWER, project_id);
    case kMember:
      return RequireAccess(caller, v1::ACCESS_MEMBER, project_id);
    case kMemberInPerson:
    case kProjectAdmin:
    case kProjectOrServerAdmin:
      ABSL_RETURN_IF_ERROR(Require(person, caller, "people"));
      if (administrator && audience == kProjectOrServerAdmin) return absl::OkStatus();
      return RequireAccess(
          caller, audience == kMemberInPerson ? v1::ACCESS_MEMBER : v1::ACCESS_ADMIN, project_id);
    case kServerAdmin:
      return Require(administrator, caller, "the server's administrators");
    case kWorker:
    case kLeaseHolder:
      ABSL_RETURN_IF_ERROR(Require(worker, caller, "workers"));
      return audience == kWorker || works_there
                 ? absl::OkStatus()
                 : absl::AbortedError("the lease has ended, or is another worker's");
  }
  return absl::PermissionDeniedError("this is closed to everyone");
}

}  // namespace snodo
