// Wakes threads when a transaction, on any controller, has changed what they wait for. A wake-up
// may be lost, so waiters also poll slowly.
//
//   Notifier::Subscription changes(notifier, task_id);
//   while (!Done()) changes.Wait();
#pragma once

#include <absl/synchronization/mutex.h>

#include <map>
#include <string>
#include <thread>

#include "common/base/cancellation.h"
#include "controller/store/database.h"

namespace snodo {

// The topics for changes to the queue, to any lane, for new errands and for new runs of plans. A
// task's topic is its id.
inline constexpr std::string_view kStepsTopic = "steps";
inline constexpr std::string_view kLanesTopic = "lanes";
inline constexpr std::string_view kErrandsTopic = "errands";
inline constexpr std::string_view kPlansTopic = "plans";

// Stands for every topic, to those who wait.
inline constexpr std::string_view kAnyTopic = "*";

// Takes effect when the transaction commits.
void Notify(Sql& sql, std::string_view topic);

// Thread-safe.
class Notifier {
 public:
  explicit Notifier(Database& database);
  ~Notifier();

  class Subscription {
   public:
    Subscription(Notifier& notifier, std::string_view topic);
    ~Subscription();

    // Returns true if the topic has been notified since the last call, false when it is time to
    // poll.
    bool Wait();

   private:
    friend class Notifier;
    Notifier& notifier_;
    std::multimap<std::string, Subscription*, std::less<>>::iterator entry_;
    absl::CondVar wake_;
    bool notified_ = false;
  };

  // An empty `topic` wakes everyone.
  void Wake(std::string_view topic);

 private:
  void Listen();

  Database& database_;
  absl::Mutex mutex_;
  std::multimap<std::string, Subscription*, std::less<>> subscriptions_;
  Cancellation stop_;
  std::thread thread_;
};

}  // namespace snodo
