#include "common/evidence/signing.h"

#include <absl/log/check.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <openssl/evp.h>

#include "common/audit/hash.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

constexpr size_t kPublicKeyBytes = 32;
constexpr size_t kSignatureBytes = 64;
constexpr std::string_view kEd25519 = "\1";

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Operation = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

const unsigned char* In(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

unsigned char* Into(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

Key PrivateKey(std::string_view seed) {
  Key key(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, In(seed), seed.size()),
          EVP_PKEY_free);
  CHECK(key);
  return key;
}

}  // namespace

absl::StatusOr<VerifierKey> VerifierKey::Parse(std::string_view text) {
  const std::vector<std::string_view> parts = absl::StrSplit(text, absl::MaxSplits('+', 2));
  std::string bytes;
  if (parts.size() == 3 && absl::Base64Unescape(parts[2], &bytes) &&
      bytes.size() == kPublicKeyBytes + 1 && bytes.starts_with(kEd25519)) {
    VerifierKey key{std::string(parts[0]), bytes.substr(1)};
    if (absl::BytesToHexString(key.Id()) == absl::AsciiStrToLower(parts[1])) return key;
  }
  return InvalidArgument(
      "not a public key of the form NAME+ID+KEY, which `snodo audit key` prints");
}

std::string VerifierKey::ToString() const {
  return absl::StrCat(name, "+", absl::BytesToHexString(Id()), "+",
                      absl::Base64Escape(absl::StrCat(kEd25519, public_key)));
}

std::string VerifierKey::Id() const {
  return std::string(Hash::Of({name, "\n", kEd25519, public_key}).view().substr(0, 4));
}

bool VerifierKey::Verifies(std::string_view message, std::string_view signature) const {
  const Key key(
      EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, In(public_key), public_key.size()),
      EVP_PKEY_free);
  const Operation check(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  return key && EVP_DigestVerifyInit(check.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
         EVP_DigestVerify(check.get(), In(signature), signature.size(), In(message),
                          message.size()) == 1;
}

absl::StatusOr<VerifierKeys> ReadKeyFile(const Path& path) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, limits::kMiB));
  VerifierKeys keys;
  int number = 0;
  for (const std::string_view written : absl::StrSplit(text, '\n')) {
    ++number;
    const std::string line = CleanText(written);
    if (line.empty() || line.starts_with('#')) continue;
    absl::StatusOr<VerifierKey> key = VerifierKey::Parse(line);
    if (!key.ok()) return Annotate(key.status(), absl::StrCat(path.native(), ":", number));
    keys.push_back(*std::move(key));
  }
  if (!keys.empty()) return keys;
  return InvalidArgument(path.native(), " holds no key; write one with `snodo audit key`");
}

SignerKey::SignerKey(std::string name, std::string seed)
    : seed_(std::move(seed)), verifier_{std::move(name), std::string(kPublicKeyBytes, '\0')} {
  size_t size = kPublicKeyBytes;
  CHECK(EVP_PKEY_get_raw_public_key(PrivateKey(seed_).get(), Into(verifier_.public_key), &size));
}

std::string SignerKey::Sign(std::string_view message) const {
  const Key key = PrivateKey(seed_);
  const Operation signing(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(kSignatureBytes, '\0');
  size_t size = signature.size();
  CHECK(EVP_DigestSignInit(signing.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
        EVP_DigestSign(signing.get(), Into(signature), &size, In(message), message.size()) == 1);
  return signature;
}

std::string SuccessionText(std::string_view public_key) {
  return absl::StrCat("snodo key succession\n", absl::Base64Escape(public_key), "\n");
}

}  // namespace snodo
