// Decides what people are told about a task.
#pragma once

#include <optional>

#include "snodo/v1/notification_service.pb.h"
#include "snodo/v1/task.pb.h"

namespace snodo {

// What one change of a task amounts to.
struct TaskNews {
  TaskNews(const v1::Task& before, const v1::Task& task);
  bool any() const { return job_began || job_ended || asks; }

  bool job_began;
  bool job_ended;
  // It has a new question for a person.
  bool asks;
};

// At most one, of the most particular event that is `wanted`.
std::optional<v1::Notice> NoticeOf(const v1::Task& task, const TaskNews& news,
                                   const v1::Notifications& wanted);

// What to send if the task's latest job should fall silent.
std::optional<v1::Notice> SilenceNotice(const v1::Task& task, const v1::Notifications& wanted);

}  // namespace snodo
