#include "common/protocol/predicates.h"

#include "common/protocol/paths.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

TEST(GlobTest, MatchesTheWholePathAndStarsCrossSlashes) {
  EXPECT_TRUE(GlobMatches("src/*", "src/a/b.py"));
  EXPECT_TRUE(GlobMatches("**.md", ".github/a.md"));
  EXPECT_TRUE(GlobMatches("caf?.[!c]y", "café.py"));
  EXPECT_FALSE(GlobMatches("src/*", "SRC/a"));
  EXPECT_FALSE(GlobMatches("*.py", "a.pyc"));
  EXPECT_TRUE(PathEntryCovers("app/[id]", "app/[id]/page.js"));
  EXPECT_TRUE(PathEntryCovers("docs/", "docs/a"));
  EXPECT_TRUE(PathEntryCovers("*/secrets", "api/secrets/a"));
  EXPECT_FALSE(PathEntryCovers("docs", "docs2/a"));
}

v1::Violation Check(const v1::Constraint& constraint, const std::string& path,
                    const std::string& line = "", v1::FileStatus status = v1::FILE_STATUS_ADDED) {
  v1::Rules rules;
  *rules.add_constraints() = constraint;
  ConstraintChecker checker(rules,
                            [](std::string_view file) { return file == "tests/test_covered.py"; });
  v1::ChangedFile file;
  file.set_path(path);
  file.set_status(status);
  checker.AddFile(file, std::vector<AddedLine>{{7, line}});
  v1::Change change;
  checker.Report(change);
  return change.violations().empty() ? v1::Violation() : change.violations(0);
}

TEST(PredicateTest, SourceFilesNeedTheirTests) {
  v1::Constraint constraint;
  constraint.set_predicate(v1::PREDICATE_TESTS_EXIST_FOR_MODIFIED);
  constraint.set_test_dir_pattern("tests/");
  constraint.set_test_name_pattern("test_{stem}.py");

  EXPECT_THAT(Check(constraint, "a.b/bare.v2.py").paths(), ElementsAre("tests/test_bare.v2.py"));
  for (const char* path : {"src/covered.py", "tests/helper.py", "README.md"})
    EXPECT_THAT(Check(constraint, path).paths(), IsEmpty()) << path;
  EXPECT_THAT(Check(constraint, "gone.py", "", v1::FILE_STATUS_DELETED).paths(), IsEmpty());
}

TEST(PredicateTest, SecretsAreFoundByNameAndLineAndCanBeMasked) {
  v1::Constraint constraint;
  constraint.set_predicate(v1::PREDICATE_NO_SECRETS_IN_DIFF);
  std::string wide;
  for (const char c : MadeUpCloudKey()) wide.append({c, '\0'});
  const std::string pem = absl::StrCat("-----BEGIN ", "EC PRIVATE KEY-----");
  const Files secrets = {{"\xFF" + MadeUpCloudKey(), "aws_access_key"},
                         {wide, "aws_access_key"},
                         {pem, "pem_header"},
                         {"Secret-Key : '" + std::string(20, 'x'), "generic_api_key"},
                         {absl::StrCat("PASSWORD", "=\"abcd\""), "password_assignment"}};

  for (const auto& [line, name] : secrets) {
    const v1::Violation found = Check(constraint, "file", line);
    ASSERT_THAT(found.secrets(), SizeIs(1)) << name;
    EXPECT_EQ(absl::StrCat(found.secrets(0).pattern(), ":", found.secrets(0).line()), name + ":7");
  }
  for (const char* line : {"api_key = short", "password = get()", "AKIA123"})
    EXPECT_THAT(Check(constraint, "file", line).secrets(), IsEmpty());
  EXPECT_EQ(
      SecretScanner(constraint).Mask(absl::StrCat(pem, "\n+", std::string(64, 'M'), "\nnext")),
      "[masked]\nnext");

  v1::SecretPattern& own = *constraint.add_patterns();
  own.set_regex("hush[0-9]");
  EXPECT_THAT(Check(constraint, "file", MadeUpCloudKey()).secrets(), IsEmpty());
  EXPECT_THAT(Check(constraint, "file", "hush1").secrets(), SizeIs(1));
}

}  // namespace
}  // namespace snodo::test
