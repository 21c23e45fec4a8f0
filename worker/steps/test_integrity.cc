#include "worker/steps/test_integrity.h"

#include "common/git/diff.h"
#include "common/protocol/paths.h"

namespace snodo {
namespace {

absl::StatusOr<v1::CommandRun> RunWith(Repository& repository, const std::string& commit,
                                       const std::vector<TreeEntry>& updates,
                                       const TestRunner& run_tests) {
  ABSL_ASSIGN_OR_RETURN(const CommitInfo info, repository.ReadCommit(commit));
  ABSL_ASSIGN_OR_RETURN(const std::string tree, repository.UpdateTree(info.tree, updates));
  ABSL_ASSIGN_OR_RETURN(const std::string mixed,
                        repository.WriteCommit(tree, ScratchCommit(commit)));
  return run_tests(mixed);
}

}  // namespace

absl::StatusOr<v1::IntegrityRun> CheckTestIntegrity(const v1::IntegrityWork& work,
                                                    Repository& repository,
                                                    const TestRunner& run_tests) {
  const std::string& base = work.check().workspace().base_commit();
  const std::string& commit = work.check().commit();
  ABSL_ASSIGN_OR_RETURN(const std::vector<Delta> deltas, DiffCommits(repository, base, commit));

  v1::IntegrityRun run;
  // New tests are taken out with the rest, since they may need fixtures that the base lacks.
  std::vector<TreeEntry> old_suite;
  std::vector<TreeEntry> new_suite;
  for (const auto& [path, before, after] : deltas) {
    const bool is_runner = IsTestRunnerFile(path);
    if (!is_runner && !IsTestFile(path) && !AnyEntryCovers(work.test_paths(), path)) continue;
    old_suite.push_back({path, before.mode, before.id});
    new_suite.push_back({path, after.mode, after.id});
    if (is_runner || before.exists()) run.add_altered_paths(path);
    if (!is_runner && after.exists()) run.add_new_test_paths(path);
  }
  if (!run.altered_paths().empty()) {
    ABSL_ASSIGN_OR_RETURN(*run.mutable_old_tests(),
                          RunWith(repository, commit, old_suite, run_tests));
  }
  if (work.fail_before() && !run.new_test_paths().empty() && run.old_tests().exit_code() == 0) {
    ABSL_ASSIGN_OR_RETURN(*run.mutable_new_tests(),
                          RunWith(repository, base, new_suite, run_tests));
  }
  return run;
}

}  // namespace snodo
