#include "controller/code/inspect.h"

#include <absl/strings/str_split.h>

#include "common/base/limits.h"
#include "common/evidence/patch_id.h"
#include "common/git/diff.h"
#include "common/protocol/predicates.h"

namespace snodo {
namespace {

constexpr size_t kMaxRenderedBytes = 16 * limits::kMiB;

std::string DetectedTestCommand(const HasFile& has_file) {
  return std::string(DetectTestMarker(has_file).value_or(TestMarker{}).command);
}

v1::FileStatus StatusOf(const Delta& delta) {
  if (!delta.before.exists()) return v1::FILE_STATUS_ADDED;
  return delta.after.exists() ? v1::FILE_STATUS_MODIFIED : v1::FILE_STATUS_DELETED;
}

}  // namespace

absl::StatusOr<v1::Base> InspectBase(ProjectCode& code, const std::string& commit,
                                     const v1::Rules& rules, const std::string& subdirectory) {
  ABSL_RETURN_IF_ERROR(code.Fetch(commit));
  ABSL_ASSIGN_OR_RETURN(const CommitInfo info, code.repository().ReadCommit(commit));
  const HasFile has_file = code.repository().FilesIn(info.tree, subdirectory);
  const v1::Execution& execution = rules.execution();
  v1::Base base;
  base.set_commit(commit);
  base.set_detected_test_command(DetectedTestCommand(has_file));
  base.set_needs_preparation(ChoosePreparation(execution.has_prepare_command()
                                                   ? std::optional(execution.prepare_command())
                                                   : std::nullopt,
                                               has_file)
                                 .has_value());
  return base;
}

absl::StatusOr<v1::Change> InspectChange(ProjectCode& code, const std::string& commit,
                                         const v1::Rules& rules, const std::string& subdirectory,
                                         const std::string& base) {
  ABSL_RETURN_IF_ERROR(code.Fetch(commit));
  if (!base.empty()) ABSL_RETURN_IF_ERROR(code.Fetch(base));
  const Repository& repository = code.repository();
  ABSL_ASSIGN_OR_RETURN(const CommitInfo info, repository.ReadCommit(commit));
  if (base.empty() && info.parents.size() != 1)
    return InvalidArgument("a task's commit must have exactly one parent");
  ABSL_ASSIGN_OR_RETURN(const CommitInfo parent,
                        repository.ReadCommit(base.empty() ? info.parents[0] : base));
  ABSL_ASSIGN_OR_RETURN(const std::vector<Delta> deltas,
                        DiffCommits(repository, parent.id, commit));

  v1::Change change;
  change.set_commit(commit);
  change.set_parent(parent.id);
  change.set_tree(info.tree);
  const std::string from_parent =
      DetectedTestCommand(repository.FilesIn(parent.tree, subdirectory));
  change.set_detected_test_command(
      from_parent.empty() ? DetectedTestCommand(repository.FilesIn(info.tree, subdirectory))
                          : from_parent);

  ConstraintChecker checker(rules, repository.FilesIn(info.tree, ""));
  PatchId patch_id;
  size_t bytes = 0;
  for (const Delta& delta : deltas) {
    ABSL_ASSIGN_OR_RETURN(const FilePatch patch, FilePatch::Create(repository, delta));
    bytes += patch.new_size();
    if (bytes > limits::kChangeBytes)
      return OverLimit("the changed files are over the limit of ", limits::kChangeBytes, " bytes");
    v1::ChangedFile& file = *change.add_files();
    file.set_path(delta.path);
    file.set_status(StatusOf(delta));
    patch_id.AddFile(delta.before.mode, delta.after.mode, delta.path);
    std::vector<AddedLine> added;
    for (const PatchLine& line : patch.lines()) {
      if (line.origin != '+' && line.origin != '-') continue;
      patch_id.AddLine(line.origin, line.text);
      if (line.origin == '+') added.push_back({line.number, line.text});
      if (line.origin == '-') change.set_deletions(change.deletions() + 1);
    }
    change.set_insertions(change.insertions() + std::ssize(added));
    checker.AddFile(file, added);
  }
  change.set_patch_id(patch_id.Finish());
  checker.Report(change);
  return change;
}

absl::Status RenderChange(ProjectCode& code, const v1::Change& change, const v1::Rules& rules,
                          int max_lines, v1::GetTaskDiffResponse& response) {
  ABSL_RETURN_IF_ERROR(code.Fetch(change.commit()));
  ABSL_ASSIGN_OR_RETURN(const std::vector<Delta> deltas,
                        DiffCommits(code.repository(), change.parent(), change.commit()));
  const SecretScanner secrets(rules);
  response.set_commit(change.commit());
  int shown = 0;
  for (const Delta& delta : deltas) {
    ABSL_ASSIGN_OR_RETURN(const FilePatch patch, FilePatch::Create(code.repository(), delta));
    ABSL_ASSIGN_OR_RETURN(std::string text, patch.Render());
    text = secrets.Mask(std::move(text));
    for (const std::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
      const bool fits = (max_lines <= 0 || shown < max_lines) &&
                        response.diff().size() + line.size() < kMaxRenderedBytes;
      if (fits && response.omitted_lines() == 0) {
        absl::StrAppend(response.mutable_diff(), line, "\n");
        ++shown;
      } else {
        response.set_omitted_lines(response.omitted_lines() + 1);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace snodo
