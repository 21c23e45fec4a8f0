#include "cli/code/tools/synoema.h"

#include <absl/strings/str_split.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/config/toolchains.h"
#include "worker/agent/site_tools.h"

namespace snodo::code {
namespace {

bool HasSno() {
  const std::vector<std::string> folders = absl::StrSplit(ToolchainPath(), ':');
  return std::ranges::any_of(folders, [](const std::string& folder) {
    return folder.starts_with('/') && access((folder + "/sno").c_str(), X_OK) == 0;
  });
}

}  // namespace

std::vector<Tool> SynoemaTools(std::string_view project_type, const std::shared_ptr<Site>& site) {
  if ((project_type != "synoema" && project_type != "mixed") || !HasSno()) return {};
  const auto tool = [&](const char* name, const char* description, const char* command) {
    return Tool{
        MakeToolSpec(name, description,
                     {{"path", "string", "A `.sno` file, relative to the repository's root"}}),
        [site, command](const Json& arguments) -> absl::StatusOr<std::string> {
          ABSL_ASSIGN_OR_RETURN(const std::string path,
                                SitePath(*site, TextMember(arguments, "path")));
          return RunForModel(
              *site, absl::StrCat(command, " ", ShellQuote((site->root() / path).native())));
        }};
  };
  return {tool("sno_check", "Type-check a Synoema file. Errors come as JSON.",
               "sno --errors json check"),
          tool("sno_verify", "Verify a Synoema file's contracts.", "sno verify"),
          tool("sno_fmt", "Format a Synoema file in place.", "sno fmt")};
}

}  // namespace snodo::code
