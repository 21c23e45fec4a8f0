#include "controller/landing/delivery.h"

#include "common/base/text.h"
#include "common/task/task.h"
#include "controller/code/task_inputs.h"
#include "controller/landing/remote.h"
#include "controller/landing/remote_notes.h"
#include "controller/landing/request_text.h"

namespace snodo {
namespace {

class Delivery {
 public:
  Delivery(ProjectCode& code, const Errand& errand, const ChainHead& head, const Notes& notes,
           const Cancellation& stop)
      : code_(code),
        errand_(errand),
        task_(errand.task),
        change_(CurrentChange(task_)),
        head_(head),
        notes_(notes),
        stop_(stop),
        remote_(code, task_.checkout().remote(), errand.access, stop) {}

  absl::StatusOr<input::Any> MoveTarget() const {
    const std::string& branch = task_.checkout().branch();
    ABSL_ASSIGN_OR_RETURN(
        bool landed, remote_.Push(branch, change_.commit(), change_.parent(), change_.parent()));
    // An earlier try may have got through, and others may have pushed on top since.
    if (!landed && (errand_.fence > 1 || task_.jobs_size() > 1)) {
      ABSL_ASSIGN_OR_RETURN(landed, remote_.Holds(branch, change_));
    }
    if (landed) return Announce();
    ABSL_ASSIGN_OR_RETURN(const std::string tip, remote_.FetchTip(branch, change_.parent()));
    return MoveOnto(tip);
  }

  absl::StatusOr<input::Any> PushOwnBranch() const {
    // Work that another mode hands over may stand on commits that were never pushed.
    if (task_.has_handoff_rules() && !task_.has_landing()) {
      ABSL_ASSIGN_OR_RETURN(const std::string tip,
                            remote_.FetchTip(task_.checkout().branch(), change_.parent()));
      if (tip != change_.parent()) return MoveOnto(tip);
    }
    const std::string& root = task_.has_bundle() ? task_.bundle().root() : change_.parent();
    ABSL_ASSIGN_OR_RETURN(bool pushed, remote_.Push(task_.branch(), change_.commit(), root,
                                                    task_.publication().commit()));
    if (pushed) return Announce();
    ABSL_ASSIGN_OR_RETURN(const std::string tip, remote_.ReadTip(task_.branch()));
    ABSL_ASSIGN_OR_RETURN(const std::vector<CommitInfo> history,
                          code_.FetchHistory(change_.commit(), {root}));
    if (tip.empty() || std::ranges::count(history, tip, &CommitInfo::id) +
                               std::ranges::count(task_.attempts(), tip, &v1::Attempt::commit) >
                           0) {
      ABSL_ASSIGN_OR_RETURN(pushed, remote_.Push(task_.branch(), change_.commit(), root, tip));
    } else {
      ABSL_ASSIGN_OR_RETURN(pushed, remote_.Holds(task_.branch(), change_));
    }
    if (pushed) return Announce();
    return FailedPrecondition(
        task_.branch(), " on ", task_.checkout().remote().name(),
        " has commits that are not the task's, so it was left as it is; rename or delete it there");
  }

 private:
  absl::StatusOr<input::Any> MoveOnto(const std::string& tip) const {
    ABSL_ASSIGN_OR_RETURN(input::TipMoved moved, MoveToTip(code_, task_, tip));
    moved.commit = change_.commit();
    return moved;
  }

  // The commit is on the remote whatever comes of `step`, so its failure ends as a warning.
  absl::Status WarnOrRetry(const absl::Status& step, std::string_view what,
                           input::Delivered& delivered) const {
    if (step.ok() || absl::IsUnavailable(step) || (absl::IsUnknown(step) && errand_.fence < 3))
      return step;
    absl::StrAppend(&delivered.warning, delivered.warning.empty() ? "" : "\n", what, ": ",
                    step.message());
    return absl::OkStatus();
  }

  // Pushes the attestations, and tells the code host, if there is one to tell.
  absl::StatusOr<input::Any> Announce() const {
    input::Delivered delivered{.commit = change_.commit()};
    ABSL_RETURN_IF_ERROR(WarnOrRetry(
        PushNotes(code_.repository(), task_.checkout().remote(), errand_.access, notes_, stop_),
        "The attestation was not pushed (`snodo notes restore` and `snodo notes push` make up for "
        "that)",
        delivered));
    const bool opens = task_.delivery() == v1::DELIVERY_CHANGE_REQUEST;
    if (!opens && errand_.access.token().empty()) return delivered;
    const auto host = CodeHost::Create(task_.checkout().remote(), errand_.access, stop_);
    if (!host.ok()) return opens ? absl::StatusOr<input::Any>(host.status()) : delivered;
    if (opens) {
      ABSL_ASSIGN_OR_RETURN(delivered.request_url,
                            (*host)->OpenRequest(DraftRequest(task_, head_)));
    }
    ABSL_RETURN_IF_ERROR(
        WarnOrRetry((*host)->MarkPassed(change_.commit(), StatusDescription(task_, head_)),
                    "The commit's status was not set", delivered));
    return delivered;
  }

  ProjectCode& code_;
  const Errand& errand_;
  const v1::Task& task_;
  const v1::Change& change_;
  const ChainHead& head_;
  const Notes& notes_;
  const Cancellation& stop_;
  RemoteRepository remote_;
};

}  // namespace

absl::StatusOr<input::Any> DeliverToRemote(ProjectCode& code, const Errand& errand,
                                           const ChainHead& head, const Notes& notes,
                                           const Cancellation& stop) {
  const Delivery delivery(code, errand, head, notes, stop);
  return DestinationOf(errand.task) == Destination::kOwnBranch ? delivery.PushOwnBranch()
                                                               : delivery.MoveTarget();
}

}  // namespace snodo
