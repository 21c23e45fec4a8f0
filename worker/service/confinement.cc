#include "worker/service/confinement.h"

#include <absl/log/log.h>
#include <absl/strings/strip.h>

#include "common/base/installation.h"
#include "common/base/process.h"
#include "common/config/toolchains.h"
#include "worker/remote/containers.h"

namespace snodo {
namespace {

Path Resolved(const Path& path) {
  std::error_code ignored;
  return weakly_canonical(absolute(path, ignored), ignored);
}

absl::StatusOr<v1::SandboxSettings> DescribeToolchains(const WorkerOptions& options,
                                                       const std::vector<Path>& private_paths) {
  ABSL_ASSIGN_OR_RETURN(
      const Config config,
      Config::Parse(DumpJson({{"sandbox", {{"mounts", JsonArray(options.mounts)}}}}), "--mounts"));
  v1::SandboxSettings toolchains = DescribeSandbox(config, private_paths);
  if (!GetEnv("HOME").empty()) toolchains.add_private_paths(Resolved(GetEnv("HOME")).native());
  return toolchains;
}

absl::StatusOr<Confinement> WithBubblewrap(const WorkerOptions& options, const Path& folder) {
  std::vector<Path> own = {folder};
  // A secret that is replaced would show through a cover on the file alone.
  std::vector<Path> beside;
  for (const Path& secret : {options.token_file, options.tls_key_file}) {
    if (secret.empty()) continue;
    own.push_back(Resolved(secret));
    beside.insert(beside.end(),
                  {own.back().parent_path(), Resolved(absolute(secret).parent_path())});
  }
  if (!options.ca_file.empty() && Resolved(options.ca_file) != Resolved(SystemCertificates()))
    own.push_back(Resolved(options.ca_file));
  if (std::string_view socket = options.server; absl::ConsumePrefix(&socket, "unix:"))
    beside.push_back(Resolved(socket).parent_path());

  Confinement confinement;
  ABSL_ASSIGN_OR_RETURN(confinement.toolchains, DescribeToolchains(options, own));
  own.insert(own.end(), beside.begin(), beside.end());
  confinement.sandbox = MakeBubblewrapSandbox(folder / "scratch", std::move(own));
  confinement.containers = MakeContainerSandbox("");
  if (confinement.sandbox->problem().ok() && !confinement.sandbox->has_overlays())
    LOG(WARNING) << "overlays do not work here, so each workspace is a full copy";
  return confinement;
}

}  // namespace

absl::StatusOr<Confinement> Confine(const WorkerOptions& options, const std::string& name,
                                    const Path& folder) {
  Confinement confinement;
  if (options.sandbox == "bubblewrap") {
    ABSL_ASSIGN_OR_RETURN(confinement, WithBubblewrap(options, folder));
  } else if (options.sandbox == "container") {
    if (options.runners.image.empty())
      return InvalidArgument("--sandbox container needs --runner_image");
    confinement.sandbox = MakeContainerSandbox(options.runners.image);
  } else if (options.sandbox == "pod") {
    PodOptions pods = options.runners;
    pods.worker = name;
    ABSL_ASSIGN_OR_RETURN(confinement.sandbox, MakePodSandbox(pods));
  } else {
    return InvalidArgument("--sandbox is bubblewrap, container or pod");
  }
  if (!confinement.sandbox->problem().ok()) LOG(ERROR) << confinement.sandbox->problem().message();
  return confinement;
}

}  // namespace snodo
