#include "controller/auth/throttle.h"

#include "common/client/tokens.h"

namespace snodo {

absl::Status Throttle::Enter(const std::string& caller, const Limit& limit, absl::Time now) {
  constexpr absl::Duration kBurst = absl::Seconds(10);
  const absl::MutexLock lock(mutex_);
  if (now > next_sweep_) {
    std::erase_if(accounts_, [&](const auto& entry) {
      return entry.second.open == 0 && entry.second.paid_until < now;
    });
    next_sweep_ = now + kBurst;
  }
  Account& account = accounts_[caller];
  if (account.open >= limit.at_once)
    return absl::ResourceExhaustedError(
        absl::StrCat(kSlowDown, "you have ", account.open, " calls open, which is the limit"));
  const absl::Time paid_until =
      std::max(account.paid_until, now) + absl::Seconds(1) / limit.per_second;
  if (paid_until > now + kBurst)
    return absl::ResourceExhaustedError(
        absl::StrCat(kSlowDown, "you are over the limit of ", limit.per_second, " calls a second"));
  account = {paid_until, account.open + 1};
  return absl::OkStatus();
}

void Throttle::Leave(const std::string& caller) {
  const absl::MutexLock lock(mutex_);
  --accounts_[caller].open;
}

}  // namespace snodo
