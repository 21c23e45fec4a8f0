// A commit's files, private to one step, in which commands can run.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "worker/context/step_context.h"
#include "worker/sandbox/sandbox.h"
#include "worker/workspace/checkouts.h"
#include "worker/workspace/known_secrets.h"
#include "worker/workspace/layers.h"

namespace snodo {

// What a preparation command left, to lie read-only under later workspaces.
struct PreparedLayers {
  Path files;
  Path home;
};

// Not thread-safe.
class Workspace {
 public:
  struct Source {
    const Sandbox& sandbox;
    CheckoutPool& checkouts;
    Repository& repository;
    const v1::WorkspaceSettings& settings;
    std::string commit;
    // May be null.
    std::shared_ptr<const PreparedLayers> prepared;
    // Use a full copy even where there are overlays.
    bool private_copy = false;
  };
  // What `source` and `context` refer to must outlive the workspace.
  static absl::StatusOr<Workspace> Open(Source source, StepContext& context);

  // Runs in the project's folder.
  absl::StatusOr<v1::CommandRun> Run(const std::string& script, const std::string& input,
                                     absl::Duration timeout);
  // The same, with all that a command can ask for. Its folder and mounts are the workspace's, and
  // its settings are added to the workspace's. `reads` needs a private copy.
  absl::StatusOr<v1::CommandRun> Execute(SandboxCommand command, const Cancellation& cancellation);
  absl::StatusOr<v1::CommandRun> Execute(SandboxCommand command) {
    return Execute(std::move(command), context_.cancellation);
  }
  // The same, where only the output matters: the files are left in no known state.
  absl::StatusOr<v1::CommandRun> RunLast(const std::string& script, const std::string& input,
                                         absl::Duration timeout) &&;

  const Layers& files() const { return layers_; }
  // The same, for a caller that is about to change them.
  const Layers& mutable_files();

  // The tree that the files now make.
  absl::StatusOr<std::string> Snapshot();
  // At first, the step's keys. A changed file that holds one is left out of the snapshot.
  KnownSecrets& secrets() { return *secrets_; }
  // The files that the last snapshot left out for that.
  const std::vector<std::string>& withheld() const { return withheld_; }
  // Makes the files those of `tree`. Ignored files stay.
  absl::Status Restore(const std::string& tree);

  // The project's folder, as commands see it.
  Path folder() const;
  Repository& repository() const { return source_.repository; }
  // Where what was written here, and in HOME, has gone.
  PreparedLayers written() const { return {folder_ / "files", folder_ / "home"}; }

 private:
  Workspace(Source source, StepContext& context)
      : source_(std::move(source)), context_(context), session_(source_.sandbox.NewSession()) {}
  bool IsCopy() const { return source_.private_copy || !source_.sandbox.has_overlays(); }
  absl::Status Lay();
  absl::Status WriteHead();

  Source source_;
  StepContext& context_;
  std::unique_ptr<SandboxSession> session_;
  Path folder_;
  std::string base_tree_;
  std::shared_ptr<const Path> checkout_;
  Layers layers_{{}};
  std::vector<Mount> mounts_;
  std::optional<std::string> snapshot_;
  std::unique_ptr<KnownSecrets> secrets_ = std::make_unique<KnownSecrets>();
  std::vector<std::string> withheld_;
};

}  // namespace snodo
