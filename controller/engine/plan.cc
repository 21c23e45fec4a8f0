#include "controller/engine/plan.h"

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/plan.h"
#include "common/task/task.h"

namespace snodo {
namespace {

using Action = PlanMove::Action;

constexpr std::string_view kHandWorkEntry = "hand work";

bool IsBusy(const v1::PlanEntry& entry) { return entry.status() == v1::PLAN_STATUS_IN_PROGRESS; }
bool IsDone(const v1::PlanEntry& entry) { return entry.status() == v1::PLAN_STATUS_COMPLETED; }

// Whether a person could still take its task further.
bool HasOpenTask(const v1::PlanEntry& entry) {
  return std::ranges::contains(std::array{v1::TASK_STATE_ESCALATED, v1::TASK_STATE_HALTED,
                                          v1::TASK_STATE_UNMERGED, v1::TASK_STATE_CANCELLED},
                               entry.task_state());
}

bool AwaitsPerson(const v1::PlanEntry& entry) {
  return entry.task_state() == v1::TASK_STATE_ESCALATED;
}

// Each method returns whether it has made a move, and otherwise leaves the plan as it was.
class Planner {
 public:
  explicit Planner(PlanMove& move)
      : move_(move), plan_(move.plan), done_(plan_.waves_size() + 1, true) {
    for (const v1::PlanEntry& entry : plan_.entries()) {
      if (!IsDone(entry)) done_[entry.wave()] = false;
    }
  }

  bool Step() {
    switch (plan_.phase()) {
      case v1::PLAN_PHASE_ADOPTING:
        return Adopt();
      case v1::PLAN_PHASE_RESUMING:
        return Resume();
      case v1::PLAN_PHASE_CHOOSING:
        return Choose();
      case v1::PLAN_PHASE_MERGING:
        move_.action = Action::kMergeTarget;
        return Enter(v1::PLAN_PHASE_JUDGING);
      case v1::PLAN_PHASE_JUDGING:
        return Judge();
      case v1::PLAN_PHASE_WORKING:
        return Work();
      case v1::PLAN_PHASE_DELIVERING:
        return Deliver();
      case v1::PLAN_PHASE_STOPPING:
        return Stop();
      default:
        return false;
    }
  }

  bool Fail(std::string problem) {
    Complain(std::move(problem));
    return End(v1::PLAN_PHASE_FAILED);
  }

  bool FailDelivery(const std::string& problem) {
    plan_.set_delivered_tip(plan_.integration().tip());
    if (problem != plan_.delivery_problem())
      move_.Say(v1::SEVERITY_WARN, "Not delivered: " + problem);
    plan_.set_delivery_problem(problem);
    return Enter(v1::PLAN_PHASE_CHOOSING);
  }

  bool FailWave(const std::string& problem) {
    Complain(absl::StrCat("Wave ", plan_.current_wave(), ": ", problem));
    return Enter(v1::PLAN_PHASE_CHOOSING);
  }

  // Leaves the entry as it stands until the next run.
  bool PassOver(const v1::PlanEntry& entry, const std::string& why) {
    move_.Say(v1::SEVERITY_WARN, absl::StrCat(entry.key(), ": ", why));
    return Take(entry, Action::kNone);
  }

 private:
  bool Enter(v1::PlanPhase phase) {
    plan_.set_phase(phase);
    return true;
  }

  void Complain(std::string problem) {
    plan_.add_problems(problem);
    move_.Say(v1::SEVERITY_BLOCKER, std::move(problem));
  }

  bool End(v1::PlanPhase phase) {
    *plan_.mutable_end_time() = ToProto(move_.now);
    plan_.clear_asking();
    move_.Emit("plan_finished",
               {{"outcome", Word(phase)}, {"problems", JsonArray(plan_.problems())}});
    return Enter(phase);
  }

  // One of the plan's own entries, which may not exist yet.
  v1::PlanEntry Own(std::string_view key) const {
    if (const v1::PlanEntry* entry = FindEntry(plan_, key)) return *entry;
    v1::PlanEntry entry;
    entry.set_key(key);
    return entry;
  }

  bool IsTaken(const v1::PlanEntry& entry) const { return entry.run_id() == plan_.run_id(); }

  bool Take(const v1::PlanEntry& entry, Action action) {
    move_.action = action;
    move_.entry = entry;
    move_.entry->set_run_id(plan_.run_id());
    return true;
  }

  // Starts a new task, first closing the old one, which could otherwise still be landed.
  bool Replace(v1::PlanEntry entry, Action action, const std::string& spec_hash) {
    if (HasOpenTask(entry) && action != Action::kJudgeWave) {
      move_.action = Action::kAbandon;
      move_.entry = std::move(entry);
      return true;
    }
    entry.set_spec_hash(spec_hash);
    entry.clear_superseded();
    entry.set_task_id("task_" +
                      HashFields({plan_.run_id(), absl::StrCat(plan_.revision())}).substr(0, 12));
    return Take(entry, action);
  }

  bool Adopt() {
    if (!plan_.has_hand_work()) return Enter(v1::PLAN_PHASE_RESUMING);
    const v1::PlanEntry entry = Own(kHandWorkEntry);
    if (IsBusy(entry)) return false;
    const std::string& head = plan_.hand_work().head();
    const bool answered =
        entry.spec_hash() == head && (IsTaken(entry) || IsDone(entry) || AwaitsPerson(entry));
    if (!answered) return Replace(entry, Action::kJudgeHandWork, head);
    if (!IsDone(entry))
      return Fail(absl::StrCat("The commits made by hand on ", plan_.branch(),
                               " did not pass: ", entry.detail()));
    if (const v1::PlanEntry carrier = Own(kDeliveryEntry); HasOpenTask(carrier))
      return Replace(carrier, Action::kDeliver, "");
    plan_.clear_hand_work();
    Take(entry, Action::kAdoptHandWork);
    return Enter(v1::PLAN_PHASE_CHOOSING);
  }

  // The target may hold such a carrier's commit without having said so, so it goes first.
  bool MustRedeliver(const v1::PlanEntry& carrier) const {
    return carrier.status() == v1::PLAN_STATUS_UNMERGED &&
           plan_.delivery() != v1::DELIVERY_UNSPECIFIED && !PushesOwnBranch(plan_.delivery());
  }

  bool Send(const v1::PlanEntry& carrier) {
    const std::string& tip = plan_.integration().tip();
    const bool moved = MustRedeliver(carrier) ? Take(carrier, Action::kRedeliver)
                                              : Replace(carrier, Action::kDeliver, tip);
    if (move_.action != Action::kAbandon) plan_.set_delivered_tip(tip);
    return moved;
  }

  bool Resume() {
    const v1::PlanEntry carrier = Own(kDeliveryEntry);
    if (IsBusy(carrier)) return false;
    return MustRedeliver(carrier) && !IsTaken(carrier) ? Send(carrier)
                                                       : Enter(v1::PLAN_PHASE_CHOOSING);
  }

  bool Deliver() {
    const v1::PlanEntry carrier = Own(kDeliveryEntry);
    if (IsBusy(carrier)) return false;
    const v1::Integration& integration = plan_.integration();
    const std::string& tip = integration.tip();
    const bool pushed = PushesOwnBranch(plan_.delivery()) && IsDone(carrier) &&
                        integration.publication().commit() == tip &&
                        (plan_.delivery() == v1::DELIVERY_PUSH_BRANCH ||
                         !integration.publication().request_url().empty());
    const bool current = carrier.spec_hash() == tip;
    if (plan_.delivery() == v1::DELIVERY_UNSPECIFIED || tip == integration.base() || pushed ||
        (current && IsDone(carrier) && IsTaken(carrier))) {
      plan_.clear_delivery_problem();
      return Enter(v1::PLAN_PHASE_CHOOSING);
    }
    if (!IsDone(carrier) && (plan_.delivered_tip() == tip || (current && AwaitsPerson(carrier))))
      return FailDelivery(carrier.detail().empty() ? "the delivery was stopped" : carrier.detail());
    return Send(carrier);
  }

  std::vector<int> Unmet(const v1::PlanWave& wave) const {
    std::vector<int> unmet;
    for (const int id : wave.depends_on()) {
      if (!done_[id]) unmet.push_back(id);
    }
    return unmet;
  }

  bool IsWanted(const v1::PlanWave& wave) const {
    const int only = plan_.options().only_wave();
    return !wave.visited() && (only == 0 || only == wave.id());
  }

  bool Choose() {
    for (v1::PlanWave& wave : *plan_.mutable_waves()) {
      if (!IsWanted(wave) || !(done_[wave.id()] || Unmet(wave).empty())) continue;
      wave.set_visited(true);
      plan_.set_current_wave(wave.id());
      move_.Say(
          v1::SEVERITY_UNSPECIFIED,
          absl::StrCat("Wave ", wave.id(), done_[wave.id()] ? ": already completed" : ": started"));
      return Enter(done_[wave.id()] ? v1::PLAN_PHASE_DELIVERING : v1::PLAN_PHASE_MERGING);
    }
    // A plan with no waves is a queue's, and only delivers.
    if (plan_.waves().empty() && plan_.current_wave() == 0) {
      plan_.set_current_wave(1);
      return Enter(v1::PLAN_PHASE_DELIVERING);
    }
    for (const v1::PlanWave& wave : plan_.waves()) {
      if (IsWanted(wave))
        Complain(absl::StrCat("Wave ", wave.id(),
                              ": blocked (depends on: ", absl::StrJoin(Unmet(wave), ", "), ")"));
    }
    if (!plan_.delivery_problem().empty())
      plan_.add_problems("Not delivered: " + plan_.delivery_problem());
    return End(plan_.problems().empty() ? v1::PLAN_PHASE_COMPLETED : v1::PLAN_PHASE_FAILED);
  }

  bool Judge() {
    if (plan_.wave_validators().empty()) return Enter(v1::PLAN_PHASE_WORKING);
    const v1::PlanEntry entry = Own(WaveEntryKey(plan_));
    if (IsBusy(entry)) return false;
    std::string subject = HashFields({plan_.protocol_hash(), plan_.mode(), plan_.intent()});
    for (const v1::PlanEntry& task : plan_.entries()) {
      if (task.wave() == plan_.current_wave())
        subject = HashFields({subject, task.key(), task.spec_hash()});
    }
    if (entry.spec_hash() == subject &&
        (IsDone(entry) || entry.status() == v1::PLAN_STATUS_BLOCKED))
      return Enter(v1::PLAN_PHASE_WORKING);
    if (IsTaken(entry)) return FailWave("its judges gave no verdict: " + entry.detail());
    return Replace(entry, Action::kJudgeWave, subject);
  }

  bool Start(const v1::PlanEntry& entry) {
    const bool continues = HasOpenTask(entry) && !entry.superseded();
    if (continues && AwaitsPerson(entry)) return PassOver(entry, entry.detail());
    if (plan_.options().interactive() && plan_.allowed() != entry.key()) {
      if (plan_.asking() == entry.key()) return false;
      plan_.set_asking(entry.key());
      return true;
    }
    if (!continues) return Replace(entry, Action::kSubmit, entry.spec_hash());
    return Take(
        entry, entry.task_state() == v1::TASK_STATE_UNMERGED ? Action::kRedeliver : Action::kRetry);
  }

  bool Work() {
    int busy = 0;
    const v1::PlanEntry* next = nullptr;
    std::vector<std::string> unfinished;
    for (const v1::PlanEntry& entry : plan_.entries()) {
      if (entry.wave() != plan_.current_wave() || IsDone(entry)) continue;
      unfinished.push_back(absl::StrCat(entry.key(), " (", Word(entry.status()), ")"));
      if (IsBusy(entry)) {
        ++busy;
      } else if (next == nullptr && !IsTaken(entry)) {
        next = &entry;
      }
    }
    const int most = plan_.options().concurrency();
    if (next != nullptr && (most <= 0 || busy < most)) return Start(*next);
    if (busy > 0) return false;
    move_.Emit("plan_wave_finished",
               {{"wave", plan_.current_wave()}, {"completed", unfinished.empty()}});
    if (!unfinished.empty()) return FailWave("not completed: " + ListPaths(unfinished));
    move_.Say(v1::SEVERITY_PASS, absl::StrCat("Wave ", plan_.current_wave(), ": completed"));
    return Enter(v1::PLAN_PHASE_DELIVERING);
  }

  bool Stop() {
    for (const v1::PlanEntry& entry : plan_.entries()) {
      if (IsBusy(entry) && entry.task_state() != v1::TASK_STATE_DELIVERING)
        return Take(entry, Action::kCancel);
    }
    return std::ranges::none_of(plan_.entries(), IsBusy) && End(v1::PLAN_PHASE_CANCELLED);
  }

  PlanMove& move_;
  v1::Plan& plan_;
  // By wave id.
  std::vector<bool> done_;
};

}  // namespace

void PlanMove::Emit(const std::string& type, const Json& fields) {
  Json data = {{"op", type}, {"plan", plan.key()}, {"job_id", plan.run_id()}};
  data.update(fields);
  events.push_back({type, std::move(data)});
}

void PlanMove::Say(v1::Severity severity, std::string text) {
  v1::Progress& line = *plan.add_log();
  *line.mutable_time() = ToProto(now);
  line.set_severity(severity);
  line.set_text(std::move(text));
}

std::optional<PlanMove> NextMove(v1::Plan plan, absl::Time now) {
  PlanMove move{.now = now, .plan = std::move(plan)};
  if (!Planner(move).Step()) return std::nullopt;
  return move;
}

PlanMove MoveInstead(v1::Plan plan, const PlanMove& refused, const std::string& reason) {
  PlanMove move{.now = refused.now, .plan = std::move(plan)};
  Planner planner(move);
  const v1::PlanPhase phase = move.plan.phase();
  if (phase == v1::PLAN_PHASE_WORKING && refused.entry) {
    planner.PassOver(*FindEntry(move.plan, refused.entry->key()), reason);
  } else if (phase == v1::PLAN_PHASE_JUDGING) {
    planner.FailWave("it cannot be judged as a whole: " + reason);
  } else if (phase == v1::PLAN_PHASE_DELIVERING || phase == v1::PLAN_PHASE_RESUMING) {
    planner.FailDelivery(reason);
  } else {
    planner.Fail(reason);
  }
  return move;
}

std::optional<PlanMove> AnswerPlan(v1::Plan plan, const std::string& key, bool execute,
                                   absl::Time now) {
  if (key.empty() || plan.asking() != key) return std::nullopt;
  PlanMove move{.now = now, .plan = std::move(plan)};
  move.plan.clear_asking();
  if (execute) {
    move.plan.set_allowed(key);
  } else {
    Planner(move).PassOver(*FindEntry(move.plan, key), "skipped");
  }
  return move;
}

std::optional<PlanMove> CancelPlan(v1::Plan plan, const std::string& person, absl::Time now) {
  if (!IsRunning(plan) || plan.phase() == v1::PLAN_PHASE_STOPPING) return std::nullopt;
  PlanMove move{.now = now, .plan = std::move(plan)};
  move.plan.set_phase(v1::PLAN_PHASE_STOPPING);
  move.plan.clear_asking();
  move.plan.add_problems("cancelled by " + person);
  move.Say(v1::SEVERITY_WARN, "The run was cancelled by " + person);
  move.Emit("plan_cancelled", {{"by", person}});
  return move;
}

std::string WaveEntryKey(const v1::Plan& plan) {
  return absl::StrCat("wave ", plan.current_wave());
}

}  // namespace snodo
