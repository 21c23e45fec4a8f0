#include "controller/store/signing_keys.h"

#include <absl/strings/escaping.h>

#include "common/base/digest.h"
#include "controller/store/sql.h"

namespace snodo {
namespace {

// A row seals three fields of JSON, each in hex. Its number is part of the seal.
std::string Owner(int number) { return absl::StrCat("signing key ", number); }

std::string Seal(const Keys& keys, int number, const KeyRing::Entry& entry,
                 const std::string& seed) {
  return keys.Seal(DumpJson({{"public_key", absl::BytesToHexString(entry.public_key)},
                             {"endorsement", absl::BytesToHexString(entry.endorsement)},
                             {"seed", absl::BytesToHexString(seed)}}),
                   Owner(number));
}

std::string BytesOf(const Json& row, std::string_view name) {
  std::string bytes;
  return absl::HexStringToBytes(TextMember(row, name), &bytes) ? bytes : "";
}

struct Stored {
  // Of the rows that can be unsealed. Its seed is empty unless the last row has one.
  KeyRing ring;
  int last_number = 0;
};

Stored Read(Sql& sql, const Keys& keys) {
  Stored stored;
  for (const auto row : sql.Run("SELECT number, sealed FROM signing_keys ORDER BY number")) {
    stored.last_number = row[0].as<int>();
    const Json fields =
        ParseJson(keys.Unseal(ReadBytes(row[1]), Owner(stored.last_number)).value_or(""))
            .value_or(Json());
    stored.ring.seed = BytesOf(fields, "seed");
    if (!fields.is_null())
      stored.ring.entries.push_back(
          {BytesOf(fields, "public_key"), BytesOf(fields, "endorsement")});
  }
  return stored;
}

// Returns its public half. If another controller has just added one, that stays instead.
std::string AddKey(Sql& sql, const Keys& keys, const Stored& stored) {
  const std::string seed = RandomBytes(SignerKey::kSeedBytes);
  KeyRing::Entry entry{SignerKey("", seed).verifier().public_key};
  if (!stored.ring.seed.empty())
    entry.endorsement = SignerKey("", stored.ring.seed).Sign(SuccessionText(entry.public_key));
  const int number = stored.last_number + 1;
  sql.Run("INSERT INTO signing_keys VALUES ($1, $2) ON CONFLICT DO NOTHING", number,
          Bytes{Seal(keys, number, entry, seed)});
  return entry.public_key;
}

}  // namespace

absl::StatusOr<KeyRing> LoadKeyRing(Sql& sql, const Keys& keys) {
  Stored stored = Read(sql, keys);
  if (stored.last_number == 0) {
    AddKey(sql, keys, stored);
    stored = Read(sql, keys);
  }
  if (!stored.ring.seed.empty()) return std::move(stored.ring);
  return absl::DataLossError(
      "the signing key is missing from the database, or was sealed with other keys; restore both "
      "from one backup, or make a new key with `snodo audit key --rotate`");
}

std::optional<std::string> RotateKey(Sql& sql, const Keys& keys, const std::string& replaces) {
  sql.Lock("signing keys");
  const Stored stored = Read(sql, keys);
  const bool usable = !stored.ring.seed.empty();
  if (replaces != (usable ? stored.ring.entries.back().public_key : "")) return std::nullopt;
  if (usable) {
    sql.Run("UPDATE signing_keys SET sealed = $2 WHERE number = $1", stored.last_number,
            Bytes{Seal(keys, stored.last_number, stored.ring.entries.back(), "")});
  }
  return AddKey(sql, keys, stored);
}

}  // namespace snodo
