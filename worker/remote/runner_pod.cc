#include "worker/remote/runner_pod.h"

#include <absl/strings/str_join.h>

#include <array>

#include "common/base/text.h"
#include "worker/link/link.h"
#include "worker/sandbox/sandbox.h"

namespace snodo {
namespace {

constexpr int kUser = 10'001;

constexpr auto kMetadataKeys = std::to_array<std::string_view>({"labels", "annotations"});
constexpr auto kPodKeys =
    std::to_array<std::string_view>({"affinity", "imagePullSecrets", "nodeSelector",
                                     "priorityClassName", "runtimeClassName", "tolerations"});
constexpr auto kContainerKeys = std::to_array<std::string_view>({"imagePullPolicy", "resources"});

}  // namespace

absl::StatusOr<Json> RunnerPod::ParseSettings(const std::string& text) {
  absl::StatusOr<Json> settings = ParseJson(text.empty() ? "{}" : text);
  if (!settings.ok() || !settings->is_object())
    return InvalidArgument("--runner_settings must be a JSON object");
  for (const auto& [key, value] : settings->items()) {
    if (std::ranges::contains(kMetadataKeys, key) && !value.is_object())
      return InvalidArgument("`", key, "` in --runner_settings must be an object");
    if (!std::ranges::contains(kMetadataKeys, key) && !std::ranges::contains(kPodKeys, key) &&
        !std::ranges::contains(kContainerKeys, key)) {
      return InvalidArgument("--runner_settings cannot set `", Printable(key), "`; it takes ",
                             absl::StrJoin(kMetadataKeys, ", "), ", ",
                             absl::StrJoin(kPodKeys, ", "), ", ",
                             absl::StrJoin(kContainerKeys, ", "));
    }
  }
  return settings;
}

Json RunnerPod::Manifest() const {
  const auto variable = [](const char* key, const std::string& value) {
    return Json{{"name", key}, {"value", value}};
  };
  Json container = {{"name", "runner"},
                    {"image", image},
                    {"command", Json::array({"snodo-runner", "--listen"})},
                    {"env", Json::array({variable(kRunnerCertificateVariable, identity.certificate),
                                         variable(kRunnerKeyVariable, identity.key),
                                         variable(kRunnerClientVariable, client_certificate)})},
                    {"ports", Json::array({{{"name", "link"}, {"containerPort", kRunnerPort}}})},
                    {"terminationMessagePolicy", "FallbackToLogsOnError"},
                    {"securityContext",
                     {{"allowPrivilegeEscalation", false},
                      {"readOnlyRootFilesystem", true},
                      {"capabilities", {{"drop", Json::array({"ALL"})}}}}},
                    {"volumeMounts", Json::array({{{"name", "work"}, {"mountPath", kSandboxRoot}},
                                                  {{"name", "tmp"}, {"mountPath", "/tmp"}}})}};
  Json spec = {{"restartPolicy", "Never"},
               // Process 1 ignores SIGTERM, and has nothing to save.
               {"terminationGracePeriodSeconds", 1},
               {"automountServiceAccountToken", false},
               {"enableServiceLinks", false},
               {"hostname", "sandbox"},
               {"securityContext",
                {{"runAsNonRoot", true},
                 {"runAsUser", kUser},
                 {"runAsGroup", kUser},
                 {"seccompProfile", {{"type", "RuntimeDefault"}}}}},
               {"volumes", Json::array({{{"name", "work"}, {"emptyDir", Json::object()}},
                                        {{"name", "tmp"}, {"emptyDir", Json::object()}}})}};
  Json metadata = {{"name", name}};
  for (const auto& [key, value] : settings.items())
    (std::ranges::contains(kMetadataKeys, key) ? metadata
     : std::ranges::contains(kPodKeys, key)    ? spec
                                               : container)[key] = value;
  metadata["labels"][kWorkerLabel] = worker;
  spec["containers"] = Json::array({container});
  return {{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", metadata}, {"spec", spec}};
}

}  // namespace snodo
