// The Merkle vectors are those of RFC 6962's reference implementation (transparency-dev/merkle);
// the notes are the examples of c2sp.org/signed-note and of Go's sumdb/note; the DSSE one is its
// specification's.
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "common/evidence/attestation.h"
#include "common/evidence/checkpoint.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

std::string Hex(const Hash& hash) { return absl::BytesToHexString(hash.view()); }

std::vector<std::string> Hex(const Proof& proof) {
  std::vector<std::string> hex(proof.size());
  std::ranges::transform(proof, hex.begin(), [](const Hash& hash) { return Hex(hash); });
  return hex;
}

std::string FromBase64(const std::string& text) {
  std::string bytes;
  EXPECT_TRUE(absl::Base64Unescape(text, &bytes));
  return bytes;
}

TiledTree PublishedTree(int size) {
  const std::vector<std::string> leaves = {"",
                                           "00",
                                           "10",
                                           "2021",
                                           "3031",
                                           "40414243",
                                           "5051525354555657",
                                           "606162636465666768696a6b6c6d6e6f"};
  TiledTree tree(0, nullptr);
  for (std::string bytes;
       tree.size() < size && absl::HexStringToBytes(leaves[tree.size()], &bytes);)
    tree.Add(LeafHash(bytes));
  return tree;
}

TEST(MerkleTest, GivesThePublishedRootsAndProofs) {
  EXPECT_EQ(Hex(PublishedTree(0).Head().root),
            "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(Hex(PublishedTree(3).Head().root),
            "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77");
  TiledTree tree = PublishedTree(8);
  EXPECT_EQ(Hex(tree.Head().root),
            "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328");
  EXPECT_THAT(Hex(tree.InclusionProof(5)),
              ElementsAre("bc1a0643b12e4d2d7c77918f44e0f4f79a838b6cf9ec5b5c283e1f4d88599e6b",
                          "ca854ea128ed050b41b35ffc1b87b8eb2bde461e9e3b5596ece6b9d5975a0ae0",
                          "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7"));
  EXPECT_THAT(Hex(tree.ConsistencyProof(6)),
              ElementsAre("0ebc5d3437fbe2db158b9f126a1d118e308181031d0a949f8dededebc558ef6a",
                          "ca854ea128ed050b41b35ffc1b87b8eb2bde461e9e3b5596ece6b9d5975a0ae0",
                          "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7"));
  EXPECT_THAT(Hex(PublishedTree(5).ConsistencyProof(2)),
              ElementsAre("5f083f0a1a33ca076a95279832580db3e0ef4584bdff1f54c8a360f50de3031e",
                          "bc1a0643b12e4d2d7c77918f44e0f4f79a838b6cf9ec5b5c283e1f4d88599e6b"));
  EXPECT_THAT(tree.ConsistencyProof(8), IsEmpty());
}

Proof Spoiled(Proof proof, Dice& dice) {
  if (proof.empty() || dice.OneIn(4)) {
    proof.emplace_back();
  } else if (dice.OneIn(3)) {
    proof.pop_back();
  } else {
    proof[dice.Below(proof.size())].bytes[dice.Below(32)] ^= 1;
  }
  return proof;
}

TEST(MerkleTest, ATreeGrownInStepsProvesItsWholePastAndNothingElse) {
  Dice dice;
  TiledTree::Tiles stored;
  const auto load = [&](TiledTree::TileId id) { return stored[id]; };
  const auto leaf = [](int64_t index) { return LeafHash(absl::StrCat(index)); };
  TreeHasher plain;
  std::vector<TreeHead> past = {plain.Head()};
  while (plain.size() < 2500) {
    TiledTree growing(plain.size(), load);
    for (int count = 1 + dice.Below(plain.size() < 70 ? 2 : 60); count > 0; --count) {
      growing.Add(leaf(plain.size()));
      plain.Add(leaf(plain.size()));
      past.push_back(plain.Head());
    }
    for (const auto& [id, tile] : growing.ChangedTiles()) stored[id] = tile;

    // Tiles may have grown since the size was read.
    const TreeHead now = past[1 + dice.Below(plain.size())];
    TiledTree tree(now.size, load);
    ASSERT_EQ(tree.Head(), now);
    for (int i = 0; i < 8; ++i) {
      const int index = dice.Below(now.size);
      const Proof inclusion = tree.InclusionProof(index);
      ASSERT_TRUE(ProvesInclusion(inclusion, index, leaf(index), now));
      ASSERT_FALSE(ProvesInclusion(inclusion, index, leaf(index + 1), now));
      ASSERT_FALSE(ProvesInclusion(inclusion, index + 1, leaf(index), now));
      ASSERT_FALSE(ProvesInclusion(Spoiled(inclusion, dice), index, leaf(index), now));
      const TreeHead earlier = past[dice.Below(now.size + 1)];
      const Proof consistency = tree.ConsistencyProof(earlier.size);
      ASSERT_TRUE(ProvesConsistency(consistency, earlier, now));
      ASSERT_FALSE(ProvesConsistency(consistency, {earlier.size, leaf(-1)}, now));
      ASSERT_FALSE(ProvesConsistency(Spoiled(consistency, dice), earlier, now));
      ASSERT_EQ(ProvesConsistency(consistency, earlier, {now.size, leaf(-1)}), earlier.size == 0);
      ASSERT_EQ(ProvesConsistency(consistency, now, earlier), earlier == now);
    }
    ASSERT_FALSE(tree.damaged());
  }
  stored.erase({1, 0});
  TiledTree holed(plain.size(), load);
  holed.InclusionProof(0);
  EXPECT_TRUE(holed.damaged());
}

TEST(SignedNoteTest, OpensAndWritesThePublishedExamples) {
  const std::string spelled =
      "example.com/foo+530d903a+AekyeRrm56hApGFkyQR4ZCbV54Id2LKaANYcrnKv3U2k";
  const VerifierKey key = Must(VerifierKey::Parse(spelled));
  const std::string note =
      "This is an example message.\n\n— example.com/foo "
      "Uw2QOkn8srV1yJGh2VYRlL1Tnagv1YEq6TfXppzi2ONncAlTgK7Ztg1ERYNZXsYjOBH3mFXmRKuwHjG1Yu72IneyaQM="
      "\n";
  const SignerKey other("PeterNeumann",
                        FromBase64("AYEKFALVFGyNhPJEMzD1QIDr+Y7hfZx09iUvxdXHKDFz").substr(1));
  const std::string signed_by_other = SignNote(
      "If you think cryptography is the answer to your problem,\nthen you don't know what your "
      "problem is.\n",
      other);
  const std::string others_line = signed_by_other.substr(signed_by_other.find("—"));

  EXPECT_EQ(key.ToString(), spelled);
  EXPECT_THAT(OpenNote(note, {key}), IsOkAndHolds("This is an example message.\n"));
  EXPECT_EQ(others_line,
            "— PeterNeumann "
            "x08go/ZJkuBS9UG/"
            "SffcvIAQxVBtiFupLLr8pAcElZInNIuGUgYN1FFYC2pZSNXgKvqfqdngotpRZb6KE6RyyBwJnAM=\n");
  EXPECT_THAT(OpenNote(note + others_line, {key}), IsOk());
  EXPECT_THAT(OpenNote(note + others_line, {key, other.verifier()}),
              StatusIs(_, HasSubstr("wrong")));
  EXPECT_THAT(OpenNote(note, {other.verifier()}), StatusIs(_, HasSubstr("none of the keys")));
  EXPECT_THAT(OpenNote("t" + note.substr(1), {key}), StatusIs(_, HasSubstr("wrong")));
  EXPECT_THAT(VerifierKey::Parse(absl::StrReplaceAll(spelled, {{"foo", "bar"}})), Not(IsOk()));
}

TEST(SignedNoteTest, ACheckpointCountsOnlyForTheChainThatItsKeyIsNamedFor) {
  const std::string seed(32, 's');
  const SignerKey key(OriginOf("host/a b+c"), seed);
  const TreeHead tree = PublishedTree(3).Head();
  const std::string note = SignCheckpoint(tree, key);

  EXPECT_THAT(note,
              StartsWith("snodo/host/a%20b%2Bc\n3\nrra8/"
                         "idLcKFPsGel5VeCZNsPqbUa9eC6FZFY8yngbnc=\n\n— snodo/host/a%20b%2Bc "));
  EXPECT_THAT(OpenCheckpoint(note, {Must(VerifierKey::Parse(key.verifier().ToString()))}),
              IsOkAndHolds(tree));
  EXPECT_THAT(OpenCheckpoint(note, {SignerKey(OriginOf("other"), seed).verifier()}), Not(IsOk()));
}

TEST(AttestationTest, IsSignedAsDsseSaysAndOnlyForItsOwnProject) {
  EXPECT_EQ(PreAuthenticationEncoding("http://example.com/HelloWorld", "hello world"),
            "DSSEv1 29 http://example.com/HelloWorld 11 hello world");
  const std::string seed(32, 's');
  const SignerKey key(OriginOf("p"), seed);
  const std::string envelope =
      SignAttestation("c0ffee", {{"project_id", "p"}, {"title", "???, ~~~, ???"}}, key);
  const auto verify = [](const std::string& text, const SignerKey& by) {
    return Must(Attestation::Parse(text)).Verify({by.verifier()});
  };
  Json web_safe = Must(ParseJson(envelope));
  for (Json* field : {&web_safe["payload"], &web_safe["signatures"][0]["sig"]})
    *field = absl::WebSafeBase64Escape(FromBase64(*field));
  ASSERT_THAT(TextMember(web_safe, "payload"), HasSubstr("_"));

  EXPECT_THAT(verify(envelope, key), IsOk());
  EXPECT_THAT(verify(DumpJson(web_safe), key), IsOk());
  EXPECT_THAT(verify(envelope, SignerKey(OriginOf("p"), std::string(32, 't'))),
              StatusIs(StatusCode::kNotFound));
  // One server's key signs for all its projects, of which some may have lax rules.
  EXPECT_THAT(verify(envelope, SignerKey(OriginOf("q"), seed)), StatusIs(StatusCode::kNotFound));
}

}  // namespace
}  // namespace snodo::test
