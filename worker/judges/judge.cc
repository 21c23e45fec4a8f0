#include "worker/judges/judge.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <array>

#include "common/base/text.h"
#include "worker/judges/answers.h"
#include "worker/judges/hearing.h"
#include "worker/judges/judge_prompt.h"
#include "worker/judges/read_tools.h"
#include "worker/llm/prompt_size.h"
#include "worker/prompts/prompts.h"

namespace snodo {
namespace {

constexpr absl::Duration kJudgePatience = absl::Seconds(30);

absl::Status NoModel() { return InvalidArgument("the run names no model for this step"); }

// Moves `endpoint` on to a fallback when a provider fails before its model has answered.
absl::StatusOr<v1::Verdict> Hear(const v1::JudgeWork& work, const std::vector<Tool>& tools,
                                 const std::string& request, int& endpoint, StepContext& context) {
  const v1::ModelSettings& settings = work.model();
  for (;; ++endpoint) {
    Model model(settings, endpoint, "validator", context);
    model.set_patience(kJudgePatience);
    const bool last = endpoint + 1 == settings.endpoints_size();
    if (!last) model.set_rate_patience(kJudgePatience);
    Hearing hearing(model, tools, context.task_id, settings.max_tool_turns());
    absl::StatusOr<v1::Verdict> verdict =
        hearing.Run(JudgeSystemPrompt(work, !tools.empty()), request);
    if (!AnotherModelMayHelp(verdict.status()) || hearing.has_answered() || last) return verdict;
    context.say(absl::StrCat(work.validator().id(), ": falling back to ",
                             settings.endpoints(endpoint + 1).name()));
  }
}

// Leaves half of a small context for the instructions, the tools' results and the reply.
size_t PartBytes(const v1::ModelSettings& settings) {
  const int64_t context =
      settings.endpoints().empty() ? 0 : settings.endpoints(0).facts().context_tokens();
  return context > 0
             ? std::clamp<size_t>(context * kBytesPerToken / 2, limits::kKiB, kDiffPartBytes)
             : kDiffPartBytes;
}

void Combine(v1::Verdict part, v1::Verdict& whole) {
  whole.mutable_examined()->MergeFrom(part.examined());
  whole.mutable_cited_criteria()->MergeFrom(part.cited_criteria());
  if (part.has_tool_access_missing())
    *whole.mutable_tool_access_missing() = part.tool_access_missing();
  if (whole.severity() <= v1::SEVERITY_PASS) {
    whole.set_justification(std::move(*part.mutable_justification()));
  } else if (part.severity() > v1::SEVERITY_PASS) {
    whole.set_justification(absl::StrCat(part.justification(), "\n", whole.justification()));
  }
  whole.set_severity(std::max(whole.severity(), part.severity()));
}

absl::StatusOr<Reply> AskOnce(const v1::ModelSettings& settings, const char* prompt,
                              const std::string& request, StepContext& context) {
  if (settings.endpoints().empty()) return NoModel();
  return Model(settings, 0, "classifier", context)
      .Complete({.system = Prompt(prompt) + "\n" + Prompt("data"), .messages = {request}});
}

}  // namespace

bool JudgeNeedsCode(const v1::JudgeWork& work) {
  return !work.commit().empty() || !work.validator().tools().empty();
}

absl::StatusOr<v1::Verdict> Judge(const v1::JudgeWork& work, const Repository& repository,
                                  StepContext& context) {
  if (work.model().endpoints().empty()) return NoModel();
  const std::vector<Tool> tools = JudgeTools(repository, work);
  int endpoint = 0;
  if (work.commit().empty())
    return Hear(work, tools, JudgeRequest(work, context.task_id, nullptr, 0), endpoint, context);

  return JudgeChange(work, work.model(), repository, context, [&](const std::string& request) {
    return Hear(work, tools, request, endpoint, context);
  });
}

absl::StatusOr<v1::Verdict> JudgeChange(const v1::JudgeWork& work, const v1::ModelSettings& model,
                                        const Repository& repository, StepContext& context,
                                        HearPart hear) {
  ABSL_ASSIGN_OR_RETURN(const DiffParts diff,
                        SplitDiff(repository, work.base_commit(), work.commit(), PartBytes(model)));
  // A blocker that a cap will lower settles nothing, so the remaining parts must still be read.
  const v1::Severity cap = work.validator().severity_cap();
  const bool blocker_is_final = cap == v1::SEVERITY_UNSPECIFIED || cap == v1::SEVERITY_BLOCKER;
  v1::Verdict verdict;
  for (size_t part = 0; part < diff.parts.size(); ++part) {
    if (diff.parts.size() > 1)
      context.say(absl::StrCat(work.validator().id(), ": reading part ", part + 1, " of ",
                               diff.parts.size()));
    ABSL_ASSIGN_OR_RETURN(v1::Verdict heard,
                          hear(JudgeRequest(work, context.task_id, &diff, part)));
    Combine(std::move(heard), verdict);
    if (verdict.severity() == v1::SEVERITY_BLOCKER && blocker_is_final) return verdict;
  }
  if (!diff.unread.empty()) {
    const std::string unread =
        "not read, being too large or not text: " + ListPaths(diff.unread, 50);
    verdict.set_justification(
        verdict.severity() == v1::SEVERITY_PASS ? unread : unread + "\n" + verdict.justification());
    verdict.set_severity(std::max(verdict.severity(), v1::SEVERITY_WARN));
    verdict.set_needs_person(true);
  }
  return verdict;
}

absl::StatusOr<std::string> RewriteSpec(const v1::RewriteWork& work, StepContext& context) {
  std::string warnings;
  for (const v1::Verdict& warning : work.warnings())
    absl::StrAppend(&warnings, warning.justification(), "\n\n");
  ABSL_ASSIGN_OR_RETURN(const Reply reply,
                        AskOnce(work.model(), "rewrite",
                                absl::StrCat("The task:\n", DataBlock("task", work.spec()),
                                             "\nThe warnings:\n", DataBlock("warnings", warnings)),
                                context));
  if (reply.stop != Reply::Stop::kFinished) return InvalidArgument("the rewrite was not finished");
  return ToUtf8(reply.text);
}

absl::StatusOr<v1::Classification> Classify(const v1::ClassifyWork& work, StepContext& context) {
  std::string waves;
  for (const v1::Wave& wave : work.open_waves()) {
    absl::StrAppend(&waves, wave.id(), ": ", wave.feature_description(), " (",
                    absl::StrJoin(wave.sample_summaries(), "; "), ")\n");
  }
  const std::string request = absl::StrCat("Open waves:\n", DataBlock("waves", waves),
                                           "\nThe task:\n", DataBlock("task", work.spec()));
  for (int tries = 0; tries < 2; ++tries) {
    ABSL_ASSIGN_OR_RETURN(const Reply reply, AskOnce(work.model(), "classify", request, context));
    const Json answer = ReadJsonReply(reply.text).value_or(Json());
    v1::Classification classification;
    classification.set_flow_type(absl::AsciiStrToLower(TextMember(answer, "flow_type")));
    classification.set_task_summary(TextMember(answer, "task_summary"));
    classification.set_wave_id(TextMember(answer, "wave_id"));
    classification.set_feature_description(TextMember(answer, "feature_description"));
    if (std::ranges::contains(std::array<std::string_view, 4>{"feature", "defect", "debt", "risk"},
                              classification.flow_type()))
      return classification;
  }
  return InvalidArgument("the classifier gave no usable answer");
}

}  // namespace snodo
