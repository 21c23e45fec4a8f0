// Decision records, the paths that criteria cite, and adding criteria to a protocol.
#include <absl/strings/str_replace.h>

#include "cli/inspect/cited_paths.h"
#include "cli/inspect/decision_record.h"
#include "cli/inspect/intake.h"
#include "cli/templates/templates.h"
#include "tests/support/paths.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

std::vector<std::string> Statements(std::string_view markdown) {
  std::vector<std::string> texts;
  for (const auto& statement : ParseDecisionRecord(markdown).statements)
    texts.push_back(statement.text);
  return texts;
}

TEST(DecisionRecordTest, TakesTheProseOfTheDecisionAndNothingElse) {
  EXPECT_THAT(
      Statements(R"(# 4. Keep money exact

## Decision drivers

- This argues for the decision, and is not one.

## Decision

Amounts are **whole cents** in every
   table and message, as agreed in
2019. That covers __refunds__ too.

1. **Round once,** at the edge of the system.
2) Files that match `**/*.sql` or `src/**` use BIGINT, as `__init__` does.
   - A nested item is a statement of its own.

   So is a later paragraph of an item.

   ```sql
   ## Consequences
   - a line of code is no statement at all
   ```
- Too short.
- [A link that is long enough to count](https://example.com/a)
- <https://example.com/a/very/long/address>
- **3. The number of a bold item goes too.**

<!-- A comment
that is long enough to be a statement. -->

Currency | Digits after the decimal point
--- | ---
Euro, the currency of many countries | 2

| A table with outer bars is skipped |

    indented code is no statement either

### Exceptions

> Reports may show rounded thousands.

Consequences
------------

Every old table has to be migrated at some point.
)"),
      ElementsAre("Amounts are whole cents in every table and message, as agreed in 2019. "
                  "That covers refunds too.",
                  "Round once, at the edge of the system.",
                  "Files that match `**/*.sql` or `src/**` use BIGINT, as `__init__` does.",
                  "A nested item is a statement of its own.", "So is a later paragraph of an item.",
                  "The number of a bold item goes too.", "Reports may show rounded thousands."));
}

TEST(DecisionRecordTest, KnowsWhenARecordIsNoLongerInForce) {
  for (const char* head :
       {"---\nstatus: \"superseded by ADR-7\"\n---\n# T\n",
        "# T\n\n* Status: Rejected\n* Date: x\n", "# T\n\n**Status:** deprecated\n",
        "# T\n## Status\n\nAccepted\n\nSuperceded by [7](7.md)\n"})
    EXPECT_TRUE(ParseDecisionRecord(head).IsWithdrawn()) << head;
  for (const char* head : {"# T\n", "# T\n## Status\n\nAccepted\n\nSupersedes [1](1.md)\n",
                           "# T\n## Status\nAccepted, partly superseded by 9\n",
                           "# T\n## Context\nStatus: rejected\n"})
    EXPECT_FALSE(ParseDecisionRecord(head).IsWithdrawn()) << head;
}

TEST(CitedPathsTest, TellsPathsFromProse) {
  EXPECT_THAT(
      CitedPaths("Follow ./docs/style.md, `api/v1/`, src/core and README.md. Check input/output, "
                 "read/write/execute and/or CI/CD in React/Next.js, e.g. Node.js; see "
                 "https://example.com/a.md, /etc/app.conf, ../up.md and docs/adr/NNNN-title.md.",
                 [](const std::string& name) { return name == "src"; }),
      UnorderedElementsAre("docs/style.md", "api/v1", "src/core", "README.md"));
}

// Whether `after` is `before` with one run of bytes put in.
bool IsInsertionInto(std::string_view before, std::string_view after) {
  const size_t same = std::ranges::mismatch(before, after).in1 - before.begin();
  return after.size() > before.size() && after.ends_with(before.substr(same));
}

void ExpectOnlyAdds(const std::string& source, const std::vector<std::string>& added) {
  const ProtocolFile file = Must(ProtocolFile::Parse(source, "before"));
  for (int i = 0; i < file.protocol.validators_size(); ++i) {
    const absl::StatusOr<std::string> edited = AddCriteria(file, i, added);
    ASSERT_THAT(edited, IsOk()) << file.protocol.validators(i).id() << " of\n" << source;
    EXPECT_TRUE(IsInsertionInto(source, *edited)) << *edited;
    const auto& old = file.protocol.validators(i).criteria();
    std::vector<std::string> expected(old.begin(), old.end());
    expected.insert(expected.end(), added.begin(), added.end());
    EXPECT_THAT(Must(ProtocolFile::Parse(*edited, "after")).protocol.validators(i).criteria(),
                ::testing::ElementsAreArray(expected));
  }
}

constexpr std::string_view kHead =
    "protocol_id: p # é\nname: P\ninitial_mode: m\nmodes: [{mode_id: m, name: M}]\nvalidators:\n";

// Ways to write the validator `@`, with `=` between them.
constexpr std::string_view kLayouts = R"(  - validator_id: @
    validator_type: llm
    criteria:
      - one # why

    # next
    model: x
=
  - criteria:
    - 'one'
    - two
      lines
    validator_id: @
    validator_type: llm
=
  - validator_id: @
    validator_type: llm
    criteria:
      - >
        one
        # two
    model: x
=
  - validator_id: @
    validator_type: llm
    criteria: [a, "b]"]  # ]
=
  - validator_id: @
    validator_type: llm
    criteria: [
      a, # x
      b,
    ]
=
  - validator_id: @
    criteria: []
    validator_type: llm
=
  - validator_id: @
    criteria:   # none yet
    validator_type: llm
=
  - validator_id: @
    validator_type: llm
    tools:
    - read_file

=
  - {validator_id: @, validator_type: llm, tooling: {timeout: 3}}
=
  - {validator_id: @, criteria: [a], validator_type: llm}
)";

TEST(AddCriteriaTest, KeepsEveryByteHoweverTheFileIsWritten) {
  const std::vector<std::string> layouts = absl::StrSplit(kLayouts, "=\n");
  const std::vector<std::string> texts = {
      "plain",   "key: value # not a comment", "\"q\" 'r' \\n", "- [a], {b}",
      "naïve ✓", "*star &and !bang",           "null"};
  Dice dice;
  for (int round = 0; round < 150; ++round) {
    std::string source = absl::StrCat(dice.OneIn(3) ? "\xEF\xBB\xBF" : "", kHead);
    for (const char* id : {"a", "b"})
      source += absl::StrReplaceAll(dice.Pick(layouts), {{"@", id}});
    source += dice.Pick<std::string>({"", "# the end  \n", "version: 2\n"});
    if (dice.OneIn(3)) source.pop_back();
    // All of the line ends, or the first few.
    const size_t windows = dice.Pick<size_t>({0, 80, source.size()});
    source =
        absl::StrReplaceAll(source.substr(0, windows), {{"\n", "\r\n"}}) + source.substr(windows);
    ASSERT_NO_FATAL_FAILURE(ExpectOnlyAdds(source, {dice.Pick(texts), dice.Pick(texts)}));
  }
}

TEST(AddCriteriaTest, RefusesAListThatAnotherValidatorShares) {
  const ProtocolFile file = Must(ProtocolFile::Parse(
      absl::StrCat(kHead, "  - validator_id: a\n    validator_type: llm\n    criteria: &same\n",
                   "      - one\n  - {validator_id: b, validator_type: llm, criteria: *same}\n"),
      "shared"));
  for (const int validator : {0, 1}) {
    EXPECT_THAT(AddCriteria(file, validator, {"new"}),
                StatusIs(StatusCode::kFailedPrecondition, HasSubstr("by hand")));
  }
}

TEST(AddCriteriaTest, WorksOnEveryTemplateAndEveryProtocolOfTheCorpus) {
  for (const auto& [name, purpose] : ListTemplates())
    ExpectOnlyAdds(FitTemplate(name, {}).source, {"A new rule."});
  SKIP_WITHOUT_CORPUS();
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(CorpusFolder() / "protocols")) {
    if (entry.path().extension() == ".yml") ExpectOnlyAdds(Contents(entry.path()), {"A new rule."});
  }
}

}  // namespace
}  // namespace snodo::test
