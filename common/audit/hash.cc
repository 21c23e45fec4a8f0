#include "common/audit/hash.h"

#include <absl/log/check.h>
#include <openssl/evp.h>

#include <memory>

namespace snodo {

Hash Hash::Of(std::initializer_list<std::string_view> parts) {
  static const EVP_MD* const kAlgorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  thread_local const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> kContext(
      EVP_MD_CTX_new(), EVP_MD_CTX_free);
  CHECK(EVP_DigestInit_ex2(kContext.get(), kAlgorithm, nullptr));
  for (const std::string_view part : parts)
    CHECK(EVP_DigestUpdate(kContext.get(), part.data(), part.size()));
  Hash hash;
  CHECK(EVP_DigestFinal_ex(kContext.get(), reinterpret_cast<unsigned char*>(hash.bytes.data()),
                           nullptr));
  return hash;
}

std::optional<Hash> Hash::FromBytes(std::string_view bytes) {
  Hash hash;
  if (bytes.size() != hash.bytes.size()) return std::nullopt;
  bytes.copy(hash.bytes.data(), bytes.size());
  return hash;
}

}  // namespace snodo
