#include "worker/recon/reader.h"

#include "common/base/text.h"
#include "worker/agent/reading.h"

namespace snodo {
namespace {

using Text = absl::StatusOr<std::string>;

constexpr size_t kAnswerBytes = 256 * limits::kKiB;
constexpr size_t kMaxCallsInTurn = 20;
constexpr std::string_view kAnswerNow = "\nReading is over. Answer now from what you have seen.";

std::vector<Tool> ReadingTools(const Repository& repository, const std::string& tree) {
  const Parameter folder{"path", "string",
                         "Relative to the repository's root; by default all of it", false};
  const auto at_path = [](auto show) {
    return [show](const Json& arguments) -> Text {
      ABSL_ASSIGN_OR_RETURN(const std::string path, RepositoryPath(TextMember(arguments, "path")));
      return show(path, arguments);
    };
  };
  return {{MakeToolSpec("read_file", "Read a file, or a range of its lines.",
                        {{"path", "string", "Relative to the repository's root"},
                         {"start", "integer", "First line, from 1", false},
                         {"end", "integer", "Last line", false}}),
           at_path([&](const std::string& path, const Json& arguments) -> Text {
             ABSL_ASSIGN_OR_RETURN(const std::string bytes, ReadFromTree(repository, tree, path));
             return ShowLines(path, bytes, IntMember(arguments, "start"),
                              IntMember(arguments, "end"));
           })},
          {MakeToolSpec("list_files", "List the files under a folder.", {folder}),
           at_path([&](const std::string& path, const Json&) {
             return ShowFolder(repository, tree, path);
           })},
          {MakeToolSpec("search", "Find the lines that match a regular expression.",
                        {{"pattern", "string", "In RE2's syntax"}, folder}),
           at_path([&](const std::string& path, const Json& arguments) {
             return ShowMatches(repository, tree, path, TextMember(arguments, "pattern"));
           })}};
}

}  // namespace

absl::Status NoAnswer(std::string_view why) {
  return AsFault(v1::FAULT_KIND_MODEL, absl::UnavailableError(why));
}

Reader::Reader(Model& model, const Repository& repository, Options options)
    : model_(model), options_(std::move(options)), conversation_{.system = options_.system} {
  if (!options_.tree.empty()) tools_ = ReadingTools(repository, options_.tree);
  for (const Tool& tool : tools_) conversation_.tools.push_back(tool.spec);
}

absl::StatusOr<std::string> Reader::Ask(std::string request) {
  conversation_.messages.emplace_back(std::move(request));
  for (;; ++turns_) {
    absl::StatusOr<Reply> reply = model_.Complete(conversation_, options_.deadline);
    if (absl::IsOutOfRange(reply.status()) && DropLastResults()) continue;
    ABSL_RETURN_IF_ERROR(reply.status());
    if (reply->stop == Reply::Stop::kRefused) return NoAnswer("the model refused");
    if (reply->stop == Reply::Stop::kCutOff)
      return NoAnswer("its reply was cut off; raise `" + options_.section + ".max_tokens`");
    conversation_.messages.emplace_back(*reply);
    if (reply->calls.empty()) {
      if (reply->text.size() > kAnswerBytes)
        return NoAnswer("its answer is over the limit on its size");
      return CleanText(ToUtf8(reply->text));
    }
    if (turns_ >= options_.max_turns)
      return NoAnswer("it was still reading after `" + options_.section + ".max_tool_turns`");
    ABSL_ASSIGN_OR_RETURN(std::vector<ToolResult> results, RunCalls(reply->calls));
    if (turns_ + 1 == options_.max_turns) results.back().text += kAnswerNow;
    conversation_.messages.emplace_back(std::move(results));
  }
}

absl::StatusOr<std::vector<ToolResult>> Reader::RunCalls(const std::vector<ToolCall>& calls) {
  std::vector<ToolResult> results;
  for (const ToolCall& call : calls) {
    if (results.size() >= kMaxCallsInTurn) {
      results.push_back({call.id, "Too many calls in one turn.", /*is_error=*/true});
      continue;
    }
    ABSL_ASSIGN_OR_RETURN(results.emplace_back(), RunTool(tools_, call));
  }
  return results;
}

// The model has not seen them, so nothing is bound to them yet.
bool Reader::DropLastResults() {
  auto* results = std::get_if<std::vector<ToolResult>>(&conversation_.messages.back());
  if (results == nullptr || std::exchange(dropped_, true)) return false;
  for (ToolResult& result : *results)
    result = {result.call_id, "There is no room left for this result.", /*is_error=*/true};
  results->back().text += kAnswerNow;
  return true;
}

}  // namespace snodo
