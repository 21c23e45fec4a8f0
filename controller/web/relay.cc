#include "controller/web/relay.h"

namespace snodo {
namespace {

// The CLI may have to run a command for a key, which may ask for a password.
constexpr absl::Duration kAnswerTime = absl::Seconds(60);

}  // namespace

Relay::Attendant::Attendant(Relay& relay, std::string project_id)
    : relay_(relay), project_id_(std::move(project_id)) {
  const absl::MutexLock lock(relay_.mutex_);
  relay_.attendants_.push_front(this);
}

Relay::Attendant::~Attendant() {
  const absl::MutexLock lock(relay_.mutex_);
  relay_.attendants_.remove(this);
  for (Ticket& ticket : relay_.tickets_) {
    if (ticket.attendant == this && !ticket.answer)
      ticket.answer = FailedPrecondition("`snodo dashboard --web` stopped before it answered");
  }
}

std::optional<v1::DecideTaskRequest> Relay::Attendant::Next(absl::Duration timeout) {
  const absl::MutexLock lock(relay_.mutex_);
  const auto next = [this] {
    return std::ranges::find_if(relay_.tickets_, [this](const Ticket& ticket) {
      return ticket.attendant == this && !ticket.sent && !ticket.answer;
    });
  };
  const auto ready = [&] { return next() != relay_.tickets_.end(); };
  if (!relay_.mutex_.AwaitWithTimeout(absl::Condition(&ready), timeout)) return std::nullopt;
  Ticket& ticket = *next();
  ticket.sent = true;
  return ticket.approval;
}

const Relay::Attendant* Relay::Find(const std::string& project_id) const {
  const auto found = std::ranges::find(attendants_, project_id, &Attendant::project_id_);
  return found == attendants_.end() ? nullptr : *found;
}

bool Relay::IsAttended(const std::string& project_id) {
  const absl::MutexLock lock(mutex_);
  return Find(project_id) != nullptr;
}

absl::Status Relay::Ask(const std::string& project_id, const v1::DecideTaskRequest& approval) {
  const absl::MutexLock lock(mutex_);
  const Attendant* attendant = Find(project_id);
  if (attendant == nullptr) {
    return FailedPrecondition(
        "an approval needs your keys and your checkout; run `snodo dashboard --web` in the "
        "project, and leave it running");
  }
  const auto ticket = tickets_.insert(tickets_.end(), {approval, attendant});
  const auto answered = [&] { return ticket->answer.has_value(); };
  mutex_.AwaitWithTimeout(absl::Condition(&answered), kAnswerTime);
  absl::Status answer = ticket->answer.value_or(absl::DeadlineExceededError(
      "`snodo dashboard --web` has not answered, and may yet approve; look at its terminal"));
  tickets_.erase(ticket);
  return answer;
}

void Relay::Answer(const std::string& request_id, const absl::Status& answer) {
  const absl::MutexLock lock(mutex_);
  for (Ticket& ticket : tickets_) {
    if (ticket.approval.request_id() == request_id) ticket.answer = answer;
  }
}

}  // namespace snodo
