#include "common/container/engine.h"

#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include "common/base/process.h"
#include "common/base/text.h"

namespace snodo {

absl::StatusOr<ContainerEngine> ContainerEngine::Find() {
  std::vector<std::string> problems;
  for (const auto& [program, field] :
       {std::pair("docker", "{{.Server.Version}}"), std::pair("podman", "{{.Client.Version}}")}) {
    const absl::StatusOr<ProcessOutput> asked =
        RunProcess({.argv = {program, "version", "--format", field}});
    if (asked.ok() && asked->exit_code == 0) return ContainerEngine{program, CleanText(asked->out)};
    problems.push_back(absl::StrCat(
        program, ": ", asked.ok() ? FirstLine(Printable(asked->err), 200) : "not on PATH"));
  }
  return FailedPrecondition("no container engine is available (", absl::StrJoin(problems, "; "),
                            "). Install or start Docker or Podman, or use --sandbox local");
}

absl::StatusOr<std::string> ContainerEngine::ImageId(const std::string& image) const {
  ABSL_RETURN_IF_ERROR(CheckImageName(image));
  ABSL_ASSIGN_OR_RETURN(
      const ProcessOutput inspected,
      RunProcess({.argv = {program, "image", "inspect", "--format", "{{.Id}}", image}}));
  if (inspected.exit_code == 0) return CleanText(inspected.out);
  return NotFound(program, " has no image ", image, " (", FirstLine(Printable(inspected.err), 200),
                  "). Run `snodo sandbox build`, or pull the image that `sandbox.image` names");
}

absl::Status CheckImageName(const std::string& image) {
  static const RE2 kName(R"([a-zA-Z0-9][\w.:/@-]{0,400})");
  return RE2::FullMatch(image, kName)
             ? absl::OkStatus()
             : InvalidArgument("`", Printable(image), "` is not an image's name, such as tools:1");
}

}  // namespace snodo
