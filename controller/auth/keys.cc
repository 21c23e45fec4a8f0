#include "controller/auth/keys.h"

#define JWT_DISABLE_PICOJSON
#include <absl/log/check.h>
#include <absl/strings/escaping.h>
#include <jwt-cpp/traits/nlohmann-json/defaults.h>

#include "common/base/digest.h"

namespace snodo {
namespace {

constexpr int kNonceBytes = 12;
constexpr int kTagBytes = 16;

using Cipher = std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)>;

const unsigned char* In(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

// Encrypts or decrypts `text` in place, and writes or checks `tag`.
bool RunGcm(bool encrypt, std::string_view key, std::string_view nonce, std::string_view owner,
            std::string& text, std::string& tag) {
  const Cipher cipher(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  auto* const out = reinterpret_cast<unsigned char*>(text.data());
  int size = 0;
  return EVP_CipherInit_ex(cipher.get(), EVP_aes_256_gcm(), nullptr, In(key), In(nonce),
                           encrypt ? 1 : 0) == 1 &&
         EVP_CipherUpdate(cipher.get(), nullptr, &size, In(owner),
                          static_cast<int>(owner.size())) == 1 &&
         EVP_CipherUpdate(cipher.get(), out, &size, out, static_cast<int>(text.size())) == 1 &&
         (encrypt ||
          EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_SET_TAG, kTagBytes, tag.data()) == 1) &&
         EVP_CipherFinal_ex(cipher.get(), out, &size) == 1 &&
         (!encrypt ||
          EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_GET_TAG, kTagBytes, tag.data()) == 1);
}

std::string NewEd25519Pem() {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  const std::unique_ptr<BIO, decltype(&BIO_free)> pem(BIO_new(BIO_s_mem()), BIO_free);
  CHECK(key &&
        PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr));
  char* text = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(pem.get(), &text));
  return {text, size};
}

template <typename Algorithm>
absl::StatusOr<Json> Verify(const Algorithm& algorithm, const std::string& jwt) {
  try {
    const auto decoded = jwt::decode(jwt);
    std::error_code error;
    algorithm.verify(decoded.get_header_base64() + "." + decoded.get_payload_base64(),
                     decoded.get_signature(), error);
    // Base64 has several spellings of one signature, and each would have its own id.
    const bool canonical = jwt.ends_with("." + absl::WebSafeBase64Escape(decoded.get_signature()));
    if (!error && canonical && decoded.get_algorithm() == algorithm.name())
      return ParseJson(decoded.get_payload());
  } catch (const std::exception&) {
    return absl::PermissionDeniedError("the token is malformed");
  }
  return absl::PermissionDeniedError("the token's signature is not ours");
}

}  // namespace

struct Keys::Algorithms {
  jwt::algorithm::hs256 tokens;
  jwt::algorithm::ed25519 decisions;
};

Keys::Keys(std::string sealing_key, std::unique_ptr<const Algorithms> algorithms)
    : sealing_key_(std::move(sealing_key)), algorithms_(std::move(algorithms)) {}

Keys::~Keys() = default;

absl::StatusOr<std::unique_ptr<Keys>> Keys::Load(const Path& folder,
                                                 std::string_view token_secret) {
  if (!IsFolder(folder)) ABSL_RETURN_IF_ERROR(MakeFolders(folder, 0700));
  const auto random_key = [] { return RandomBytes(32); };
  ABSL_ASSIGN_OR_RETURN(std::string sealing, ReadOrCreateFile(folder / "sealing.key", random_key));
  ABSL_ASSIGN_OR_RETURN(const std::string tokens,
                        ReadOrCreateFile(folder / "tokens.key", random_key));
  ABSL_ASSIGN_OR_RETURN(const std::string pem,
                        ReadOrCreateFile(folder / "decisions.pem", NewEd25519Pem));
  absl::Status damaged = absl::DataLossError(
      absl::StrCat("a key in ", folder.native(), " is damaged; restore it from a backup"));
  if (sealing.size() != 32 || tokens.size() != 32) return damaged;
  try {
    auto algorithms = std::make_unique<const Algorithms>(
        Algorithms{jwt::algorithm::hs256(token_secret.empty() ? tokens : std::string(token_secret)),
                   jwt::algorithm::ed25519("", pem)});
    return std::unique_ptr<Keys>(new Keys(std::move(sealing), std::move(algorithms)));
  } catch (const std::exception& error) {
    return Annotate(damaged, error.what());
  }
}

std::string Keys::Sign(Purpose purpose, const Json& claims) const {
  auto token = jwt::create();
  token.set_type("JWT");
  for (const auto& [name, value] : claims.items())
    token.set_payload_claim(name, nlohmann::json(value));
  return purpose == Purpose::kDecision ? token.sign(algorithms_->decisions)
                                       : token.sign(algorithms_->tokens);
}

absl::StatusOr<Json> Keys::Read(Purpose purpose, const std::string& jwt) const {
  return purpose == Purpose::kDecision ? Verify(algorithms_->decisions, jwt)
                                       : Verify(algorithms_->tokens, jwt);
}

std::string Keys::Seal(std::string_view plain, std::string_view owner) const {
  const std::string nonce = RandomBytes(kNonceBytes);
  std::string text(plain);
  std::string tag(kTagBytes, '\0');
  CHECK(RunGcm(/*encrypt=*/true, sealing_key_, nonce, owner, text, tag));
  return absl::StrCat(nonce, tag, text);
}

absl::StatusOr<std::string> Keys::Unseal(std::string_view sealed, std::string_view owner) const {
  if (sealed.size() >= kNonceBytes + kTagBytes) {
    std::string tag(sealed.substr(kNonceBytes, kTagBytes));
    std::string text(sealed.substr(kNonceBytes + kTagBytes));
    if (RunGcm(/*encrypt=*/false, sealing_key_, sealed.substr(0, kNonceBytes), owner, text, tag))
      return text;
  }
  return absl::DataLossError(
      "a stored secret was sealed with another key; give every controller the same keys");
}

}  // namespace snodo
