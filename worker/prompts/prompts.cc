#include "worker/prompts/prompts.h"

#include <absl/strings/str_join.h>

#include "common/base/digest.h"
#include "common/base/embedded.h"
#include "common/base/text.h"
#include "common/protocol/words.h"

namespace snodo {

const EmbeddedFiles& PromptFiles();

std::string Prompt(std::string_view name) { return std::string(PromptFiles().at(name)); }

std::string DataBlock(std::string_view kind, std::string_view text) {
  const std::string clean = ToUtf8(text);
  const std::string tag = "data-" + Sha256Hex(clean).substr(0, 24);
  return absl::StrCat("<", tag, " kind=\"", kind, "\">\n", clean, clean.ends_with('\n') ? "" : "\n",
                      "</", tag, ">\n");
}

std::string DescribeAttempts(const google::protobuf::RepeatedPtrField<v1::Attempt>& attempts) {
  constexpr size_t kOlderBytes = 800;
  std::string text;
  for (const v1::Attempt& attempt : attempts) {
    const bool latest = &attempt == &*attempts.rbegin();
    for (const v1::Verdict& failure : attempt.failures()) {
      const std::string& finding = failure.justification();
      absl::StrAppend(
          &text, "Attempt ", attempt.number(), ", ", Word(failure.severity()), " from ",
          failure.validator_id(), ":\n",
          latest || finding.size() <= 2 * kOlderBytes
              ? finding
              : absl::StrCat(Head(finding, kOlderBytes), "\n[...]\n", Tail(finding, kOlderBytes)),
          "\n\n");
    }
    if (latest && !attempt.passed_validators().empty()) {
      absl::StrAppend(&text, "Attempt ", attempt.number(),
                      " passed: ", absl::StrJoin(attempt.passed_validators(), ", "), "\n");
    }
  }
  return text;
}

}  // namespace snodo
