// The project that the current folder belongs to.
#pragma once

#include <optional>
#include <string>

#include "common/base/file.h"
#include "snodo/v1/protocol.pb.h"

namespace snodo {

struct Project {
  // The nearest folder, at or above the current one, that holds `.snodo/`.
  static absl::StatusOr<Project> Find();
  // Reads `.snodo/project.json`, first writing it if it is absent.
  static absl::StatusOr<Project> At(const Path& root);

  Path protocol_path() const { return root / ".snodo/protocol.yml"; }

  Path root;
  std::string id;
};

// Never the user's home, where `.snodo` is snodo's own folder.
std::optional<Path> FindProjectRoot(const Path& start);
absl::StatusOr<Path> CurrentFolder();
bool IsHomeFolder(const Path& folder);
// The id that the remote gives a project at `root`; empty if there is no remote.
std::string RemoteProjectId(const Path& root);

struct ProtocolFile {
  // The error lists every finding.
  static absl::StatusOr<ProtocolFile> Load(const Path& path);
  // `name` is where the findings are said to be.
  static absl::StatusOr<ProtocolFile> Parse(std::string source, const std::string& name);

  std::string source;
  v1::Protocol protocol;
  // Formatted; empty if there are none.
  std::string warnings;
};

}  // namespace snodo
