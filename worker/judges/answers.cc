#include "worker/judges/answers.h"

#include <re2/re2.h>

#include "common/base/text.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

struct ReplyParts {
  std::string inside;
  std::string outside;
};

// The fence must open a line, which no backticks inside a JSON string can do.
ReplyParts SplitAtFence(std::string_view reply) {
  static const RE2 kFence(R"((?s)(|.*?\n) *```(?i:json)?\s*(\{.*\})\s*```(.*))");
  const std::string text = CleanText(reply);
  ReplyParts parts;
  std::string after;
  if (text.starts_with('{') || !RE2::FullMatch(text, kFence, &parts.outside, &parts.inside, &after))
    return {text};
  parts.outside += after;
  return parts;
}

}  // namespace

absl::StatusOr<Json> ReadJsonReply(std::string_view reply) {
  const ReplyParts parts = SplitAtFence(reply);
  if (parts.inside.empty()) return InvalidArgument("the reply is empty");
  absl::StatusOr<Json> json = ParseJson(parts.inside);
  if (json.ok() && json->is_object()) return json;
  return InvalidArgument("the reply is not one JSON object: ", FirstLine(reply, 200));
}

absl::StatusOr<v1::Verdict> ReadVerdict(const Json& answer) {
  const std::optional<v1::Severity> severity =
      ParseWord<v1::Severity>(TextMember(answer, "severity"));
  if (!severity)
    return InvalidArgument("`severity` must be pass, warn or blocker, not ",
                           FirstLine(DumpJson(Member(answer, "severity")), 60));
  v1::Verdict verdict;
  verdict.set_severity(*severity);
  verdict.set_justification(ToUtf8(CleanText(TextMember(answer, "justification"))));
  if (verdict.justification().empty()) return InvalidArgument("`justification` is missing");
  for (const Json& number : Member(answer, "cited_criteria")) {
    if (number.is_number_unsigned() && verdict.cited_criteria_size() < 100)
      verdict.add_cited_criteria(number.get<int32_t>());
  }
  if (const Json& missing = Member(answer, "tool_access_missing");
      !TextMember(missing, "capability").empty()) {
    verdict.mutable_tool_access_missing()->set_criterion(
        static_cast<int32_t>(IntMember(missing, "criterion")));
    verdict.mutable_tool_access_missing()->set_capability(
        ToUtf8(TextMember(missing, "capability")));
  }
  return verdict;
}

absl::StatusOr<v1::Verdict> ReadVerdictReply(std::string_view reply) {
  ABSL_ASSIGN_OR_RETURN(const Json answer, ReadJsonReply(reply));
  ABSL_ASSIGN_OR_RETURN(v1::Verdict verdict, ReadVerdict(answer));
  // The fenced object may be one that the judge only quotes.
  static const RE2 kVerdictWord(R"((?i)\b(pass|warn|blocker)\b)");
  const std::string outside = SplitAtFence(reply).outside;
  std::string_view rest = outside;
  for (std::string word; RE2::FindAndConsume(&rest, kVerdictWord, &word);) {
    if (ParseWord<v1::Severity>(word) > verdict.severity() ||
        outside.find('{') != std::string::npos) {
      return InvalidArgument("the reply gives more than one verdict");
    }
  }
  return verdict;
}

}  // namespace snodo
