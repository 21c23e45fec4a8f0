// One conversation, and all that lasts from one of its prompts to the next.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/code/record/budget.h"
#include "cli/code/record/history.h"
#include "cli/code/record/log.h"
#include "cli/code/record/registry.h"
#include "cli/code/screen/view.h"
#include "cli/code/settings/models.h"
#include "cli/code/tools/mcp.h"
#include "cli/code/tools/permissions.h"
#include "cli/code/tree/shell.h"
#include "worker/agent/guidance.h"

namespace snodo::code {

// What the configuration, the environment and the flags come to.
struct Setup {
  Place place;
  Settings settings;
  Models models;
};

struct SessionOptions {
  Mode mode = Mode::kAsk;
  // Empty: detected.
  std::string project_type;
  // In place of our own instructions.
  std::string instructions;
  // A stored conversation to carry on.
  Path resume;
  // The first prompt moves it to a new worktree.
  bool wants_worktree = false;
  bool can_ask = false;
  // Edits that need no permission are not shown.
  bool quiet = false;
};

// The tree that a conversation works in, and what is read from it. Its slow parts start on first
// use.
struct Bench {
  Bench(Place place, const SessionOptions& options);

  absl::StatusOr<Snapshots*> snapshots();

  const UserTree tree;
  const std::string project_type;
  const Guidance guidance;
  // The same from one run to the next, so that caches and reasoning stay valid.
  const std::string system_prompt;
  std::unique_ptr<Shell> shell;

 private:
  std::optional<Snapshots> snapshots_;
};

// As events and results give it: null for the user's own tree.
Json WorktreeJson(const Place& place);

// Not thread-safe.
class Session {
 public:
  // `view` must outlive it. Fails at once if the model has no key.
  static absl::StatusOr<std::unique_ptr<Session>> Open(Setup setup, SessionOptions options,
                                                       View& view,
                                                       const Cancellation& cancellation);

  // Stores an event, with the model calls that have been made since the last, and shows it.
  absl::Status Record(std::string_view kind, Json fields);
  // Tells the model something that the user did not type.
  absl::Status RecordNote(std::string text, Json more = Json::object());
  absl::Status RecordChange(const Change& change, std::string_view action);
  // Also stores the calls that no event has counted yet. `title` may be empty.
  absl::Status RecordTitle(const std::string& title);
  // Answers the calls that an interruption or a crash left open. None of them is run again.
  absl::Status CloseOpenCalls();
  void Charge(const v1::ModelCall& call);

  // Finds a model's key once, since that may run a command.
  absl::StatusOr<const v1::ModelSettings*> Resolve(const std::string& name);
  // The thinking model in `plan` mode, if there is one.
  const std::string& model() const;
  absl::Status SetModel(const std::string& typed);
  void MoveTo(Place place);
  // Once, in the tree that the work will be done in.
  void StartServers(const Cancellation& cancellation);

  std::string id() const { return log_.id(); }
  bool is_stored() const { return !log_.empty(); }
  const History& history() const { return history_; }
  const Place& place() const { return bench->tree.place(); }
  // Of this run alone.
  const Usage& usage() const { return usage_; }
  const v1::Credentials& credentials() const { return credentials_; }
  // Where long output is kept.
  Path aside() const { return place().store() / id(); }
  std::string StatusLine() const;

  Setup setup;
  SessionOptions options;
  View& view;
  std::unique_ptr<Bench> bench;
  Permissions permissions;
  Budget budget;
  McpTools mcp;

 private:
  Session(Setup given, SessionOptions chosen, View& shown_on);
  absl::StatusOr<Place> Resume();

  ConversationLog log_;
  History history_;
  Usage usage_;
  Json unrecorded_calls_ = Json::array();
  v1::Credentials credentials_;
  std::map<std::string, v1::ModelSettings> resolved_;
  std::optional<Heartbeat> heartbeat_;
};

}  // namespace snodo::code
