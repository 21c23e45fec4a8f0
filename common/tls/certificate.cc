#include "common/tls/certificate.h"

#include <absl/strings/str_join.h>
#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <re2/re2.h>

#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

constexpr long kDaySeconds = 24 * 60 * 60;

struct OpenSslFree {
  void operator()(ASN1_INTEGER* number) const { ASN1_INTEGER_free(number); }
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
};
template <typename T>
using Owned = std::unique_ptr<T, OpenSslFree>;

absl::StatusOr<std::string> AlternativeName(const std::string& host) {
  static const RE2 kName(R"((\*\.)?[\w-]{1,63}(\.[\w-]{1,63})*)");
  if (in6_addr address{}; inet_pton(AF_INET, host.c_str(), &address) == 1 ||
                          inet_pton(AF_INET6, host.c_str(), &address) == 1)
    return "IP:" + host;
  if (RE2::FullMatch(host, kName)) return "DNS:" + host;
  return InvalidArgument("`", Printable(host),
                         "` is not a host name or an IP address; give it without scheme or port");
}

bool Extend(X509& certificate, int id, const std::string& value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, &certificate, &certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
  return extension && X509_add_ext(&certificate, extension.get(), -1) == 1;
}

bool Fill(X509& certificate, EVP_PKEY& key, const std::string& alternative_names) {
  const std::string id = RandomHex(16);
  // Clients look an authority up by its name, so no two of ours share one.
  const std::string name = "snodo " + id;
  const Owned<ASN1_INTEGER> serial(s2i_ASN1_INTEGER(nullptr, ("0x1" + id).c_str()));
  X509_NAME* subject = X509_get_subject_name(&certificate);
  return X509_set_version(&certificate, X509_VERSION_3) == 1 &&
         X509_set_serialNumber(&certificate, serial.get()) == 1 &&
         X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC,
                                    reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                                    0) == 1 &&
         X509_set_issuer_name(&certificate, subject) == 1 &&
         // A client's clock may be behind ours.
         X509_gmtime_adj(X509_getm_notBefore(&certificate), -kDaySeconds) != nullptr &&
         X509_gmtime_adj(X509_getm_notAfter(&certificate), 3653 * kDaySeconds) != nullptr &&
         X509_set_pubkey(&certificate, &key) == 1 &&
         Extend(certificate, NID_basic_constraints, "critical,CA:FALSE") &&
         Extend(certificate, NID_ext_key_usage, "serverAuth,clientAuth") &&
         Extend(certificate, NID_subject_key_identifier, "hash") &&
         Extend(certificate, NID_subject_alt_name, alternative_names) &&
         X509_sign(&certificate, &key, EVP_sha256()) > 0;
}

std::string TextOf(BIO& memory) {
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(&memory, &bytes);
  return {bytes, static_cast<size_t>(size)};
}

Owned<BIO> Reader(const std::string& text) {
  return Owned<BIO>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

}  // namespace

absl::StatusOr<TlsIdentity> MakeSelfSigned(const std::vector<std::string>& hosts) {
  if (hosts.empty()) return InvalidArgument("a certificate needs at least one host name");
  std::vector<std::string> names;
  for (const std::string& host : hosts) {
    ABSL_ASSIGN_OR_RETURN(names.emplace_back(), AlternativeName(host));
  }
  const Owned<EVP_PKEY> key(EVP_EC_gen("P-256"));
  const Owned<X509> certificate(X509_new());
  const Owned<BIO> certificate_pem(BIO_new(BIO_s_mem()));
  const Owned<BIO> key_pem(BIO_new(BIO_s_mem()));
  if (!key || !Fill(*certificate, *key, absl::StrJoin(names, ",")) ||
      PEM_write_bio_X509(certificate_pem.get(), certificate.get()) != 1 ||
      PEM_write_bio_PrivateKey(key_pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) !=
          1)
    return absl::InternalError("OpenSSL could not make a certificate");
  return TlsIdentity{TextOf(*certificate_pem), TextOf(*key_pem)};
}

absl::StatusOr<TlsIdentity> ReadTlsIdentity(const Path& certificate_file, const Path& key_file) {
  TlsIdentity identity;
  ABSL_ASSIGN_OR_RETURN(identity.certificate, ReadFile(certificate_file, limits::kMiB));
  ABSL_ASSIGN_OR_RETURN(identity.key, ReadFile(key_file, limits::kMiB));
  pem_password_cb* const no_password = [](char*, int, int, void*) { return -1; };
  const Owned<X509> certificate(
      PEM_read_bio_X509(Reader(identity.certificate).get(), nullptr, no_password, nullptr));
  if (!certificate) return InvalidArgument(certificate_file.native(), " holds no PEM certificate");
  const Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(Reader(identity.key).get(), nullptr, no_password, nullptr));
  if (!key) return InvalidArgument(key_file.native(), " holds no unencrypted PEM key");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return InvalidArgument(key_file.native(), " is not the key of the first certificate in ",
                           certificate_file.native());
  }
  return identity;
}

}  // namespace snodo
