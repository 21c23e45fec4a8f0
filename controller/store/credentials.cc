#include "controller/store/credentials.h"

#include <absl/log/log.h>

namespace snodo {

std::string SealCredentials(const Keys& keys, const v1::Credentials& credentials,
                            std::string_view owner) {
  return credentials.ByteSizeLong() == 0 ? "" : keys.Seal(credentials.SerializeAsString(), owner);
}

v1::Credentials OpenCredentials(const Keys& keys, const std::string& sealed,
                                std::string_view owner) {
  if (sealed.empty()) return {};
  const absl::StatusOr<std::string> plain = keys.Unseal(sealed, owner);
  if (v1::Credentials credentials; plain.ok() && credentials.ParseFromString(*plain))
    return credentials;
  LOG(ERROR) << owner << " goes without its keys: " << plain.status();
  return {};
}

}  // namespace snodo
