#include <thread>

#include "common/base/digest.h"
#include "common/config/notifications.h"
#include "common/task/task.h"
#include "controller/notify/send.h"
#include "controller/rpc/service.h"
#include "controller/store/outbox.h"
#include "snodo/v1/notification_service.grpc.pb.h"

namespace snodo {
namespace {

v1::Notice TestNotice(const v1::Notifications& wanted) {
  v1::Notice notice;
  notice.set_id(RandomHex(24));
  notice.set_event("test");
  *notice.mutable_time() = ToProto(absl::Now());
  notice.set_headline("A test from snodo");
  notice.set_title("Notifications reach this target.");
  notice.set_command("snodo config --notify-test");
  notice.set_link(wanted.console_url());
  return notice;
}

class NotificationService final : public v1::NotificationService::Service {
 public:
  explicit NotificationService(Backend& backend) : backend_(backend) {}

  SNODO_UNARY(TestNotifications)

 private:
  absl::Status Handle(const Caller& caller, const v1::TestNotificationsRequest& request,
                      v1::TestNotificationsResponse& response) {
    v1::Notifications wanted = request.notifications();
    if (caller.team) {
      ABSL_ASSIGN_OR_RETURN(const Config settings, backend_.team.ReadSettings());
      wanted = TeamNotifications(settings);
    }
    if (wanted.targets().empty()) {
      return FailedPrecondition("there is no notification target; add one with `snodo ",
                                caller.team ? "admin " : "",
                                "config set notifications.targets '[{type: slack, url: URL}]'`");
    }
    if (wanted.targets_size() > kMaxNotificationTargets)
      return OverLimit("there may be ", kMaxNotificationTargets, " targets");
    const v1::Notice notice = TestNotice(wanted);
    std::vector<std::jthread> senders;
    for (const v1::NotificationTarget& target : wanted.targets()) {
      senders.emplace_back([&, result = response.add_results()] {
        result->set_name(target.name());
        result->set_type(target.type());
        if (const auto failure = SendNotice(notice, target, backend_.cutting_off))
          result->set_problem(failure->problem);
      });
    }
    return absl::OkStatus();
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeNotificationService(Backend& backend) {
  return std::make_unique<NotificationService>(backend);
}

}  // namespace snodo
