#include "cli/mcp/guide.h"

#include "cli/mcp/catalog.h"
#include "common/base/embedded.h"
#include "common/base/text.h"
#include "common/protocol/tool_grants.h"
#include "common/protocol/words.h"

namespace snodo {
const EmbeddedFiles& GuideFiles();
}

namespace snodo::mcp {
namespace {

constexpr std::string_view kFirstTopic = "loop";

bool NamesOnlyGranted(std::string_view paragraph, const v1::Mode& mode) {
  static const RE2 kQuoted("`([^`]+)`");
  for (std::string_view word; RE2::FindAndConsume(&paragraph, kQuoted, &word);) {
    if (FindGrant(mode, word) == nullptr && std::ranges::count(AllTools(), word, &Tool::name) > 0)
      return false;
  }
  return true;
}

std::string Topic(std::string_view text, const v1::Mode& mode) {
  std::vector<std::string_view> paragraphs =
      absl::StrSplit(absl::StripAsciiWhitespace(text), "\n\n");
  std::erase_if(paragraphs,
                [&](std::string_view paragraph) { return !NamesOnlyGranted(paragraph, mode); });
  return absl::StrJoin(paragraphs, "\n\n");
}

}  // namespace

std::string Instructions(const ServedProject::Scope& scope) {
  std::string text = "snodo governs the changes that agents make to this project.";
  if (!scope.protocol.id().empty())
    absl::StrAppend(&text, " Its protocol is \"", scope.protocol.name(), "\", with the policy ",
                    Word(scope.protocol.policy()), ".");
  if (scope.mode.id().empty()) {
    text += " Call `guide` first: it explains the tools of this server's mode.";
  } else {
    absl::StrAppend(&text, " This server serves the mode \"", scope.mode.id(),
                    "\", whose validators are ", ListPaths(scope.mode.validators(), 50), ". ",
                    scope.mode.description());
  }
  return absl::StrCat(absl::StripTrailingAsciiWhitespace(text), "\n\n",
                      Topic(GuideFiles().at(kFirstTopic), scope.mode));
}

absl::StatusOr<std::string> Guide(const v1::Mode& mode, const std::string& topic) {
  std::map<std::string_view, std::string> topics;
  for (const auto& [name, source] : GuideFiles()) {
    if (std::string text = Topic(source, mode); !text.empty()) topics[name] = std::move(text);
  }
  const std::string names = absl::StrJoin(
      topics, ", ", [](std::string* out, const auto& entry) { out->append(entry.first); });
  if (topic.empty()) return absl::StrCat(topics[kFirstTopic], "\n\nTopics: ", names, ".");
  const auto found = topics.find(absl::AsciiStrToLower(topic));
  if (found == topics.end()) return NotFound("there is no such topic; the topics are ", names);
  return found->second;
}

}  // namespace snodo::mcp
