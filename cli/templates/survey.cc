#include "cli/templates/survey.h"

#include "cli/checkout/repository.h"

namespace snodo {

absl::StatusOr<ProjectFacts> SurveyProject(const Path& root, const std::string& test_command) {
  const UserRepository repository(root);
  ProjectFacts facts{.test_command = test_command};
  ABSL_ASSIGN_OR_RETURN(facts.prefix, repository.Run({"rev-parse", "--show-prefix"}));
  ABSL_ASSIGN_OR_RETURN(
      const std::string files,
      repository.Run({"ls-files", "-z", "--cached", "--others", "--exclude-standard"}));
  facts.files = absl::StrSplit(files, '\0', absl::SkipEmpty());
  return facts;
}

}  // namespace snodo
