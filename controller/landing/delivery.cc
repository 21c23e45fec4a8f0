#include "controller/landing/delivery.h"

#include "common/base/text.h"
#include "common/task/task.h"
#include "controller/code/task_inputs.h"
#include "controller/landing/remote.h"
#include "controller/landing/request_text.h"

namespace snodo {
namespace {

class Delivery {
 public:
  Delivery(ProjectCode& code, const Errand& errand, const ChainHead& head, const Cancellation& stop)
      : code_(code),
        errand_(errand),
        task_(errand.task),
        change_(CurrentChange(task_)),
        head_(head),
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

  // Tells the code host, if there is one to tell.
  absl::StatusOr<input::Any> Announce() const {
    input::Delivered delivered{.commit = change_.commit()};
    const bool opens = task_.delivery() == v1::DELIVERY_CHANGE_REQUEST;
    if (!opens && errand_.access.token().empty()) return delivered;
    const auto host = CodeHost::Create(task_.checkout().remote(), errand_.access, stop_);
    if (!host.ok()) return opens ? absl::StatusOr<input::Any>(host.status()) : delivered;
    if (opens) {
      ABSL_ASSIGN_OR_RETURN(delivered.request_url,
                            (*host)->OpenRequest(DraftRequest(task_, head_)));
    }
    absl::Status marked = (*host)->MarkPassed(change_.commit(), StatusDescription(task_, head_));
    if (absl::IsUnavailable(marked) || (absl::IsUnknown(marked) && errand_.fence < 3))
      return marked;
    if (!marked.ok())
      delivered.warning = absl::StrCat("The commit's status was not set: ", marked.message());
    return delivered;
  }

  ProjectCode& code_;
  const Errand& errand_;
  const v1::Task& task_;
  const v1::Change& change_;
  const ChainHead& head_;
  const Cancellation& stop_;
  RemoteRepository remote_;
};

}  // namespace

absl::StatusOr<input::Any> DeliverToRemote(ProjectCode& code, const Errand& errand,
                                           const ChainHead& head, const Cancellation& stop) {
  const Delivery delivery(code, errand, head, stop);
  return DestinationOf(errand.task) == Destination::kOwnBranch ? delivery.PushOwnBranch()
                                                               : delivery.MoveTarget();
}

}  // namespace snodo
