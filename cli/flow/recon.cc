#include "cli/flow/recon.h"

#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include <set>

#include "cli/checkout/transfer.h"
#include "cli/flow/follow.h"
#include "cli/flow/usage.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/config/model_choices.h"
#include "common/protocol/words.h"
#include "common/task/task.h"

namespace snodo {
namespace {

std::string Place(const v1::Citation& citation) {
  return citation.line() > 0 ? absl::StrCat(citation.path(), ":", citation.line())
                             : citation.path();
}

const std::string& ModelOf(const v1::ReconAgent& agent) {
  return agent.has_answer() ? agent.answer().model() : agent.model();
}

void PrintAgent(const v1::ReconAgent& agent, int number) {
  Print(absl::StrCat("\n--- Agent ", number, " (", ModelOf(agent), ")"));
  if (!agent.has_answer()) return Print("Failed: " + agent.error(), v1::SEVERITY_BLOCKER);
  const v1::ReconAnswer& answer = agent.answer();
  Print(answer.text());
  if (!answer.false_citations().empty()) {
    Print("Cited, but not in the commit: " +
              absl::StrJoin(answer.false_citations(), ", ",
                            [](std::string* out, const v1::Citation& citation) {
                              out->append(Place(citation));
                            }),
          v1::SEVERITY_WARN);
  } else if (answer.citations().empty()) {
    Print("This answer cites no file.", v1::SEVERITY_WARN);
  }
}

Json ReconJson(const v1::Recon& recon) {
  UsageTotals usage;
  usage.Add(recon.usage());
  int number = 0;
  const Json agents = JsonArray(recon.agents(), [&](const v1::ReconAgent& agent) {
    return Json{{"agent", ++number},
                {"model", ModelOf(agent)},
                {"result", TextOrNull(agent.answer().text())},
                {"error", TextOrNull(agent.error())},
                {"citations", JsonArray(agent.answer().citations(), Place)},
                {"false_citations", JsonArray(agent.answer().false_citations(), Place)}};
  });
  const absl::Time end = recon.has_end_time() ? FromProto(recon.end_time()) : absl::Now();
  const Json sums = recon.has_end_time() ? usage.ToJson() : Json();
  return {{"id", recon.id()},
          {"kind", "recon"},
          {"status", Word(recon.status())},
          {"query", recon.query()},
          {"paths", JsonArray(recon.paths())},
          {"commit", recon.commit()},
          {"elapsed_seconds", absl::ToDoubleSeconds(end - FromProto(recon.create_time()))},
          {"totals",
           {{"input_tokens", Member(sums, "prompt_tokens")},
            {"output_tokens", Member(sums, "completion_tokens")}}},
          {"usage", sums},
          {"agents", agents}};
}

}  // namespace

absl::StatusOr<v1::Recon> StartRecon(const Client& client, const UserRepository& repository,
                                     v1::StartReconRequest request) {
  if (!client.team()) {
    ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
    ABSL_ASSIGN_OR_RETURN(
        *request.mutable_settings(),
        ChooseReconSettings(config, request.options(), *request.mutable_credentials()));
  }
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head head, repository.ReadRef("HEAD"));
  ABSL_RETURN_IF_ERROR(UploadCommit(client, request.project_id(), repository, head.commit, [] {
    PrintError("Sending the repository to the controller (once)");
  }));
  request.set_commit(head.commit);
  request.set_request_id(RandomHex(24));
  ABSL_ASSIGN_OR_RETURN(const v1::StartReconResponse response,
                        client.Call(&ModelStub::StartRecon, request));
  return response.recon();
}

absl::StatusOr<v1::Recon> WatchRecon(
    const Client& client, const v1::Recon& recon, bool snapshot,
    const std::function<void(const v1::ReconAgent&, int)>& on_done) {
  v1::WatchReconRequest request;
  request.set_project_id(recon.project_id());
  request.set_recon_id(recon.id());
  request.set_snapshot(snapshot);
  v1::Recon latest;
  std::set<int> seen;
  const auto take = [&](const v1::WatchReconResponse& news) {
    latest = news.recon();
    for (int i = 0; on_done && i < latest.agents_size(); ++i) {
      const v1::ReconAgent& agent = latest.agents(i);
      if ((agent.has_answer() || !agent.error().empty()) && seen.insert(i).second)
        on_done(agent, i + 1);
    }
    return absl::OkStatus();
  };
  ABSL_RETURN_IF_ERROR(KeepReading(
      client, absl::InfiniteFuture(), /*satisfied=*/false, [&](grpc::ClientContext& call) {
        return client.Read(&ModelStub::WatchRecon, request, take, &call);
      }));
  return latest;
}

Outcome ShowRecon(const Client& client, const v1::Recon& recon, bool snapshot, const Args& args) {
  const absl::StatusOr<v1::Recon> ended =
      WatchRecon(client, recon, snapshot, [&](const v1::ReconAgent& agent, int number) {
        if (!args.json()) PrintAgent(agent, number);
      });
  if (absl::IsCancelled(ended.status())) {
    PrintError("\nDetached; read the answers with: snodo logs " + recon.id());
    return args.Show({{"id", recon.id()}, {"error", "interrupted"}}, "", kInterruptedCode);
  }
  ABSL_RETURN_IF_ERROR(ended.status());
  Json fields = ReconJson(*ended);
  const bool failed = ended->status() == v1::RECON_STATUS_FAILED && !snapshot;
  if (failed) fields["error"] = "no agent answered";
  UsageTotals usage;
  usage.Add(ended->usage());
  return args.Show(fields,
                   absl::StrCat("\nStatus: ", Word(ended->status()),
                                ended->has_end_time() ? absl::StrCat(". Tokens: ", usage.Tokens(),
                                                                     ". Cost: ", usage.Cost())
                                                      : ""),
                   failed ? 1 : 0);
}

absl::StatusOr<std::vector<Probed>> ProbeModels(const Client& client,
                                                v1::StartProbeRequest request) {
  request.set_request_id(RandomHex(24));
  ABSL_ASSIGN_OR_RETURN(const v1::StartProbeResponse started,
                        client.Call(&ModelStub::StartProbe, request));
  std::vector<Probed> results;
  if (!started.has_recon()) return results;
  PrintError("Calling " + Count(started.recon().agents_size(), "model"));
  ABSL_ASSIGN_OR_RETURN(const v1::Recon ended,
                        WatchRecon(client, started.recon(), /*snapshot=*/false));
  results.reserve(ended.agents_size());
  for (int i = 0; i < ended.agents_size(); ++i)
    results.push_back({ended.agents(i).model(), i < started.roles_size() ? started.roles(i) : "",
                       ended.agents(i).error()});
  return results;
}

}  // namespace snodo
