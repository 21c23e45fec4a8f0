#include "controller/engine/council.h"

#include <absl/strings/match.h>

#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/protocol/council.h"
#include "common/protocol/words.h"
#include "common/task/deliberation.h"
#include "common/task/task.h"
#include "controller/engine/budget.h"
#include "controller/engine/council_stages.h"

namespace snodo {
namespace {

v1::Seat SeatOf(const v1::Participant& participant) {
  v1::Seat seat;
  seat.set_name(participant.name());
  seat.set_adapter(AdapterOf(participant));
  if (seat.adapter() == v1::ADAPTER_CODER) seat.set_runs_on(participant.coder().name());
  if (seat.adapter() == v1::ADAPTER_MODEL)
    seat.set_runs_on(participant.model().endpoints(0).name());
  return seat;
}

// A worker's statement as it may be kept: with ids for its objections, and with no secret.
v1::Statement Admit(const v1::DeliberateWork& work, const v1::StepResult& result) {
  v1::Statement statement = result.statement();
  std::string error = result.has_statement() ? statement.error() : result.fault().message();
  if (error.empty()) error = CheckStatement(work, statement).message();
  if (!error.empty()) {
    statement.Clear();
    statement.set_participant(work.participant().name());
    statement.set_stage(work.stage());
    statement.set_error(Scrub(v1::Task(), error));
    *statement.mutable_exchanges() = result.statement().exchanges();
  }
  statement.set_text(Masked(statement.text()));
  const bool rejects = work.stage() == v1::COUNCIL_STAGE_RATIFY;
  int number = 0;
  for (v1::Objection& objection : *statement.mutable_objections()) {
    objection.set_id(absl::StrCat(statement.participant(), rejects ? ".r" : ".", ++number));
    objection.set_text(Masked(objection.text()));
    if (rejects) objection.set_blocker(true);
  }
  for (v1::Rejoinder& rejoinder : *statement.mutable_rejoinders())
    rejoinder.set_text(Masked(rejoinder.text()));
  for (v1::Exchange& exchange : *statement.mutable_exchanges()) {
    exchange.set_prompt(Masked(exchange.prompt()));
    exchange.set_reply(Masked(exchange.reply()));
  }
  return statement;
}

class Chair {
 public:
  Chair(v1::Deliberation deliberation, absl::Time now, const std::string& person)
      : next_{.deliberation = std::move(deliberation)}, now_(now), person_(person) {}

  absl::Status operator()(const input::Convene& convene) {
    own_ = convene.deliberation;
    own_.set_problem(Masked(CleanText(ToUtf8(own_.problem()))));
    own_.set_background(Masked(own_.background()));
    if (own_.problem().empty()) return InvalidArgument("say what the council is to decide");
    if (own_.problem().size() > limits::kSpecBytes / 2)
      return OverLimit("the problem is over the limit of ", limits::kSpecBytes / 2,
                       " bytes; commit the detail in a file, and name that file");
    ABSL_RETURN_IF_ERROR(TakeSeats());
    const std::vector<std::string> names = NamesOf(own_);
    if (!own_.initiator().empty()) {
      const auto initiator = std::ranges::find_if(names, [&](const std::string& name) {
        return absl::EqualsIgnoreCase(name, own_.initiator());
      });
      if (initiator == names.end())
        return InvalidArgument("the initiator must be one of the participants: ", ListPaths(names));
      own_.set_initiator(*initiator);
    }
    own_.set_synthesizer(ChooseSynthesizer(own_.problem(), names));
    if (convene.to_implement) ABSL_RETURN_IF_ERROR(CastForChange(own_).status());
    own_.set_stage(v1::COUNCIL_STAGE_PLAN);
    *own_.mutable_create_time() = ToProto(now_);
    Emit("deliberation_started", {{"problem", Scrub(v1::Task(), own_.problem())},
                                  {"participants", names},
                                  {"initiator", TextOrNull(own_.initiator())},
                                  {"synthesizer", own_.synthesizer()},
                                  {"commit", TextOrNull(own_.commit())},
                                  {"advised_task", TextOrNull(own_.advised_task_id())},
                                  {"by", person_}});
    Run();
    return absl::OkStatus();
  }

  // A stage in which someone has failed still waits for the rest, whose calls are paid for.
  absl::Status operator()(const input::StepFinished& finished) {
    const auto step = own_.open_steps().find(finished.step_id);
    if (step == own_.open_steps().end()) return absl::AbortedError("the step is no longer open");
    Record(Admit(WorkFor(own_, step->second), finished.result));
    own_.mutable_open_steps()->erase(finished.step_id);
    if (!own_.open_steps().empty()) return absl::OkStatus();
    if (!YetToSpeak(own_).empty()) {
      End(v1::DELIBERATION_STATUS_FAILED, DescribeFailures());
      return absl::OkStatus();
    }
    CloseStage(own_);
    IsDecided(own_) ? End(own_.status(), "") : OpenStage();
    return absl::OkStatus();
  }

  absl::Status operator()(const input::Resume& resume) {
    if (IsRunning() || IsDecided(own_))
      return FailedPrecondition("only a failed or cancelled deliberation can be resumed, and ",
                                own_.id(), " is ", IsRunning() ? "running" : "decided");
    const std::vector<std::string> names = NamesOf(own_);
    *own_.mutable_settings() = resume.settings;
    *own_.mutable_execution() = resume.execution;
    ABSL_RETURN_IF_ERROR(TakeSeats());
    if (NamesOf(own_) != names)
      return InvalidArgument("a deliberation keeps its participants: ", ListPaths(names));
    Emit("deliberation_resumed", {{"stage", Word(own_.stage())}, {"by", person_}});
    Run();
    return absl::OkStatus();
  }

  absl::Status operator()(const input::Cancel&) {
    if (!IsRunning()) return FailedPrecondition(own_.id(), " has already ended");
    End(v1::DELIBERATION_STATUS_CANCELLED, "cancelled by " + person_);
    return absl::OkStatus();
  }

  absl::Status operator()(const input::Implemented& implemented) {
    own_.set_task_id(implemented.task_id);
    return absl::OkStatus();
  }

  absl::Status operator()(const input::Tick&) {
    if (!own_.has_deadline() || now_ < FromProto(own_.deadline()))
      return absl::AbortedError("nothing is due");
    End(v1::DELIBERATION_STATUS_FAILED,
        absl::StrCat("it has used the ", own_.execution().budget().seconds(),
                     " s of `execution.budget.seconds`"));
    return absl::OkStatus();
  }

  CouncilTransition Finish() && {
    own_.set_revision(own_.revision() + 1);
    return std::move(next_);
  }

 private:
  bool IsRunning() const { return own_.status() == v1::DELIBERATION_STATUS_RUNNING; }

  void Emit(const std::string& type, const Json& fields) {
    Json data = {{"op", type}, {"deliberation_id", own_.id()}};
    data.update(fields);
    next_.events.push_back({type, std::move(data)});
  }

  // In the order of their names, so that the order in which they were listed leaves no trace.
  absl::Status TakeSeats() {
    auto& participants = *own_.mutable_settings()->mutable_participants();
    if (participants.size() < kMinParticipants || participants.size() > kMaxParticipants)
      return InvalidArgument("a council has from ", kMinParticipants, " to ", kMaxParticipants,
                             " participants, not ", participants.size(),
                             "; choose them with --with, from `council` in the configuration");
    std::ranges::sort(participants, {}, &v1::Participant::name);
    own_.clear_seats();
    std::set<std::string> seen;
    for (const v1::Participant& participant : participants) {
      const v1::Seat& seat = *own_.add_seats() = SeatOf(participant);
      if (!seen.insert(absl::AsciiStrToLower(seat.name())).second)
        return InvalidArgument("the participant `", seat.name(), "` is named twice");
      if (seat.name().empty() || seat.adapter() == v1::ADAPTER_UNSPECIFIED ||
          participant.timeout_seconds() < 1)
        return InvalidArgument("a participant needs a name, a time-out, and a model, coder or URL");
      if (seat.adapter() == v1::ADAPTER_CODER && own_.commit().empty())
        return InvalidArgument("the participant `", seat.name(),
                               "` is a coder, which needs a commit to work in");
    }
    return absl::OkStatus();
  }

  void Run() {
    own_.set_status(v1::DELIBERATION_STATUS_RUNNING);
    own_.clear_error();
    own_.clear_end_time();
    if (const int64_t seconds = own_.execution().budget().seconds(); seconds > 0)
      *own_.mutable_deadline() = ToProto(now_ + absl::Seconds(seconds));
    OpenStage();
  }

  void OpenStage() {
    for (const std::string& name : YetToSpeak(own_)) {
      own_.set_step_count(own_.step_count() + 1);
      v1::Step& step = next_.steps.emplace_back();
      step.set_id(absl::StrCat(own_.id(), ".", own_.step_count()));
      step.set_task_id(own_.id());
      step.set_project_id(own_.project_id());
      *step.mutable_labels() = own_.execution().worker_labels();
      v1::Account& account = *step.mutable_account();
      account.set_person(own_.submitter());
      account.set_job_id(Word(own_.stage()));
      account.set_validator_id(absl::StrCat(kCouncilPrefix, name));
      ChargeTo(own_.execution().budget(), account);
      *step.mutable_deliberate() = WorkFor(own_, name);
      GiveKeysOf(step.deliberate().participant(), step);
      (*own_.mutable_open_steps())[step.id()] = name;
    }
  }

  void Record(v1::Statement statement) {
    Emit("deliberation_statement",
         {{"stage", Word(statement.stage())},
          {"participant", statement.participant()},
          {"error", TextOrNull(statement.error())},
          {"exchanges", JsonArray(statement.exchanges(), [](const v1::Exchange& exchange) {
             return Json{{"prompt_sha256", Sha256Hex(exchange.prompt())},
                         {"reply_sha256", Sha256Hex(exchange.reply())}};
           })}});
    (*own_.add_statements() = statement).clear_exchanges();
    next_.statement = std::move(statement);
  }

  std::string DescribeFailures() const {
    std::string text;
    for (const std::string& name : YetToSpeak(own_)) {
      const auto last =
          std::find_if(own_.statements().rbegin(), own_.statements().rend(),
                       [&](const v1::Statement& given) { return given.participant() == name; });
      absl::StrAppend(&text, text.empty() ? "" : "; ", name, " failed to ", Word(own_.stage()),
                      ": ", FirstLine(last->error(), 300));
    }
    return text;
  }

  void End(v1::DeliberationStatus status, std::string error) {
    own_.set_status(status);
    own_.set_error(std::move(error));
    own_.clear_open_steps();
    own_.clear_deadline();
    *own_.mutable_end_time() = ToProto(now_);
    Emit("deliberation_ended", {{"status", Word(status)},
                                {"stage", Word(own_.stage())},
                                {"decision", TextOrNull(Scrub(v1::Task(), own_.decision()))},
                                {"confidence", IsDecided(own_) ? Json(own_.confidence()) : Json()},
                                {"dissent", JsonArray(own_.dissent(),
                                                      [](const v1::Dissent& dissent) {
                                                        return dissent.objection().id();
                                                      })},
                                {"error", TextOrNull(own_.error())}});
  }

  CouncilTransition next_;
  v1::Deliberation& own_ = next_.deliberation;
  const absl::Time now_;
  const std::string& person_;
};

}  // namespace

absl::StatusOr<CouncilTransition> AdvanceCouncil(v1::Deliberation deliberation,
                                                 const input::ForCouncil& input, absl::Time now,
                                                 const std::string& person) {
  Chair chair(std::move(deliberation), now, person);
  ABSL_RETURN_IF_ERROR(std::visit(chair, input));
  return std::move(chair).Finish();
}

}  // namespace snodo
