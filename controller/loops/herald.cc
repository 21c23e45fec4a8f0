#include "controller/loops/herald.h"

#include "common/base/text.h"
#include "controller/loops/crew.h"
#include "controller/notify/send.h"
#include "controller/store/outbox.h"

namespace snodo {
namespace {

constexpr int kLettersAtOnce = 32;
constexpr int kNoticeTries = 10;
constexpr absl::Duration kLongestWait = absl::Minutes(10);

// Tries again after 1, 4, 16, 64 and 256 seconds, or what the target asks, and then every ten
// minutes.
absl::Status Send(Outbox& outbox, const Letter& letter, const Cancellation& cancellation) {
  const v1::Notice& notice = letter.contents.notice();
  const v1::NotificationTarget& target = letter.contents.target();
  const std::optional<SendFailure> failure = SendNotice(notice, target, cancellation);
  if (!failure) return outbox.Remove(letter);
  const bool again = failure->retry_after && letter.tries < kNoticeTries;
  LOG(WARNING) << "telling " << Printable(target.name()) << " of " << notice.task_id() << ": "
               << failure->problem << (again ? "; it will be tried again" : "; giving up");
  if (!again) return outbox.Remove(letter);
  const absl::Duration backoff = absl::Seconds(1 << (2 * (letter.tries - 1)));
  return outbox.Postpone(letter, std::min(std::max(backoff, *failure->retry_after), kLongestWait));
}

}  // namespace

void SendNotices(Backend& backend) {
  Outbox outbox(*backend.database, *backend.keys);
  Crew crew;
  for (Notifier::Subscription changes(backend.notifier, kOutboxTopic);
       !backend.stopping.cancelled(); changes.Wait()) {
    auto letters = outbox.Claim(std::max(0, kLettersAtOnce - crew.size()), 2 * kSendTime);
    if (!letters.ok()) continue;
    for (Letter& letter : *letters) {
      const std::string name = absl::StrCat(letter.id, " ", letter.tries);
      crew.Start(name, [&backend, &outbox, letter = std::move(letter)] {
        // If this fails, the lease runs out.
        Send(outbox, letter, backend.cutting_off).IgnoreError();
        backend.notifier.Wake(kOutboxTopic);
      });
    }
  }
}

}  // namespace snodo
