#include "worker/recon/recon.h"

#include "common/base/text.h"
#include "worker/prompts/prompts.h"
#include "worker/recon/citations.h"
#include "worker/recon/reader.h"

namespace snodo {
namespace {

constexpr int kProbeTokens = 16;

std::string Question(const v1::ReconWork& work) {
  return absl::StrCat("# The question\n\n", work.query(), "\n",
                      work.paths().empty() ? ""
                                           : "\nLook under these paths:\n" +
                                                 DataBlock("paths", ListPaths(work.paths(), 1000)));
}

std::string Complaint(const v1::ReconAnswer& answer) {
  std::string complaint =
      answer.citations().empty() ? "Your answer cites no place in this project's files. " : "";
  for (const v1::Citation& place : answer.false_citations())
    absl::StrAppend(&complaint, "There is no ", PrintablePath(place.path()), ":", place.line(),
                    ". ");
  return complaint +
         "Give the whole answer again, citing places that you have read as `path:line`.";
}

absl::StatusOr<v1::ReconAnswer> Scout(const v1::ReconWork& work, const Repository& repository,
                                      const std::string& tree, int endpoint, StepContext& context) {
  Model model(work.model(), endpoint, "recon", context);
  if (endpoint + 1 < work.model().endpoints_size()) model.set_rate_patience(absl::Seconds(30));
  Reader reader(
      model, repository,
      {Prompt("recon") + "\n" + Prompt("data"), tree, work.model().max_tool_turns(), "llm.recon"});
  const auto ask = [&](std::string request) -> absl::StatusOr<v1::ReconAnswer> {
    v1::ReconAnswer answer;
    ABSL_ASSIGN_OR_RETURN(*answer.mutable_text(), reader.Ask(std::move(request)));
    if (answer.text().empty()) return NoAnswer("its answer was empty");
    CheckCitations(repository, tree, answer);
    return answer;
  };
  ABSL_ASSIGN_OR_RETURN(v1::ReconAnswer answer, ask(Question(work)));
  if (!answer.citations().empty() && answer.false_citations().empty()) return answer;
  return ask(Complaint(answer)).value_or(answer);
}

}  // namespace

absl::StatusOr<v1::ReconAnswer> Reconnoitre(const v1::ReconWork& work, const Repository& repository,
                                            StepContext& context) {
  ABSL_ASSIGN_OR_RETURN(const CommitInfo commit, repository.ReadCommit(work.commit()));

  absl::StatusOr<v1::ReconAnswer> answer = NoAnswer("the recon names no model");
  for (int endpoint = 0;
       endpoint < work.model().endpoints_size() && AnotherModelMayHelp(answer.status());
       ++endpoint) {
    answer = Scout(work, repository, commit.tree, endpoint, context);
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
