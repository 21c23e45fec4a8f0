#include "worker/workspace/known_secrets.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "common/base/text.h"

namespace snodo {

void KnownSecrets::Add(std::string_view secret) {
  const absl::MutexLock lock(mutex_);
  if (secret.size() >= kMinBytes && !std::ranges::contains(secrets_, secret))
    secrets_.emplace_back(secret);
}

bool KnownSecrets::FoundIn(std::string_view bytes, std::string_view earlier) const {
  const absl::MutexLock lock(mutex_);
  if (secrets_.empty()) return false;
  std::string narrow;
  if (absl::StrContains(bytes, '\0')) {
    narrow = bytes;
    std::erase(narrow, '\0');
    bytes = narrow;
  }
  return std::ranges::any_of(secrets_, [&](const std::string& secret) {
    return absl::StrContains(bytes, secret) && !absl::StrContains(earlier, secret);
  });
}

std::string KnownSecrets::Mask(std::string_view text) const {
  const absl::MutexLock lock(mutex_);
  std::vector<std::pair<std::string_view, std::string_view>> masks;
  masks.reserve(secrets_.size());
  for (const std::string& secret : secrets_) masks.emplace_back(secret, "[masked]");
  return absl::StrReplaceAll(text, masks);
}

}  // namespace snodo
