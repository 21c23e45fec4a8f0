#include "common/base/text.h"
#include "common/task/task.h"
#include "controller/code/inspect.h"
#include "controller/history/replay.h"
#include "controller/history/signals.h"
#include "controller/rpc/service.h"
#include "controller/store/audit_store.h"
#include "controller/store/call_ledger.h"
#include "controller/store/history_store.h"
#include "controller/store/task_queries.h"
#include "snodo/v1/insight_service.grpc.pb.h"

namespace snodo {
namespace {

constexpr int kEventsAtOnce = 2000;
constexpr int kMaxTurns = 10'000;
constexpr size_t kMaxFindings = 200;
constexpr size_t kIdBytes = 300;

// Tells the caller how far the work has got. An error means that it should stop.
using Progress = std::function<absl::Status(const char* unit, int64_t done, int64_t total)>;

absl::Time Since(int days) {
  return days > 0 ? std::max(absl::Now() - absl::Hours(24) * days, absl::UnixEpoch())
                  : absl::InfinitePast();
}

class InsightService final : public v1::InsightService::Service {
 public:
  explicit InsightService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(RecordReadiness)

  grpc::Status FindSignals(grpc::ServerContext* context, const v1::FindSignalsRequest* request,
                           grpc::ServerWriter<v1::FindSignalsResponse>* writer) override {
    return Stream("FindSignals", *context, *request, *writer);
  }

  grpc::Status ReplayProtocol(grpc::ServerContext* context,
                              const v1::ReplayProtocolRequest* request,
                              grpc::ServerWriter<v1::ReplayProtocolResponse>* writer) override {
    return Stream("ReplayProtocol", *context, *request, *writer);
  }

 private:
  template <typename Request, typename Response>
  grpc::Status Stream(const char* method, const grpc::ServerContext& context,
                      const Request& request, grpc::ServerWriter<Response>& writer) {
    return Serve(backend_, context, method, &request, [&](Gate::Pass& pass) -> absl::Status {
      absl::Time told = absl::Now();
      const Progress progress = [&](const char* unit, int64_t done, int64_t total) {
        if (absl::Now() - told < absl::Seconds(1)) return absl::OkStatus();
        told = absl::Now();
        Response response;
        response.mutable_progress()->set_unit(unit);
        response.mutable_progress()->set_done(done);
        response.mutable_progress()->set_total(total);
        writer.Write(response);
        return StreamStatus(backend_, pass);
      };
      Response last;
      ABSL_ASSIGN_OR_RETURN(*last.mutable_report(), Report(request, progress));
      writer.WriteLast(last, {});
      return absl::OkStatus();
    });
  }

  // Returns how many events there have been `since`.
  absl::StatusOr<int64_t> ForEachEvent(const std::string& project_id, absl::Time since,
                                       const Progress& progress,
                                       absl::FunctionRef<absl::Status(const PastEvent&)> visit) {
    EventReader reader(since);
    int64_t done = 0;
    std::string token;
    do {
      ABSL_ASSIGN_OR_RETURN(const Page place, Page::Parse(kEventsAtOnce, token, kEventsAtOnce));
      ABSL_ASSIGN_OR_RETURN(const AuditPage page,
                            ReadAuditPage(*backend_.database, project_id, place));
      for (const std::string& line : page.lines) {
        if (const std::optional<PastEvent> event = reader.Read(line))
          ABSL_RETURN_IF_ERROR(visit(*event));
      }
      done += std::ssize(page.lines);
      ABSL_RETURN_IF_ERROR(progress("events", done, page.head.event_count));
      token = page.next_page_token;
    } while (!token.empty());
    return reader.count();
  }

  absl::Status AddCosts(const std::string& project_id, absl::Time since, v1::SignalReport& report) {
    v1::SumUsageRequest request;
    request.set_key(v1::USAGE_KEY_VALIDATOR);
    *request.mutable_since() = ToProto(std::max(since, absl::UnixEpoch()));
    ABSL_ASSIGN_OR_RETURN(const v1::SumUsageResponse sums,
                          SumUsage(*backend_.database, std::vector{project_id}, request));
    for (v1::ValidatorRecord& record : *report.mutable_validators()) {
      const auto sum =
          std::ranges::find(sums.groups(), record.validator_id(), &v1::UsageGroup::key);
      if (sum == sums.groups().end()) continue;
      const v1::Usage& usage = sum->usage();
      record.set_model_calls(usage.calls());
      record.set_cost(usage.cost());
      record.set_unpriced_calls(usage.calls() - usage.priced_calls());
      record.set_tokens(usage.prompt_tokens() + usage.completion_tokens());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<v1::SignalReport> Report(const v1::FindSignalsRequest& request,
                                          const Progress& progress) {
    const std::string& project_id = request.project_id();
    const absl::Time since = Since(request.days());
    ABSL_ASSIGN_OR_RETURN(const auto current, backend_.protocols.FindCurrent(project_id));
    SignalFinder finder(*current.protocol);
    ABSL_ASSIGN_OR_RETURN(const int64_t events,
                          ForEachEvent(project_id, since, progress, [&](const PastEvent& event) {
                            finder.Add(event);
                            return absl::OkStatus();
                          }));
    v1::SignalReport report = finder.Report();
    report.set_events(events);
    ABSL_RETURN_IF_ERROR(AddCosts(project_id, since, report));
    return report;
  }

  absl::StatusOr<v1::ReplayReport> Report(const v1::ReplayProtocolRequest& request,
                                          const Progress& progress) {
    const std::string& project_id = request.project_id();
    const absl::Time since = Since(request.days());
    ABSL_ASSIGN_OR_RETURN(const auto current, backend_.protocols.FindCurrent(project_id));
    ABSL_ASSIGN_OR_RETURN(const auto proposed, backend_.protocols.Load(request.source()));
    ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend_.Code(project_id));
    const auto read_task = [&](const std::string& id) -> absl::StatusOr<v1::Task> {
      absl::StatusOr<v1::Task> task = ReadTask(*backend_.database, id);
      // An imported log may name any id.
      if (task.ok() && task->project_id() != project_id) return NotFound(id);
      return task;
    };
    const auto inspect = [&](const v1::Task& task, const v1::Rules& rules) {
      return InspectChange(code, task.change().commit(), rules, task.checkout().subdirectory(),
                           task.change().parent());
    };
    Replay replay(*proposed, {read_task, inspect},
                  request.limit() > 0 ? std::min(request.limit(), kMaxTurns) : kMaxTurns);
    ABSL_RETURN_IF_ERROR(ForEachEvent(project_id, since, progress, [&](const PastEvent& event) {
                           return replay.AddEvent(event);
                         }).status());
    for (int64_t cursor = 0, done = 0;;) {
      ABSL_ASSIGN_OR_RETURN(const std::vector<v1::Task> tasks,
                            ReadPastTasks(*backend_.database, project_id, since, cursor));
      if (tasks.empty()) return replay.Report(*current.protocol);
      for (const v1::Task& task : tasks) {
        ABSL_RETURN_IF_ERROR(replay.AddTask(task));
        ABSL_RETURN_IF_ERROR(progress("tasks", ++done, 0));
      }
    }
  }

  absl::Status Handle(const Caller& caller, const v1::RecordReadinessRequest& request,
                      v1::RecordReadinessResponse&) {
    const auto clean = [](const std::string& id) { return ToUtf8(Head(id, kIdBytes)); };
    Json findings = Json::array();
    for (const std::string& id : request.finding_ids()) {
      if (findings.size() < kMaxFindings) findings.push_back(clean(id));
    }
    return backend_.chain.Append(
        request.project_id(),
        {ProjectEvent("readiness_checked", {{"protocol_id", clean(request.protocol_id())},
                                            {"module", TextOrNull(clean(request.module_id()))},
                                            {"score", request.score()},
                                            {"total_checks", request.total_checks()},
                                            {"passed_checks", request.passed_checks()},
                                            {"findings", findings},
                                            {"by", caller.name()}})});
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeInsightService(Backend& backend) {
  return std::make_unique<InsightService>(backend);
}

}  // namespace snodo
