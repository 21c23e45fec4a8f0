#include "controller/core/gate.h"

#include <absl/strings/strip.h>
#include <pwd.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/client/agent_header.h"
#include "controller/store/task_queries.h"

namespace snodo {
namespace {

constexpr absl::Duration kRecheckInterval = absl::Seconds(2);
constexpr int kCallsAtOnce = 1024;
// A whole pool of workers may share one identity.
constexpr int kWorkerAllowance = 50;
// Signing in makes the server call out, and needs no token.
constexpr Throttle::Limit kStrangerLimit = {.per_second = 5, .at_once = 20};

std::string UserName() {
  const passwd* entry = getpwuid(getuid());
  return entry != nullptr ? ToUtf8(entry->pw_name) : absl::StrCat("uid ", getuid());
}

// Only ever takes rights away. The name stays, so that what the agent starts is the person's.
void LowerIfAgent(const grpc::ServerContext& context, Caller& caller) {
  if (caller.principal.kind() != v1::PRINCIPAL_KIND_PERSON ||
      !context.client_metadata().contains(kAgentHeader))
    return;
  caller.principal.set_kind(v1::PRINCIPAL_KIND_AGENT);
  caller.principal.set_sponsor(caller.name());
  caller.principal.clear_administrator();
  for (v1::Grant& grant : caller.grants)
    grant.set_access(std::min(grant.access(), v1::ACCESS_MEMBER));
}

// Null if the request has no such field.
const google::protobuf::FieldDescriptor* FieldOf(const google::protobuf::Message& request,
                                                 const char* name) {
  return request.GetDescriptor()->FindFieldByName(name);
}

// A request names its project, or else a task of it.
absl::StatusOr<std::string> ProjectOf(Database& database,
                                      const google::protobuf::Message& request) {
  const auto& reflection = *request.GetReflection();
  if (const auto* field = FieldOf(request, "project_id"))
    return reflection.GetString(request, field);
  for (const char* name : {"task_id", "id"}) {
    if (const auto* field = FieldOf(request, name)) {
      ABSL_ASSIGN_OR_RETURN(const v1::Task task,
                            ReadTask(database, reflection.GetString(request, field)));
      return task.project_id();
    }
  }
  return "";
}

}  // namespace

Gate::Gate(bool team, const CallerLimits& limits, Database& database, PrincipalStore& principals,
           StepQueue& steps)
    : team_(team), limits_(limits), database_(database), principals_(principals), steps_(steps) {
  owner_.principal.set_name(UserName());
  owner_.principal.set_kind(v1::PRINCIPAL_KIND_PERSON);
  owner_.principal.set_administrator(true);
}

Gate::Pass::~Pass() {
  if (!account_.empty()) gate_.throttle_.Leave(account_);
}

absl::Status Gate::Pass::Authenticate() {
  checked_ = absl::Now();
  caller_ = {.team = true};
  const auto header = context_.client_metadata().find("authorization");
  if (header == context_.client_metadata().end() || AudienceOf(method_) == Audience::kAnyone)
    return absl::OkStatus();
  const std::string_view secret =
      absl::StripPrefix({header->second.data(), header->second.size()}, "Bearer ");
  ABSL_ASSIGN_OR_RETURN(caller_, gate_.principals_.Authenticate(Sha256Hex(secret)));
  LowerIfAgent(context_, caller_);
  return absl::OkStatus();
}

absl::Status Gate::Pass::Identify() {
  const std::optional<Audience> audience = AudienceOf(method_);
  if (!audience) return absl::PermissionDeniedError("this is closed to everyone");
  if (!gate_.team_) {
    caller_ = gate_.owner_;
    LowerIfAgent(context_, caller_);
    // Whoever first opens a checkout takes up its `audit.log`.
    const bool free =
        caller_.principal.kind() == v1::PRINCIPAL_KIND_PERSON || method_ == "ImportAuditLog";
    return free ? absl::OkStatus() : Authorize(caller_, *audience, "", false);
  }
  ABSL_RETURN_IF_ERROR(Authenticate());
  ABSL_RETURN_IF_ERROR(Authorize(
      caller_, audience == Audience::kAnyone ? *audience : Audience::kAnyPrincipal, "", false));
  const int allowance =
      caller_.principal.kind() == v1::PRINCIPAL_KIND_WORKER ? kWorkerAllowance : 1;
  const std::string peer = context_.peer();
  std::string account = caller_.name().empty() ? peer.substr(0, peer.rfind(':')) : caller_.name();
  ABSL_RETURN_IF_ERROR(gate_.throttle_.Enter(
      account,
      caller_.name().empty()
          ? kStrangerLimit
          : Throttle::Limit{gate_.limits_.calls_per_second * allowance, kCallsAtOnce * allowance},
      checked_));
  account_ = std::move(account);
  return absl::OkStatus();
}

absl::Status Gate::Pass::Admit(const google::protobuf::Message& request) {
  if (!gate_.team_) return absl::OkStatus();
  const Audience audience = AudienceOf(method_).value_or(Audience::kServerAdmin);
  const bool worker = caller_.principal.kind() == v1::PRINCIPAL_KIND_WORKER;
  if (worker && audience == Audience::kLeaseHolder) {
    const auto& lease = request.GetReflection()->GetMessage(request, FieldOf(request, "lease"));
    ABSL_ASSIGN_OR_RETURN(works_there_,
                          gate_.steps_.Holds(WorkerPrefix(caller_),
                                             google::protobuf::DownCastMessage<v1::Lease>(lease)));
  } else {
    ABSL_ASSIGN_OR_RETURN(project_id_, ProjectOf(gate_.database_, request));
    if (worker && !project_id_.empty()) {
      ABSL_ASSIGN_OR_RETURN(works_there_, gate_.steps_.WorksIn(WorkerPrefix(caller_), project_id_));
    }
  }
  return Authorize(caller_, audience, project_id_, works_there_);
}

absl::Status Gate::Pass::Recheck() {
  if (!gate_.team_ || absl::Now() - checked_ < kRecheckInterval) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(Authenticate());
  return Authorize(caller_, AudienceOf(method_).value_or(Audience::kServerAdmin), project_id_,
                   works_there_);
}

std::string WorkerPrefix(const Caller& caller) { return caller.team ? caller.name() + "/" : ""; }

}  // namespace snodo
