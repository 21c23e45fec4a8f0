#include "controller/loops/courier.h"

#include <absl/cleanup/cleanup.h>

#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/attested.h"
#include "common/task/task.h"
#include "common/telemetry/tracing.h"
#include "controller/code/task_inputs.h"
#include "controller/core/team_run.h"
#include "controller/landing/delivery.h"
#include "controller/loops/crew.h"
#include "controller/store/attestation_store.h"
#include "controller/store/audit_store.h"

namespace snodo {
namespace {

constexpr int kErrandsAtOnce = 16;
constexpr int kErrandTries = 5;

absl::StatusOr<input::Any> Integrate(Backend& backend, ProjectCode& code, const v1::Task& task) {
  ABSL_ASSIGN_OR_RETURN(const v1::Integration integration,
                        backend.plans.ReadIntegration(task.project_id(), task.plan().branch()));
  const v1::Change& change = CurrentChange(task);
  if (integration.tip() == change.parent()) return input::Delivered{change.commit()};
  ABSL_ASSIGN_OR_RETURN(input::TipMoved moved, MoveToTip(code, task, integration.tip()));
  moved.commit = change.commit();
  return moved;
}

absl::StatusOr<input::Any> Answer(Backend& backend, Errand errand) {
  const v1::Task& task = errand.task;
  ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend.Code(task.project_id()));
  if (DestinationOf(task) == Destination::kIntegration) return Integrate(backend, code, task);
  ABSL_ASSIGN_OR_RETURN(const ChainHead head, ReadChainHead(*backend.database, task.project_id()));
  ABSL_ASSIGN_OR_RETURN(const Notes notes, ReadNotes(*backend.database, task.project_id(), {},
                                                     AttestedTasks(task.bundle(), task.id())));
  ABSL_RETURN_IF_ERROR(RenewTeamAccess(backend, task.project_id(), task.checkout(), errand.access));
  const Cancellation done;
  const std::jthread renewer([&] {
    const absl::Duration lease_time = backend.steps.lease_time();
    while (done.Sleep(lease_time / 3)) backend.errands.Postpone(errand, lease_time).IgnoreError();
  });
  const absl::Cleanup stop_renewing = [&] { done.Cancel(); };
  const absl::Time start = absl::Now();
  absl::StatusOr<input::Any> answer =
      DeliverToRemote(code, errand, head, notes, backend.cutting_off);
  RecordSpan(task.id(), "deliver", start, absl::Now(), {{"snodo.delivery", Word(task.delivery())}},
             answer.status());
  return answer;
}

void Carry(Backend& backend, const Errand& errand) {
  absl::StatusOr<input::Any> answer = Answer(backend, errand);
  const bool may_pass = absl::IsUnavailable(answer.status()) ||
                        (absl::IsUnknown(answer.status()) && errand.fence < kErrandTries);
  if (!answer.ok() && !may_pass)
    answer = input::DeliveryRefused{CurrentChange(errand.task).commit(),
                                    ToUtf8(answer.status().message())};
  const absl::Status status =
      answer.ok() ? backend.tasks.Apply({.task_id = errand.task.id()}, *answer).status()
                  : answer.status();
  if (status.ok()) return;
  if (!absl::IsAborted(status))
    LOG(WARNING) << "delivering " << errand.task.id() << ": " << Printable(status.message());
  // With the default lease: after 0.5, 2, 8 and 32 seconds.
  const absl::Duration delay =
      backend.steps.lease_time() / 30 * (1 << (2 * (std::min(errand.fence, kErrandTries - 1) - 1)));
  backend.errands.Postpone(errand, delay).IgnoreError();
}

}  // namespace

void RunErrands(Backend& backend) {
  Crew crew;
  for (Notifier::Subscription changes(backend.notifier, kErrandsTopic);
       !backend.stopping.cancelled(); changes.Wait()) {
    auto errands = backend.errands.Claim(std::max(0, kErrandsAtOnce - crew.size()),
                                         backend.steps.lease_time());
    if (!errands.ok()) continue;
    for (Errand& errand : *errands) {
      const std::string name =
          absl::StrCat(errand.task.id(), " ", errand.task.revision(), " ", errand.fence);
      crew.Start(name, [&backend, errand = std::move(errand)] {
        Carry(backend, errand);
        backend.notifier.Wake(kErrandsTopic);
      });
    }
  }
}

}  // namespace snodo
