#include "worker/coders/brief.h"

#include <absl/strings/str_join.h>

#include "common/base/text.h"
#include "worker/prompts/prompts.h"

namespace snodo {
namespace {

bool ContinuesWork(const v1::CodeWork& work) {
  return work.start_commit() != work.commit_template().parent();
}

}  // namespace

std::string EarlierFailures(const v1::CodeWork& work) {
  if (work.earlier_attempts().empty()) return "";
  return absl::StrCat(ContinuesWork(work) ? Prompt("coder_fix") : Prompt("coder_afresh"), "\n",
                      DataBlock("findings", DescribeAttempts(work.earlier_attempts())));
}

std::string CoderInstructions(std::string_view instructions, const v1::CodeWork& work) {
  std::string prompt = absl::StrCat(instructions, "\n", Prompt("data"), "\n# This project\n\n");
  const auto add = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) absl::StrAppend(&prompt, "- ", label, ": ", value, "\n");
  };
  add("The project's folder",
      PrintablePath(work.workspace().subdirectory().empty() ? "."
                                                            : work.workspace().subdirectory()));
  add("Tests are run with", work.test_command());
  add("Protected paths, any change to which blocks the task",
      absl::StrJoin(work.protected_paths(), ", "));
  add("Every changed path must match one of", absl::StrJoin(work.scope_paths(), ", "));
  return prompt;
}

std::string CoderTask(const v1::CodeWork& work) {
  std::string request;
  if (!work.memory().empty()) {
    absl::StrAppend(&request, "# Earlier tasks here\n\nBackground only, oldest first.\n",
                    DataBlock("notes", absl::StrJoin(work.memory(), "\n\n")), "\n");
  }
  absl::StrAppend(&request, "# Your task\n\n", work.spec(), "\n");
  if (!work.rewritten_spec().empty()) {
    absl::StrAppend(
        &request, "\n# The same task, reworded\n\nWhere the two differ, the words above decide.\n",
        DataBlock("rewording", work.rewritten_spec()));
  }
  if (!work.earlier_attempts().empty())
    absl::StrAppend(&request, "\n# Earlier attempts\n\n", EarlierFailures(work));
  if (ContinuesWork(work)) {
    const v1::CoderReport& report = work.earlier_report();
    absl::StrAppend(
        &request, "\n`git show HEAD` shows the earlier work.\n",
        DataBlock("files", absl::StrCat("Written: ", ListPaths(report.files_written(), 50),
                                        "\nRead: ", ListPaths(report.files_read(), 50))));
  }
  return request;
}

}  // namespace snodo
