#include "worker/coders/transcript.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "common/base/json.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

constexpr size_t kLineBytes = limits::kMiB;
constexpr size_t kKeptBytes = 32 * limits::kKiB;
// A secret that the cut has halved lies in the first word after it, and within this much.
constexpr size_t kSecretBytes = 8 * limits::kKiB;
constexpr size_t kEndingBytes = 4 * limits::kKiB;
// The counts are the coder's word, and must not overflow a sum.
constexpr int64_t kMostTokens = 10'000'000'000;

int64_t Sum(int64_t sum, const Json& event,
            const google::protobuf::RepeatedPtrField<std::string>& pointers) {
  for (const std::string& pointer : pointers) {
    const Json* value = &event;
    for (const std::string_view key : absl::StrSplit(pointer, '/', absl::SkipEmpty()))
      value = &Member(*value, key);
    if (value->is_number_integer())
      sum += std::clamp<int64_t>(value->get<int64_t>(), 0, kMostTokens - sum);
  }
  return sum;
}

}  // namespace

void Transcript::Append(std::string_view bytes) {
  if (tail_.append(bytes).size() > 2 * kKeptBytes) {
    tail_.erase(0, tail_.size() - kKeptBytes);
    cut_ = true;
  }
  for (size_t end = 0; end != std::string_view::npos; bytes.remove_prefix(end + 1)) {
    end = bytes.find('\n');
    line_.append(bytes.substr(0, std::min(end, kLineBytes - line_.size())));
    if (end != std::string_view::npos) EndLine();
  }
}

void Transcript::EndLine() {
  const std::string line = std::exchange(line_, "");
  failed_ |= !coder_.failure_pattern().empty() && RE2::PartialMatch(line, failure_);
  const std::string& type = coder_.usage_event();
  if (!line.starts_with('{') || !absl::StrContains(line, type)) return;
  const Json event = ParseJson(line).value_or(Json());
  if (TextMember(event, "type") != type) return;
  tokens_.set_prompt(Sum(tokens_.prompt(), event, coder_.input_tokens()));
  tokens_.set_completion(Sum(tokens_.completion(), event, coder_.output_tokens()));
}

std::string Transcript::Ending(const KnownSecrets& secrets) const {
  std::string text = secrets.Mask(tail_);
  if (cut_) text.erase(0, std::min(text.find_first_of(" \n"), kSecretBytes));
  return std::string(Tail(text, kEndingBytes));
}

}  // namespace snodo
