// The place in which an agent's tools work: a task's workspace, or the user's own tree.
#pragma once

#include <string>

#include "worker/agent/reading.h"
#include "worker/sandbox/sandbox.h"

namespace snodo {

// Paths have been through RepositoryPath. The const methods may be called from several threads at
// once. PERMISSION_DENIED is a refusal, to be told to the model.
class Site {
 public:
  virtual ~Site() = default;

  // Where commands see the files.
  virtual Path root() const = 0;
  // A folder that is no part of the work, for long output: where commands see it, and where it is.
  struct Aside {
    Path seen;
    Path real;
  };
  virtual Aside aside() const = 0;

  virtual absl::StatusOr<std::string> Read(const std::string& path) const = 0;
  // Of the files at or under `path` that git does not ignore.
  virtual absl::Status Walk(const std::string& path, const FileVisitor& visit) const = 0;

  // Makes missing folders. With `expected`, the file must still hold that.
  virtual absl::Status Write(const std::string& path, const std::string& contents,
                             const std::string* expected) = 0;
  // The site gives the command its folder, mounts and settings.
  virtual absl::StatusOr<v1::CommandRun> Run(SandboxCommand command) = 0;
};

}  // namespace snodo
