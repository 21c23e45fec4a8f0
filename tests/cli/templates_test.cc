#include "cli/templates/templates.h"

#include "common/protocol/load.h"
#include "common/protocol/rules.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

v1::Protocol Fit(const std::string& name, const ProjectFacts& facts) {
  return *LoadProtocol(FitTemplate(name, facts).source).protocol;
}

TEST(TemplatesTest, EachLoadsCleanlyScansForSecretsAndGuardsItsTests) {
  ASSERT_THAT(ListTemplates(), SizeIs(7));
  for (const auto& [name, purpose] : ListTemplates()) {
    ASSERT_EQ(LoadProtocol(FitTemplate(name, {}).source).findings.Format(name), "");
    const v1::Protocol protocol = Fit(name, {.files = {"go.mod"}});
    EXPECT_EQ(protocol.template_name(), name);
    EXPECT_EQ(FindById(protocol.global_constraints(), "no_secrets")->predicate(),
              v1::PREDICATE_NO_SECRETS_IN_DIFF);
    const v1::Rules rules =
        Must(ResolveRules(protocol, name == "greenfield" ? "build" : "producer", ""));
    EXPECT_EQ(FindById(rules.validators(), "quality")->tooling().test_command(), "go test ./...");
    EXPECT_EQ(FindById(rules.validators(), "test_integrity")->tooling().fail_before(),
              name == "bugfix-surgeon");
  }
}

TEST(TemplatesTest, ScopeAndTestPatternsFitTheProject) {
  const v1::Protocol protocol =
      Fit("2+n", {.files = {".github/ci.yml", "package.json", "lib/a.ts", "lib/a.spec.ts",
                            "lib/b.spec.ts", "test/c.test.js"},
                  .prefix = "web/"});

  EXPECT_THAT(protocol.global_constraints(0).scope_paths(),
              ElementsAre("web/docs/**", "web/lib/**", "web/package.json", "web/src/**",
                          "web/test/**", "web/tests/**"));
  EXPECT_EQ(protocol.global_constraints(1).test_dir_pattern() +
                protocol.global_constraints(1).test_name_pattern(),
            "{dir}{stem}.spec.ts");
  EXPECT_EQ(Fit("2+n", {.files = {"Cargo.toml"}}).global_constraints(1).severity(),
            v1::SEVERITY_WARN);
}

TEST(TemplatesTest, ATestCommandStaysText) {
  const std::string command = "echo \"{{scope_paths}}\" # x\nprotected_paths: 'y'";

  EXPECT_EQ(FindById(Fit("2+n", {.test_command = command}).validators(), "quality")
                ->tooling()
                .test_command(),
            command);
}

}  // namespace
}  // namespace snodo::test
