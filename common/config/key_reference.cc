#include "common/config/key_reference.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace snodo {
namespace {

constexpr absl::Duration kPatience = absl::Seconds(10);
constexpr std::string_view kCommand = "command:";
constexpr std::string_view kVariable = "env:";

absl::StatusOr<std::vector<std::string>> SplitWords(std::string_view line) {
  std::vector<std::string> words;
  char quote = 0;
  bool in_word = false;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (quote == 0 && absl::ascii_isspace(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && quote != '\'' && i + 1 < line.size()) {
      words.back() += line[++i];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != 0 || words.empty())
    return InvalidArgument("the command is empty, or leaves a quote open");
  return words;
}

absl::StatusOr<std::string> RunForKey(std::string_view line) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> words, SplitWords(line));
  ABSL_ASSIGN_OR_RETURN(const Fd output, MemoryFile(""));
  ABSL_ASSIGN_OR_RETURN(Process process,
                        Process::Start({.argv = words, .fds = {-1, output.get(), -1}}));
  const std::optional<int> code = process.Wait(kPatience);
  if (code != 0) {
    return FailedPrecondition(
        "`", words[0], "` ",
        code ? absl::StrCat("exited with ", *code) : "gave no key within 10 seconds",
        "; run it by hand to see why");
  }
  std::string text(64 * limits::kKiB, '\0');
  text.resize(std::max<ssize_t>(pread(output.get(), text.data(), text.size(), 0), 0));
  text = CleanText(text);
  if (text.empty()) return FailedPrecondition("`", words[0], "` printed no key");
  return CleanText(text.substr(0, text.find('\n')));
}

}  // namespace

bool RunsCommand(std::string_view reference) {
  return absl::StartsWithIgnoreCase(reference, kCommand);
}

absl::StatusOr<std::string> FollowKeyReference(std::string_view reference) {
  if (RunsCommand(reference)) return RunForKey(reference.substr(kCommand.size()));
  if (!absl::StartsWithIgnoreCase(reference, kVariable))
    return InvalidArgument("it must be `env:NAME` or `command:PROGRAM ARGUMENTS`");
  const std::string variable = CleanText(reference.substr(kVariable.size()));
  std::string key = CleanText(GetEnv(variable));
  if (key.empty()) return FailedPrecondition("the variable ", variable, " is not set");
  return key;
}

}  // namespace snodo
