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

bool BringsInCode(const v1::Mode& mode) {
  return std::ranges::contains(mode.tools(), "edit") ||
         std::ranges::contains(mode.tools(), "dispatch");
}

std::string Topic(std::string_view text, const ServedProject::Scope& scope) {
  std::vector<std::string_view> paragraphs =
      absl::StrSplit(absl::StripAsciiWhitespace(text), "\n\n");
  std::erase_if(paragraphs, [&](std::string_view paragraph) {
    return !NamesOnlyGranted(paragraph, scope.mode);
  });
  std::string topic = absl::StrJoin(paragraphs, "\n\n");
  for (const std::string_view tool : {"run_plan", "queue_run"}) {
    const std::string advice = WhoElseRuns(scope, tool);
    if (!advice.empty() && absl::StrContains(topic, tool)) absl::StrAppend(&topic, "\n\n", advice);
  }
  return topic;
}

}  // namespace

std::string WhoElseRuns(const ServedProject::Scope& scope, std::string_view tool) {
  if (BringsInCode(scope.mode)) return "";
  std::vector<std::string> ways;
  for (const v1::Mode& mode : scope.protocol.modes()) {
    if (!BringsInCode(mode)) continue;
    if (FindGrant(mode, tool) != nullptr)
      ways.push_back(absl::StrCat("call it on the server of the mode `", mode.id(), "`"));
    ways.push_back(absl::StrCat("ask a person to run `snodo ",
                                tool == "run_plan" ? "plan run NAME" : "queue run", " --mode ",
                                mode.id(), "`"));
  }
  if (ways.empty()) ways.emplace_back("ask a person to add one of them to a mode's `tools`");
  return absl::StrCat("`", tool, "` cannot run work on this server, because its mode `",
                      scope.mode.id(), "` holds neither `edit` nor `dispatch`. Instead, ",
                      absl::StrJoin(ways, ", or "), ".");
}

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
                      Topic(GuideFiles().at(kFirstTopic), scope));
}

absl::StatusOr<std::string> Guide(const ServedProject::Scope& scope, const std::string& topic) {
  std::map<std::string_view, std::string> topics;
  for (const auto& [name, source] : GuideFiles()) {
    if (std::string text = Topic(source, scope); !text.empty()) topics[name] = std::move(text);
  }
  const std::string names = absl::StrJoin(
      topics, ", ", [](std::string* out, const auto& entry) { out->append(entry.first); });
  if (topic.empty()) return absl::StrCat(topics[kFirstTopic], "\n\nTopics: ", names, ".");
  const auto found = topics.find(absl::AsciiStrToLower(topic));
  if (found == topics.end()) return NotFound("there is no such topic; the topics are ", names);
  return found->second;
}

}  // namespace snodo::mcp
