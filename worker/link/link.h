// What both ends of the link between a worker and a runner agree on.
#pragma once

#include <string_view>

#include "worker/link/runner.grpc.pb.h"

namespace snodo {

// A pod's runner listens here. The variables hold PEM: its own certificate and key, and the one
// certificate that it lets in.
inline constexpr int kRunnerPort = 17443;
inline constexpr const char* kRunnerCertificateVariable = "SNODO_RUNNER_CERTIFICATE";
inline constexpr const char* kRunnerKeyVariable = "SNODO_RUNNER_KEY";
inline constexpr const char* kRunnerClientVariable = "SNODO_RUNNER_CLIENT";

// Each end pings the other this often, and gives up on a ping after that long.
inline constexpr int kLinkPingMilliseconds = 10'000;
inline constexpr int kLinkSilenceMilliseconds = 60'000;

}  // namespace snodo
