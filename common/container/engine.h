// Docker or Podman, through its own command.
#pragma once

#include <string>

#include "common/base/status.h"

namespace snodo {

struct ContainerEngine {
  // The first of `docker` and `podman` on PATH whose engine answers. The error says what is wrong
  // with each.
  static absl::StatusOr<ContainerEngine> Find();

  // NOT_FOUND, with the remedy, if the engine does not hold the image. Pulls nothing.
  absl::StatusOr<std::string> ImageId(const std::string& image) const;

  std::string program;
  std::string version;
};

// INVALID_ARGUMENT unless `image` can be an image's name, and so is no option.
absl::Status CheckImageName(const std::string& image);

}  // namespace snodo
