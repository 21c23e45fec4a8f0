#include "controller/store/outbox.h"

#include "common/config/notifications.h"
#include "common/task/task.h"
#include "controller/notify/notices.h"
#include "controller/store/credentials.h"
#include "controller/store/notifier.h"
#include "controller/store/sql.h"
#include "controller/store/team_store.h"

namespace snodo {
namespace {

std::string OwnerOf(std::string_view task_id) { return absl::StrCat("notice of ", task_id); }

v1::Notifications FindWanted(Sql& sql, const Keys& keys, const v1::Task& task,
                             const std::optional<v1::Credentials>& brought) {
  const pqxx::result held =
      sql.Run("SELECT EXISTS (SELECT FROM settings), (SELECT credentials FROM tasks WHERE id = $1)",
              task.id());
  if (held[0][0].as<bool>()) {
    const absl::StatusOr<Config> settings = ReadTeamSettings(sql, keys);
    return settings.ok() ? TeamNotifications(*settings) : v1::Notifications();
  }
  if (brought && brought->ByteSizeLong() > 0) return brought->notifications();
  return OpenCredentials(keys, ReadBytes(held[0][1]), task.id()).notifications();
}

void Queue(Sql& sql, const Keys& keys, const v1::Notice& notice, const v1::Notifications& wanted,
           int silence_seconds) {
  v1::OutgoingNotice outgoing;
  *outgoing.mutable_notice() = notice;
  for (const v1::NotificationTarget& target : wanted.targets()) {
    *outgoing.mutable_target() = target;
    sql.Run(R"(
        INSERT INTO outbox (task_id, sealed, due, silence)
        VALUES ($1, $2, now() + make_interval(secs => $3), nullif(make_interval(secs => $3), '0')))",
            notice.task_id(),
            Bytes{keys.Seal(outgoing.SerializeAsString(), OwnerOf(notice.task_id()))},
            silence_seconds);
  }
}

}  // namespace

v1::Notifications TeamNotifications(const Config& settings) {
  return ChooseNotifications(settings, settings.Text("console.url"));
}

void QueueNotices(Sql& sql, const Keys& keys, const v1::Task& before, const v1::Task& task,
                  const std::optional<v1::Credentials>& brought) {
  const TaskNews news(before, task);
  if (!news.any()) return;
  if (news.job_ended)
    sql.Run("DELETE FROM outbox WHERE task_id = $1 AND silence IS NOT NULL", task.id());
  const v1::Notifications wanted = FindWanted(sql, keys, task, brought);
  if (wanted.targets().empty()) return;
  if (const auto notice = SilenceNotice(task, wanted); notice && news.job_began)
    Queue(sql, keys, *notice, wanted, std::max(wanted.silence_seconds(), 1));
  if (const auto notice = NoticeOf(task, news, wanted)) {
    Queue(sql, keys, *notice, wanted, 0);
    Notify(sql, kOutboxTopic);
  }
}

absl::StatusOr<std::vector<Letter>> Outbox::Claim(int most, absl::Duration lease_time) {
  return database_.Ask<std::vector<Letter>>([&](Sql& sql) {
    std::vector<Letter> letters;
    // One that waits for a silence is put off if its task has been heard from since.
    for (const auto row : sql.Run(R"(
        WITH found AS (SELECT id, task_id, silence FROM outbox WHERE due < now() ORDER BY due, id LIMIT $1 FOR UPDATE SKIP LOCKED),
        weighed AS (
          SELECT id, silence + greatest((SELECT update_time FROM tasks WHERE tasks.id = task_id),
            (SELECT create_time FROM task_log WHERE task_id = found.task_id ORDER BY cursor DESC LIMIT 1)) AS ripe
          FROM found),
        put_off AS (UPDATE outbox SET due = ripe FROM weighed WHERE outbox.id = weighed.id AND ripe > now())
        UPDATE outbox SET tries = tries + 1, due = now() + make_interval(secs => $2)
        WHERE id IN (SELECT id FROM weighed WHERE (ripe > now()) IS NOT TRUE)
        RETURNING id, tries, task_id, sealed, extract(epoch FROM CASE WHEN silence IS NOT NULL THEN now() END))",
                                  most, lease_time)) {
      Letter& letter = letters.emplace_back(Letter{row[0].as<int64_t>(), row[1].as<int>()});
      if (!letter.contents.ParseFromString(
              keys_.Unseal(ReadBytes(row[3]), OwnerOf(row[2].view())).value_or("")))
        letter.contents.Clear();
      if (!row[4].is_null())
        *letter.contents.mutable_notice()->mutable_time() = ToProto(ReadTime(row[4]));
    }
    return letters;
  });
}

absl::Status Outbox::Postpone(const Letter& letter, absl::Duration delay) {
  return database_.Query([&](Sql& sql) {
    sql.Run(
        "UPDATE outbox SET due = now() + make_interval(secs => $3) WHERE id = $1 AND tries = $2",
        letter.id, letter.tries, delay);
    return absl::OkStatus();
  });
}

absl::Status Outbox::Remove(const Letter& letter) {
  return database_.Query([&](Sql& sql) {
    sql.Run("DELETE FROM outbox WHERE id = $1", letter.id);
    return absl::OkStatus();
  });
}

}  // namespace snodo
