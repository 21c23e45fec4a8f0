#include "tests/support/council.h"

#include <absl/strings/match.h>
#include <re2/re2.h>

#include "tests/support/paths.h"

namespace snodo::test {
namespace {

constexpr const char* kEndpointKey = "made-up.endpoint.key.0815";

}  // namespace

Json SoundReply(const CouncilTurn& turn) {
  Json reply = {{"participant", turn.name}};
  if (turn.stage == "plan") reply["proposal"] = "The first thought of " + turn.name;
  if (turn.stage == "review") reply.update({{"review", "All sound"}, {"findings", Json::array()}});
  if (turn.stage == "ratify") reply["accept"] = true;
  if (turn.stage.ends_with("_review"))
    reply.update({{"severity", "pass"}, {"justification", "Sound"}});
  if (turn.stage != "synthesize" && turn.stage != "reconcile") return reply;
  reply.update({{"decision", "Write the file, as of " + turn.stage}, {"confidence", 0.9}});
  std::string_view rest = turn.prompt;
  for (std::string id; RE2::FindAndConsume(&rest, R"(\nReason (\S+):)", &id);)
    reply["answers"].push_back({{"id", id}, {"text", "Still so"}, {"resolved", false}});
  return reply;
}

ScriptedCouncil::ScriptedCouncil(ModelServer& models)
    : models_(models), endpoint_([this](const ServedRequest& request) -> ServedResponse {
        const auto key = request.headers.find("authorization");
        if (key == request.headers.end() || key->second != absl::StrCat("Bearer ", kEndpointKey))
          return {.status = 401};
        const std::string prompt = TextMember(ParseJson(request.body).value_or(Json()), "prompt");
        if (request.method != "POST" || request.path != "/ask" || prompt.empty())
          return {.status = 400};
        const std::optional<std::string> reply = Answer(prompt);
        if (!reply) return {.ending = ServedResponse::Ending::kFallSilent};
        return {.pieces = {DumpJson({{"response", *reply}})}};
      }) {
  models.Script([this](const ModelCall& call) {
    const std::string prompt = call.system + call.text;
    if (!absl::StrContains(prompt, "equal members of a council")) {
      const ModelScript others = (absl::MutexLock(mutex_), others_);
      return others(call);
    }
    const std::optional<std::string> reply = Answer(prompt);
    return reply ? ModelAnswer{.text = *reply}
                 : ModelAnswer{.text = "...", .flaw = ModelAnswer::Flaw::kFallsSilent};
  });
}

void ScriptedCouncil::Script(Replies replies, ModelScript others) {
  const absl::MutexLock lock(mutex_);
  replies_ = std::move(replies);
  others_ = std::move(others);
  turns_.clear();
}

void ScriptedCouncil::Seat(Machine& machine, const UserProject& project,
                           const std::string& more) const {
  const Path bin = machine.root() / "tools/bin";
  Must(MakeFolders(bin));
  Must(WriteFile(bin / "relay", Contents(SourceFolder() / "tests/support/council_coder.py"), 0755));
  machine.environment["PATH"].insert(0, bin.native() + ":");
  const std::string endpoint =
      absl::StrCat("{url: '", endpoint_url(), "', api_key: ", kEndpointKey, more, "}\n");
  project.UseModels(
      models_,
      absl::StrCat("coders:\n  relay: {program: relay, key_formats: [openai], key_environment: "
                   "['BASE_URL={base_url}', 'KEY={key}', 'MODEL={model}']}\n",
                   "council:\n  fir: {model: gpt-4.1, perspective: What it costs to run", more,
                   "}\n  ash: {model: claude-opus-4-5", more,
                   "}\n  cedar: {coder: relay, model: gpt-4.1", more, "}\n  birch: ", endpoint,
                   "  elm: ", endpoint));
}

std::vector<CouncilTurn> ScriptedCouncil::turns() const {
  const absl::MutexLock lock(mutex_);
  return turns_;
}

std::optional<std::string> ScriptedCouncil::Answer(const std::string& prompt) {
  CouncilTurn turn{.prompt = prompt};
  RE2::PartialMatch(prompt, R"(You are (\w+), one of the equal)", &turn.name);
  RE2::PartialMatch(prompt, R"((?:# Stage: |of type `)(\w+))", &turn.stage);
  const Replies replies = (absl::MutexLock(mutex_), replies_);
  const Json reply = replies(turn);
  if (reply.is_null()) return std::nullopt;
  const absl::MutexLock lock(mutex_);
  turns_.push_back(std::move(turn));
  return reply.is_string() ? reply.get<std::string>() : DumpJson(reply);
}

}  // namespace snodo::test
