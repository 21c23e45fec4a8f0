#include "worker/recon/recon.h"

#include "common/base/text.h"
#include "worker/agent/reading.h"
#include "worker/agent/tool.h"
#include "worker/llm/model.h"
#include "worker/prompts/prompts.h"
#include "worker/recon/citations.h"

namespace snodo {
namespace {

using Text = absl::StatusOr<std::string>;

constexpr size_t kAnswerBytes = 256 * limits::kKiB;
constexpr size_t kMaxCallsInTurn = 20;
constexpr int kProbeTokens = 16;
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

absl::Status NoAnswer(std::string_view why) {
  return AsFault(v1::FAULT_KIND_MODEL, absl::UnavailableError(why));
}

class Scout {
 public:
  Scout(const v1::ReconWork& work, const Repository& repository, const std::string& tree,
        int endpoint, StepContext& context)
      : work_(work),
        repository_(repository),
        tree_(tree),
        tools_(ReadingTools(repository, tree)),
        model_(work.model(), endpoint, "recon", context) {
    conversation_ = {
        .system = Prompt("recon") + "\n" + Prompt("data"),
        .messages = {absl::StrCat("# The question\n\n", work.query(), "\n",
                                  work.paths().empty()
                                      ? ""
                                      : "\nLook under these paths:\n" +
                                            DataBlock("paths", ListPaths(work.paths(), 1000)))}};
    for (const Tool& tool : tools_) conversation_.tools.push_back(tool.spec);
    if (endpoint + 1 < work.model().endpoints_size()) model_.set_rate_patience(absl::Seconds(30));
  }

  absl::StatusOr<v1::ReconAnswer> Run() {
    ABSL_ASSIGN_OR_RETURN(v1::ReconAnswer answer, ReadAndAnswer());
    if (!answer.citations().empty() && answer.false_citations().empty()) return answer;
    std::string complaint =
        answer.citations().empty() ? "Your answer cites no place in this project's files. " : "";
    for (const v1::Citation& place : answer.false_citations())
      absl::StrAppend(&complaint, "There is no ", PrintablePath(place.path()), ":", place.line(),
                      ". ");
    conversation_.messages.emplace_back(
        complaint +
        "Give the whole answer again, citing places that you have read as `path:line`.");
    return ReadAndAnswer().value_or(answer);
  }

 private:
  absl::StatusOr<v1::ReconAnswer> ReadAndAnswer() {
    for (;; ++turns_) {
      absl::StatusOr<Reply> reply = model_.Complete(conversation_);
      if (absl::IsOutOfRange(reply.status()) && DropLastResults()) continue;
      ABSL_RETURN_IF_ERROR(reply.status());
      if (reply->stop == Reply::Stop::kRefused) return NoAnswer("the model refused");
      if (reply->stop == Reply::Stop::kCutOff)
        return NoAnswer("its reply was cut off; raise `llm.recon.max_tokens`");
      conversation_.messages.emplace_back(*reply);
      if (reply->calls.empty()) return AnswerIn(*reply);
      if (turns_ >= work_.model().max_tool_turns())
        return NoAnswer("it was still reading after `llm.recon.max_tool_turns`");
      ABSL_ASSIGN_OR_RETURN(std::vector<ToolResult> results, RunCalls(reply->calls));
      if (turns_ + 1 == work_.model().max_tool_turns()) results.back().text += kAnswerNow;
      conversation_.messages.emplace_back(std::move(results));
    }
  }

  absl::StatusOr<std::vector<ToolResult>> RunCalls(const std::vector<ToolCall>& calls) {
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
  bool DropLastResults() {
    auto* results = std::get_if<std::vector<ToolResult>>(&conversation_.messages.back());
    if (results == nullptr || std::exchange(dropped_, true)) return false;
    for (ToolResult& result : *results)
      result = {result.call_id, "There is no room left for this result.", /*is_error=*/true};
    results->back().text += kAnswerNow;
    return true;
  }

  absl::StatusOr<v1::ReconAnswer> AnswerIn(const Reply& reply) const {
    v1::ReconAnswer answer;
    answer.set_text(CleanText(ToUtf8(reply.text)));
    if (answer.text().empty()) return NoAnswer("its answer was empty");
    if (answer.text().size() > kAnswerBytes)
      return NoAnswer("its answer is over the limit on its size");
    CheckCitations(repository_, tree_, answer);
    return answer;
  }

  const v1::ReconWork& work_;
  const Repository& repository_;
  const std::string& tree_;
  const std::vector<Tool> tools_;
  Model model_;
  Conversation conversation_;
  int turns_ = 0;
  bool dropped_ = false;
};

}  // namespace

absl::StatusOr<v1::ReconAnswer> Reconnoitre(const v1::ReconWork& work, const Repository& repository,
                                            StepContext& context) {
  ABSL_ASSIGN_OR_RETURN(const CommitInfo commit, repository.ReadCommit(work.commit()));

  absl::StatusOr<v1::ReconAnswer> answer = NoAnswer("the recon names no model");
  for (int endpoint = 0;
       endpoint < work.model().endpoints_size() && AnotherModelMayHelp(answer.status());
       ++endpoint) {
    answer = Scout(work, repository, commit.tree, endpoint, context).Run();
    if (answer.ok()) answer->set_model(work.model().endpoints(endpoint).name());
  }
  return answer;
}

absl::StatusOr<v1::ReconAnswer> Probe(const v1::ProbeWork& work, StepContext& context) {
  v1::ModelSettings settings = work.model();
  if (settings.endpoints().empty()) return NoAnswer("the probe names no model");
  settings.set_max_tokens(kProbeTokens);
  settings.set_retries(std::min(settings.retries(), 1));
  Model model(settings, 0, "probe", context);
  model.set_rate_patience(absl::Seconds(10));
  // A reply that is cut off has still shown that the model answers.
  ABSL_RETURN_IF_ERROR(
      model.Complete({.system = "Answer in one word.", .messages = {"Ready?"}}).status());
  v1::ReconAnswer answer;
  answer.set_model(settings.endpoints(0).name());
  return answer;
}

}  // namespace snodo
