// Reaches a participant through its adapter, and holds it to its own name.
#pragma once

#include <absl/functional/function_ref.h>

#include <string>

#include "common/base/json.h"
#include "worker/workspace/workspaces.h"

namespace snodo {

class Speaker {
 public:
  struct Setting {
    const v1::Participant& participant;
    const google::protobuf::RepeatedPtrField<std::string>& peers;
    // For an HTTP endpoint to go by.
    std::string stage;
    // The code that it may read; empty for none. A coder gets a workspace that is then thrown away.
    const std::string& commit;
    const v1::WorkspaceSettings& workspace;
  };
  // Why a reply, and the JSON object in it, cannot be used; OK if they have been.
  using Take = absl::FunctionRef<absl::Status(const std::string& reply, const Json& object)>;

  // Arguments must outlive it.
  Speaker(Setting setting, Repository& repository, Workspaces& workspaces, StepContext& context)
      : setting_(std::move(setting)),
        repository_(repository),
        workspaces_(workspaces),
        context_(context) {}

  // Tells it who it is and who its peers are, and then `instructions`. A reply that cannot be used,
  // or that is written as a peer, is asked for once more. Each goes into the step's journal.
  absl::Status Consult(const std::string& instructions, const std::string& request, Take take);

  const google::protobuf::RepeatedPtrField<v1::Exchange>& exchanges() const { return exchanges_; }

 private:
  using Text = absl::StatusOr<std::string>;

  std::string Introduction() const;
  absl::Status CheckVoice(const Json& object) const;
  Text Ask(const std::string& system, const std::string& request, absl::Time deadline);
  Text AskModel(const std::string& system, const std::string& request, absl::Time deadline);
  Text AskCoder(const std::string& system, const std::string& request, absl::Time deadline);
  Text AskEndpoint(const std::string& prompt, absl::Time deadline);

  const Setting setting_;
  Repository& repository_;
  Workspaces& workspaces_;
  StepContext& context_;
  google::protobuf::RepeatedPtrField<v1::Exchange> exchanges_;
};

}  // namespace snodo
