#include "controller/engine/token.h"

#include <set>

#include "common/base/process.h"
#include "controller/auth/keys.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

constexpr absl::Time kNow = absl::FromUnixSeconds(1'000'000);

class TokenTest : public ::testing::Test {
 protected:
  TokenTest() {
    task.set_id("task_1");
    task.mutable_rules()->set_policy(v1::POLICY_UNANIMOUS);
    v1::Verdict& verdict = *task.mutable_proposal()->add_verdicts();
    verdict.set_validator_id("security");
    verdict.set_severity(v1::SEVERITY_PASS);
  }

  TempFolder folder = NewFolder();
  std::unique_ptr<Keys> keys = Must(Keys::Load(folder.path(), "shared"));
  v1::Task task;
};

TEST_F(TokenTest, IsAnHs256JwtThatAnOutsiderCanCheck) {
  const ValidationToken token = Must(IssueToken(*keys, task, kNow, "n"));

  const ProcessOutput python = Must(RunProcess({.argv = {"python", "-c", R"(
import base64, hashlib, hmac, sys
head, body, signature = sys.argv[1].split(".")
decode = lambda part: base64.urlsafe_b64decode(part + "==")
assert decode(signature) == hmac.digest(b"shared", f"{head}.{body}".encode(), "sha256")
print(decode(head).decode(), decode(body).decode(), hashlib.sha256(sys.argv[1].encode()).hexdigest()[:16]))",
                                                         token.jwt}}));

  EXPECT_EQ(
      python.out + python.err,
      R"({"alg":"HS256","typ":"JWT"} {"consensus":"unanimous","exp":1000600,"iat":1000000,"jti":"n",)"
      R"("task_id":"task_1","validator_signatures":["security:pass"]} )" +
          token.id + "\n");
}

TEST_F(TokenTest, HoldsOnlyForItsTaskItsTimeAndOurKey) {
  const ValidationToken token = Must(IssueToken(*keys, task, kNow, "n"));

  EXPECT_THAT(CheckToken(*keys, token.jwt, "task_1", kNow + absl::Seconds(599)),
              IsOkAndHolds(token.id));
  EXPECT_THAT(CheckToken(*keys, token.jwt, "task_1", kNow + absl::Seconds(600)),
              StatusIs(StatusCode::kDeadlineExceeded));
  EXPECT_THAT(CheckToken(*keys, token.jwt, "task_2", kNow),
              StatusIs(StatusCode::kPermissionDenied));
  EXPECT_THAT(CheckToken(*Must(Keys::Load(folder.path(), "")), token.jwt, "task_1", kNow),
              StatusIs(StatusCode::kPermissionDenied));
  EXPECT_THAT(keys->Read(Signer::Purpose::kDecision, token.jwt),
              StatusIs(StatusCode::kPermissionDenied));
}

TEST_F(TokenTest, NoTwoAreEqualAndAnyAlterationIsRefused) {
  Dice dice;
  std::set<std::string> ids;
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.=";
  for (int i = 0; i < 3000; ++i) {
    const ValidationToken token = Must(IssueToken(*keys, task, kNow, absl::StrCat(i)));
    ASSERT_TRUE(ids.insert(token.id).second);
    std::string altered = token.jwt;
    altered.replace(dice.OneIn(4) ? altered.size() - dice.Below(2) : dice.Below(altered.size()),
                    dice.Below(2), dice.Below(2), kAlphabet[dice.Below(kAlphabet.size())]);
    ASSERT_EQ(CheckToken(*keys, altered, "task_1", kNow).ok(), altered == token.jwt) << altered;
  }
}

TEST_F(TokenTest, NoneIsIssuedBesideABlockerAnErrorOrAnOpenEscalation) {
  Dice dice;
  for (int i = 0; i < 1000; ++i) {
    task.mutable_proposal()->clear_verdicts();
    bool clear = true;
    for (int count = 1 + dice.Below(3); count > 0; --count) {
      v1::Verdict& verdict = *task.mutable_proposal()->add_verdicts();
      verdict.set_severity(static_cast<v1::Severity>(dice.Below(4)));
      verdict.set_authorized(dice.OneIn(2));
      verdict.set_error(dice.OneIn(10));
      clear &=
          !verdict.error() && (verdict.severity() == v1::SEVERITY_PASS ||
                               (verdict.severity() == v1::SEVERITY_WARN && verdict.authorized()));
    }
    ASSERT_EQ(IssueToken(*keys, task, kNow, "n").ok(), clear) << task.DebugString();
  }
}

TEST_F(TokenTest, ASealedSecretOpensOnlyUnchangedAndForItsOwner) {
  std::string sealed = keys->Seal("the secret", "task_1");

  EXPECT_THAT(sealed, Not(HasSubstr("secret")));
  EXPECT_THAT(Must(Keys::Load(folder.path(), ""))->Unseal(sealed, "task_1"),
              IsOkAndHolds("the secret"));
  EXPECT_THAT(keys->Unseal(sealed, "task_2"), StatusIs(StatusCode::kDataLoss));
  sealed.back() ^= 1;
  EXPECT_THAT(keys->Unseal(sealed, "task_1"), StatusIs(StatusCode::kDataLoss));
}

}  // namespace
}  // namespace snodo::test
