#include "worker/service/carrier.h"

#include <absl/cleanup/cleanup.h>

#include "common/protocol/words.h"
#include "common/telemetry/tracing.h"

namespace snodo {
namespace {

// Null if the step runs no command.
v1::WorkspaceSettings* WorkspaceOf(v1::Step& step) {
  if (step.has_check()) return step.mutable_check()->mutable_workspace();
  if (step.has_integrity()) return step.mutable_integrity()->mutable_check()->mutable_workspace();
  if (step.has_code()) return step.mutable_code()->mutable_workspace();
  if (step.judge().has_workspace()) return step.mutable_judge()->mutable_workspace();
  if (step.deliberate().has_workspace()) return step.mutable_deliberate()->mutable_workspace();
  return step.has_prepare() ? step.mutable_prepare() : nullptr;
}

// Merging puts the step's own variables last, where they win.
void SupplyToolchains(v1::SandboxSettings toolchains, v1::Step& step) {
  v1::WorkspaceSettings* workspace = WorkspaceOf(step);
  if (workspace == nullptr || !workspace->sandbox().worker_toolchains() ||
      !workspace->sandbox().image().empty())
    return;
  toolchains.MergeFrom(workspace->sandbox());
  *workspace->mutable_sandbox() = std::move(toolchains);
}

std::string KindOf(const v1::Step& step) {
  const auto* work = v1::Step::descriptor()->FindFieldByNumber(step.work_case());
  return work != nullptr ? std::string(work->name()) : "unknown";
}

absl::StatusOr<Journal> OpenJournal(const Client& client, const v1::Assignment& assignment,
                                    Meter& meter) {
  std::deque<v1::Checkpoint> earlier;
  v1::ListCheckpointsRequest list;
  *list.mutable_lease() = assignment.lease();
  if (assignment.resumed()) {
    ABSL_RETURN_IF_ERROR(client.Retry([&] {
      earlier.clear();
      return client.Read(&WorkerStub::ListCheckpoints, list,
                         [&](const v1::ListCheckpointsResponse& response) {
                           earlier.push_back(response.checkpoint());
                           return absl::OkStatus();
                         });
    }));
  }
  return Journal(std::move(earlier),
                 [&client, &assignment, &meter](int index, const v1::Checkpoint& checkpoint) {
                   v1::SaveCheckpointRequest save;
                   *save.mutable_lease() = assignment.lease();
                   save.set_index(index);
                   *save.mutable_checkpoint() = checkpoint;
                   return meter.Send([&](const ModelCalls& calls) {
                     *save.mutable_calls() = calls;
                     return client.Call(&WorkerStub::SaveCheckpoint, save).status();
                   });
                 });
}

Meter::Controller LedgerOf(const Client& client, const v1::Lease& lease) {
  return {.reserve = [&](const v1::ModelCall& call) -> absl::StatusOr<std::string> {
            v1::ReserveCallRequest request;
            *request.mutable_lease() = lease;
            *request.mutable_call() = call;
            ABSL_ASSIGN_OR_RETURN(const auto response,
                                  client.Call(&WorkerStub::ReserveCall, request));
            return response.refusal();
          },
          .settle =
              [&](const ModelCalls& calls) {
                v1::SettleCallsRequest request;
                *request.mutable_calls() = calls;
                return client.Call(&WorkerStub::SettleCalls, request).status();
              }};
}

}  // namespace

absl::Status Carrier::Carry(v1::Assignment assignment, const Cancellation& cancellation) const {
  const absl::Time start = absl::Now();
  SupplyToolchains(toolchains, *assignment.mutable_step());
  const v1::Step& step = assignment.step();
  const auto say = [&](const std::string& line) {
    v1::ReportProgressRequest progress;
    *progress.mutable_lease() = assignment.lease();
    progress.add_lines(line);
    client.Call(&WorkerStub::ReportProgress, progress).IgnoreError();
  };
  StepContext context{.task_id = step.task_id(),
                      .project_id = step.project_id(),
                      .cancellation = cancellation,
                      .credentials = assignment.credentials(),
                      .say = say,
                      .scratch_parent = scratch_folder};
  context.meter.Attach(step, LedgerOf(client, assignment.lease()));
  // Calls are paid for even if the step's result is not wanted.
  const absl::Cleanup settle = [&] { context.meter.Flush().IgnoreError(); };
  ABSL_ASSIGN_OR_RETURN(context.journal, OpenJournal(client, assignment, context.meter));
  absl::StatusOr<v1::StepResult> result = executor.Execute(step, context);

  // A step that we cut short has not failed; it is someone else's now.
  const bool dropped = !result.ok() && (cancellation.cancelled() || halt.cancelled());
  const std::string outcome = result.ok() ? "done"
                              : dropped   ? "dropped"
                                          : Word(ToFault(result.status()).kind()) + "_fault";
  const absl::Time end = absl::Now();
  metrics.CountStep(KindOf(step), outcome, end - start);
  RecordSpan(step.task_id(), KindOf(step), start, end,
             {{"snodo.step.id", step.id()},
              {"snodo.step.outcome", outcome},
              {"snodo.project.id", step.project_id()},
              {"snodo.worker", worker_name}},
             result.status());
  if (dropped) return absl::CancelledError();

  v1::CompleteStepRequest complete;
  *complete.mutable_lease() = assignment.lease();
  if (result.ok()) {
    *complete.mutable_result() = *std::move(result);
  } else {
    *complete.mutable_result()->mutable_fault() = ToFault(result.status());
  }
  complete.mutable_result()->mutable_refused_requests()->Assign(context.refused_requests.begin(),
                                                                context.refused_requests.end());
  return context.meter.Send([&](const ModelCalls& calls) {
    *complete.mutable_calls() = calls;
    return client.Call(&WorkerStub::CompleteStep, complete).status();
  });
}

}  // namespace snodo
