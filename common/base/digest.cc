#include "common/base/digest.h"

#include <absl/log/check.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <openssl/evp.h>
#include <sys/random.h>

namespace snodo {

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  static const EVP_MD* const kAlgorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  CHECK(EVP_DigestInit_ex(context_.get(), kAlgorithm, nullptr));
}

void Sha256::Add(std::string_view bytes) {
  CHECK(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

void Sha256::AddField(std::string_view bytes) {
  Add(absl::StrCat(bytes.size(), ":"));
  Add(bytes);
}

std::string Sha256::Finish() {
  std::string digest(32, '\0');
  CHECK(
      EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr));
  return absl::BytesToHexString(digest);
}

std::string Sha256Hex(std::string_view bytes) {
  Sha256 hash;
  hash.Add(bytes);
  return hash.Finish();
}

std::string HashFields(std::initializer_list<std::string_view> fields) {
  Sha256 hash;
  for (const std::string_view field : fields) hash.AddField(field);
  return hash.Finish();
}

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  PCHECK(getentropy(bytes.data(), count) == 0);
  return bytes;
}

std::string RandomHex(size_t digits) {
  return absl::BytesToHexString(RandomBytes(digits / 2 + 1)).substr(0, digits);
}

}  // namespace snodo
