// Runs untrusted commands. Nothing is visible, writable or reachable unless it is named here, and
// every descendant dies with the command. There is no way to run a command unconfined.
#pragma once

#include <absl/time/time.h>

#include <memory>
#include <string>
#include <vector>

#include "common/base/cancellation.h"
#include "snodo/v1/step.pb.h"
#include "worker/sandbox/proxy.h"
#include "worker/sandbox/read_watch.h"

namespace snodo {

// Mounts go directly under this folder.
inline constexpr std::string_view kSandboxRoot = "/snodo";
inline constexpr std::string_view kSandboxHome = "/snodo/home";
inline constexpr std::string_view kSandboxWorkspace = "/snodo/workspace";

struct Mount {
  Path target;
  // Read-only layers, topmost first. More than one, or any beside `writable`, needs overlays.
  std::vector<Path> layers;
  // Receives what the command writes. Empty: the mount is read-only.
  Path writable;
  // For an overlay: an empty folder on the same file system as `writable`.
  Path work;
};

struct SandboxCommand {
  // For /bin/sh.
  std::string script;
  std::string input;
  Path directory = "/";
  std::vector<Mount> mounts;
  v1::SandboxSettings settings;
  // Go before the caller's on PATH.
  std::vector<std::string> program_folders;
  absl::Duration timeout;
  // Null: loopback only.
  Proxy* proxy = nullptr;
  // If set, receives the files that the command opened in the workspace, which has no overlay.
  Inputs* reads = nullptr;
  // False if nobody will look at what the command writes, or run another after it.
  bool keeps_files = true;
  // It is stopped, as out of time, when it has printed nothing for this long. Zero: never.
  absl::Duration silence;
  // If set, receives all of the output as it comes, on the caller's thread.
  std::function<void(std::string_view)> on_output;
};

// Runs commands one after another, all with the same mounts and settings. What is written to a
// mount between two of them, the second sees. Not thread-safe.
class SandboxSession {
 public:
  virtual ~SandboxSession() = default;

  // A command that fails, or that a limit stops, is a result. An error means that it was not run,
  // or was cancelled.
  virtual absl::StatusOr<v1::CommandRun> Run(const SandboxCommand& command,
                                             const Cancellation& cancellation) = 0;
};

// Thread-safe.
class Sandbox {
 public:
  virtual ~Sandbox() = default;

  // Why no command can run on this machine, with the remedy. OK if they can.
  virtual const absl::Status& problem() const = 0;
  virtual bool has_overlays() const = 0;

  // Must not outlive the sandbox.
  virtual std::unique_ptr<SandboxSession> NewSession() const = 0;
  // In a session of its own.
  absl::StatusOr<v1::CommandRun> Run(const SandboxCommand& command,
                                     const Cancellation& cancellation) const {
    return NewSession()->Run(command, cancellation);
  }

  // Differs between sets of toolchains, so that what one prepared is not given to another.
  virtual absl::StatusOr<std::string> IdentifyTools(const v1::SandboxSettings& settings) const = 0;
  // Whether a command would find `program` on its PATH.
  virtual absl::StatusOr<bool> HasProgram(const v1::SandboxSettings& settings,
                                          const std::string& program,
                                          const Cancellation& cancellation) const = 0;
};

// A worker's sandboxes.
struct Sandboxes {
  const Sandbox& For(const v1::SandboxSettings& settings) const {
    return settings.image().empty() ? usual : for_images;
  }

  const Sandbox& usual;
  const Sandbox& for_images;
};

// Keeps its own files in `folder`. `private_paths`, files or folders, stay hidden even under a
// mounted folder.
std::unique_ptr<Sandbox> MakeBubblewrapSandbox(const Path& folder, std::vector<Path> private_paths);

}  // namespace snodo
