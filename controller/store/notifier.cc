#include "controller/store/notifier.h"

#include <absl/log/log.h>
#include <poll.h>

#include <array>

#include "controller/store/sql.h"

namespace snodo {
namespace {

constexpr absl::Duration kPollInterval = absl::Seconds(1);
constexpr int kQuietMilliseconds = 2000;

}  // namespace

void Notify(Sql& sql, std::string_view topic) { sql.Run("SELECT pg_notify('snodo', $1)", topic); }

Notifier::Notifier(Database& database) : database_(database) {
  thread_ = std::thread([this] {
    do {
      try {
        Listen();
      } catch (const std::exception& error) {
        LOG_EVERY_N_SEC(WARNING, 10) << "listening for changes: " << error.what();
      }
    } while (stop_.Sleep(absl::Milliseconds(200)));
  });
}

Notifier::~Notifier() {
  stop_.Cancel();
  thread_.join();
}

// Returns when stopped, or when the connection has gone quiet for good. A dead connection looks
// just like an idle one, so after a silence another connection sends it something to hear.
void Notifier::Listen() {
  Connection connection(database_.address());
  pqxx::connection& link = connection.link;
  link.listen("snodo",
              [this](const pqxx::notification& notification) { Wake(notification.payload); });
  Wake("");
  for (bool pinged = false; !stop_.cancelled();) {
    std::array<pollfd, 2> events = {{{link.sock(), POLLIN, 0}, {stop_.fd(), POLLIN, 0}}};
    if (poll(events.data(), events.size(), kQuietMilliseconds) != 0) {
      link.get_notifs();
      pinged = false;
    } else if (pinged) {
      LOG(WARNING) << "the listening connection is silent; replacing it";
      return;
    } else {
      database_
          .Query([](Sql& sql) {
            Notify(sql, "ping");
            return absl::OkStatus();
          })
          .IgnoreError();
      pinged = true;
    }
  }
}

void Notifier::Wake(std::string_view topic) {
  const absl::MutexLock lock(mutex_);
  const auto wake = [](auto range) {
    for (auto [first, end] = range; first != end; ++first) {
      first->second->notified_ = true;
      first->second->wake_.Signal();
    }
  };
  if (topic.empty()) return wake(std::pair(subscriptions_.begin(), subscriptions_.end()));
  wake(subscriptions_.equal_range(topic));
  wake(subscriptions_.equal_range(kAnyTopic));
}

Notifier::Subscription::Subscription(Notifier& notifier, std::string_view topic)
    : notifier_(notifier) {
  const absl::MutexLock lock(notifier_.mutex_);
  entry_ = notifier_.subscriptions_.emplace(topic, this);
}

Notifier::Subscription::~Subscription() {
  const absl::MutexLock lock(notifier_.mutex_);
  notifier_.subscriptions_.erase(entry_);
}

bool Notifier::Subscription::Wait() {
  const absl::MutexLock lock(notifier_.mutex_);
  if (!notified_) wake_.WaitWithTimeout(&notifier_.mutex_, kPollInterval);
  return std::exchange(notified_, false);
}

}  // namespace snodo
