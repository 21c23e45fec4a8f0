#include "controller/core/backend.h"

#include <absl/log/log.h>
#include <absl/time/clock.h>
#include <pwd.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

std::string UserName() {
  const passwd* entry = getpwuid(getuid());
  return entry != nullptr ? ToUtf8(entry->pw_name) : absl::StrCat("uid ", getuid());
}

}  // namespace

Backend::Backend(std::unique_ptr<Database> opened, std::unique_ptr<Keys> loaded, Path cache,
                 absl::Duration lease_time)
    : database(std::move(opened)),
      keys(std::move(loaded)),
      cache_folder(std::move(cache)),
      owner(UserName()),
      notifier(*database),
      tasks(*database, *keys,
            [this](const Transition& transition) { metrics.CountTransition(transition); }),
      steps(*database, *keys, lease_time),
      errands(*database, *keys),
      plans(*database, *keys),
      projects(*database),
      sessions(*database),
      protocols(projects),
      last_call_seconds(absl::ToUnixSeconds(absl::Now())) {}

grpc::Status Backend::Serve(const char* method, Caller caller,
                            absl::FunctionRef<absl::Status()> body) {
  const absl::Time start = absl::Now();
  if (caller == Caller::kPerson) last_call_seconds = absl::ToUnixSeconds(start);
  const absl::Status status = body();
  metrics.CountCall(method, status.code(), absl::Now() - start);
  if (absl::IsInternal(status) || absl::IsDataLoss(status)) LOG(ERROR) << method << ": " << status;
  return {static_cast<grpc::StatusCode>(status.code()),
          ToUtf8(Head(status.message(), 64 * limits::kKiB))};
}

absl::Status Backend::StreamStatus(const grpc::ServerContext& context) const {
  if (stopping.cancelled()) return absl::UnavailableError("the controller is stopping");
  return context.IsCancelled() ? absl::CancelledError() : absl::OkStatus();
}

}  // namespace snodo
