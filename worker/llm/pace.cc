#include "worker/llm/pace.h"

#include <absl/base/no_destructor.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "common/base/digest.h"
#include "common/models/access.h"

namespace snodo {
namespace {

constexpr absl::Duration kFirstGap = absl::Milliseconds(20);
constexpr absl::Duration kLongestGap = absl::Seconds(10);

}  // namespace

Pace& Pace::Of(const std::string& account) {
  static absl::NoDestructor<absl::Mutex> mutex;
  static absl::NoDestructor<std::map<std::string, Pace>> paces;
  const absl::MutexLock lock(*mutex);
  return (*paces)[account];
}

absl::Duration Pace::TakeTurn(absl::Time now) {
  const absl::MutexLock lock(mutex_);
  if (now < next_start_) return next_start_ - now;
  // A limit that was met long ago says nothing of the present.
  if (now - next_start_ > absl::Minutes(1)) gap_ = absl::ZeroDuration();
  next_start_ = now + gap_;
  return absl::ZeroDuration();
}

void Pace::NoteLimit(absl::Time started, absl::Time now, absl::Duration wait) {
  const absl::MutexLock lock(mutex_);
  next_start_ = std::max(next_start_, now + wait);
  // Calls that were under way together met the same limit.
  if (started < last_slowed_) return;
  last_slowed_ = now;
  gap_ = std::clamp(gap_ * 2, kFirstGap, kLongestGap);
}

void Pace::NoteServed(absl::Time now) {
  const absl::MutexLock lock(mutex_);
  last_served_ = now;
  gap_ = gap_ > absl::Milliseconds(1) ? gap_ * 0.8 : absl::ZeroDuration();
}

absl::Time Pace::last_served() const {
  const absl::MutexLock lock(mutex_);
  return last_served_;
}

Pace& Pace::Of(const v1::ModelEndpoint& endpoint, const v1::Credentials& credentials) {
  return Of(HashFields(
      {endpoint.base_url(), absl::StrJoin(ProviderHeaders(endpoint, credentials), "\n")}));
}

}  // namespace snodo
