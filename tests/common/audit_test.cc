#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "common/audit/chain.h"
#include "common/audit/key_sorter.h"
#include "common/audit/python_json.h"
#include "common/base/process.h"
#include "tests/support/paths.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

using Lines = std::vector<std::string>;

// "intact", or the reason and the sequence.
std::string Verify(const Lines& lines) {
  ChainVerifier verifier;
  for (const std::string& line : lines) verifier.AddLine(line);
  const auto& broken = verifier.first_break();
  return broken ? absl::StrCat(broken->reason, " at ", broken->sequence) : "intact";
}

Json RandomValue(Dice& dice, int depth) {
  const auto text = [&] {
    std::string made;
    for (int i = dice.Below(4); i > 0; --i)
      made += dice.Pick<std::string>(
          {"a", "Z", "é", "\xEF\xBD\x9E", "😀", "\x7F", "\x01", "\n", "\"", "\\", "/"});
    return made;
  };
  Json value = Json::object();
  switch (dice.Below(depth > 2 ? 5 : 7)) {
    case 0:
      return text();
    case 1:
      return dice.Pick<int64_t>({0, -1, INT64_MAX, 9'007'199'254'740'993});
    case 2:
      return (dice.Below(20'001) - 10'000) / dice.Pick<double>({1, 3, 1000}) *
             std::pow(10.0, dice.Below(44) - 22);
    case 3:
      return dice.OneIn(2);
    case 4:
      return nullptr;
    case 5:
      return Json::array({RandomValue(dice, depth + 1), RandomValue(dice, depth + 1)});
    default:
      for (int i = dice.Below(4); i > 0; --i) value[text()] = RandomValue(dice, depth + 1);
      return value;
  }
}

Lines RandomChain(Dice& dice, int count) {
  ChainHead head;
  Lines lines;
  lines.reserve(count);
  for (int i = 0; i < count; ++i) {
    lines.push_back(AppendToChain(head, "local:1",
                                  absl::FromUnixNanos(dice.Below(3) * 500'000'123LL),
                                  {"note", {{"value", RandomValue(dice, 0)}}}));
  }
  return lines;
}

TEST(AuditTest, MatchesTheFormatsWorkedExample) {
  ChainHead head;
  const Json data = {
      {"z", {1, 1.0, 1e-05, 1e+16}}, {"a", "é\n😀/\x7F"}, {"m", Json::object()}, {"n", nullptr}};

  AppendToChain(head, "local:1",
                absl::FromCivil(absl::CivilSecond(2026, 1, 2, 3, 4, 5), absl::UTCTimeZone()) +
                    absl::Nanoseconds(6789),
                {"note", data});

  EXPECT_EQ(head.hash, "c318839f95c9d0a3964d2aa64f81bf80378213cdb36ddf5f5cb98356b50486c0");
  EXPECT_EQ(AuditTimestamp(absl::UnixEpoch() + absl::Nanoseconds(999)),
            "1970-01-01T00:00:00+00:00");
}

TEST(AuditTest, PythonSpellsAndHashesEveryLineAsWeDo) {
  Dice dice;
  const Lines lines = RandomChain(dice, 3000);
  const Fd input = Must(MemoryFile(absl::StrJoin(lines, "\n")));

  const ProcessOutput python = Must(RunProcess({.argv = {"python", "-c", R"(
import hashlib, json, sys
lines = sys.stdin.read().split("\n")
for line in lines:
    event = json.loads(line)
    assert json.dumps(event) == line, line
    claimed = event.pop("event_hash")
    assert hashlib.sha256(json.dumps(event, sort_keys=True).encode()).hexdigest() == claimed, line
print(len(lines)))"},
                                                .fds = {input.get()}}));

  EXPECT_EQ(python.out + python.err, "3000\n");
  EXPECT_EQ(Verify(lines), "intact");
}

TEST(AuditTest, NamesTheFirstBadEventAndWhy) {
  Dice dice;
  const Lines good = RandomChain(dice, 3);
  const Lines other = RandomChain(dice, 3);
  const auto edited = [](const std::string& line, const char* from, const char* to) {
    return absl::StrReplaceAll(line, {{from, to}});
  };

  EXPECT_EQ(Verify({good[0], "", good[1] + "\r", good[2]}), "intact");
  EXPECT_EQ(Verify({edited(good[0], "\"0000000000", "\"1000000000")}), "genesis_hash at 0");
  EXPECT_EQ(Verify({good[0], good[2]}), "sequence_gap at 1");
  EXPECT_EQ(Verify({good[0], good[1], other[2]}), "link_break at 2");
  EXPECT_EQ(Verify({good[0], edited(good[1], "note", "mote")}), "event_hash_mismatch at 1");
  for (const std::string& bad :
       {good[1].substr(0, 50), edited(good[1], "{\"sequence\"", "{\"extra\": 1, \"sequence\""),
        edited(good[1], "{\"value\"", "{\"value\": 0, \"value\""),
        good[1] + std::string("\0junk", 5), std::string("[]")}) {
    EXPECT_EQ(Verify({good[0], bad}), "file_malformed at 1") << bad;
  }
}

Json Altered(const Json& value) {
  if (value.is_string()) return value.get<std::string>() + "x";
  if (value.is_boolean()) return !value.get<bool>();
  if (value.is_number_float()) return std::nextafter(value.get<double>(), 1e308);
  if (value.is_number()) return value.get<int64_t>() ^ 1;
  return 0;
}

TEST(AuditTest, TheQuickSorterAgreesWithTheParserOnAllThatItAccepts) {
  Dice dice;
  KeySorter sorter;
  int accepted = 0;
  int accepted_after_damage = 0;
  for (int i = 0; i < 20'000; ++i) {
    const Json value = {{"z", RandomValue(dice, 0)},
                        {"a", {{"y", RandomValue(dice, 2)}, {"b", -1.5e-7}}}};
    std::string text;
    SpellJson(value, text);
    ASSERT_EQ(Must(ParseJson(text)), value);
    ASSERT_EQ(text.size(), SpellObject(Must(SpellMembers(text))).size());
    const int damages = dice.Below(3);
    for (int left = damages; left > 0; --left) {
      text.replace(
          dice.Below(text.size()), dice.Below(2),
          dice.Pick<std::string>(
              {"",        " ",       "0",       "-",       ".",       "e",
               "E",       "\\",      "\"",      "y",       "a",       "F",
               "}",       "]",       ", ",      "\\/",     "\x7F",    "é",
               "\\u0041", "\\u000a", "\\u000b", "\\ud83d", "\\ude00", std::string(1, '\0')}));
    }
    if (!sorter.Sort(text)) continue;
    ++(damages > 0 ? accepted_after_damage : accepted);
    std::vector<SpelledMember> members;
    for (const auto& [key, spelled] : sorter.members())
      members.push_back({std::string(key), std::string(spelled)});
    const auto parsed = SpellMembers(text);
    ASSERT_THAT(parsed, IsOk()) << text;
    ASSERT_EQ(SpellObject(members), SpellObject(*parsed)) << text;
  }
  EXPECT_GT(accepted, 4000);
  EXPECT_GT(accepted_after_damage, 200);
}

TEST(AuditTest, TheOriginalsLogVerifiesAndAnyOneChangedValueFails) {
  SKIP_WITHOUT_CORPUS();
  const Path path = CorpusFolder() / "audit/peer-audit.log";
  ChainVerifier whole;
  ASSERT_THAT(whole.AddFile(path), IsOk());
  ASSERT_FALSE(whole.first_break());
  ASSERT_EQ(whole.head().event_count, 53);

  const std::string text = Contents(path);
  ChainVerifier before;
  int changes = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const Json event = Must(ParseJson(line));
    const auto holds = [&](const Json& candidate) {
      ChainVerifier verifier(before.head());
      verifier.AddLine(DumpJson(candidate));
      return !verifier.first_break();
    };
    ASSERT_TRUE(holds(event));
    const Json leaves = event.flatten();
    for (const auto& [pointer, value] : leaves.items()) {
      Json changed = event;
      changed[Json::json_pointer(pointer)] = Altered(value);
      EXPECT_FALSE(holds(changed)) << event["sequence"] << pointer;
      ++changes;
    }
    before.AddLine(line);
  }
  EXPECT_GT(changes, 500);
}

}  // namespace
}  // namespace snodo::test
