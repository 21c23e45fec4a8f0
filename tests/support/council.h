// One script that answers for a council's participants, through each of the three adapters.
#pragma once

#include <functional>

#include "tests/support/user_project.h"

namespace snodo::test {

struct CouncilTurn {
  std::string name;
  // A stage, or `peer_review` or `adversary_review`.
  std::string stage;
  std::string prompt;
};

// A sound reply: no findings, confidence 0.9, acceptance, an answer to each reason, a pass.
Json SoundReply(const CouncilTurn& turn);

// `ash` and `fir` are models, `birch` and `elm` HTTP endpoints, and `cedar` is a coder.
class ScriptedCouncil {
 public:
  // A string is sent as it is. Null is silence.
  using Replies = std::function<Json(const CouncilTurn&)>;

  // Takes over `models`.
  explicit ScriptedCouncil(ModelServer& models);

  // `others` answers calls that are no participant's turn.
  void Script(Replies replies, ModelScript others = Agreeable);
  // Configures all five. `more` is further keys for each, after a comma.
  void Seat(Machine& machine, const UserProject& project, const std::string& more = "") const;
  std::string endpoint_url() const { return endpoint_.url() + "/ask"; }
  // Those that have been answered.
  std::vector<CouncilTurn> turns() const;

 private:
  // Nothing for silence.
  std::optional<std::string> Answer(const std::string& prompt);

  ModelServer& models_;
  mutable absl::Mutex mutex_;
  Replies replies_ = SoundReply;
  ModelScript others_ = Agreeable;
  std::vector<CouncilTurn> turns_;
  HttpServer endpoint_;
};

}  // namespace snodo::test
