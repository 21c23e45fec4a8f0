#include "worker/steps/test_integrity.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/git/diff.h"
#include "common/protocol/paths.h"
#include "worker/context/step_context.h"

namespace snodo {
namespace {

using Entries = std::vector<TreeEntry>;

class IntegrityCheck {
 public:
  IntegrityCheck(const v1::IntegrityWork& work, Repository& repository, const TestRunner& run_tests)
      : work_(work),
        base_(work.check().workspace().base_commit()),
        scripts_(ScriptsRunBy(work.check().command(), work.check().workspace().subdirectory())),
        repository_(repository),
        run_tests_(run_tests) {}

  absl::StatusOr<v1::IntegrityRun> Run() {
    ABSL_ASSIGN_OR_RETURN(const std::vector<Delta> deltas,
                          DiffCommits(repository_, base_, work_.check().commit()));
    const bool install_code =
        std::ranges::any_of(deltas, [&](const Delta& delta) { return ChangesInstallCode(delta); });
    v1::IntegrityRun run;
    // New tests are taken out with the rest, since they may need fixtures that the base lacks.
    Entries old_suite;
    Entries new_suite;
    bool only_additions = true;
    for (const auto& [path, before, after] : deltas) {
      const bool is_runner = IsTestRunnerFile(path) || std::ranges::contains(scripts_, path);
      const bool in_suite = is_runner || IsTest(path);
      if (in_suite || IsDependencyFile(path)) new_suite.push_back({path, after.mode, after.id});
      if (in_suite || (IsDependencyFile(path) && install_code))
        old_suite.push_back({path, before.mode, before.id});
      if (is_runner || (in_suite && before.exists())) {
        run.add_altered_paths(path);
        only_additions &= !before.exists();
      }
      if (IsTest(path) && !IsTestRunnerFile(path) && after.exists()) run.add_new_test_paths(path);
    }

    if (!run.altered_paths().empty()) {
      ABSL_ASSIGN_OR_RETURN(*run.mutable_old_tests(), RunOldSuite(old_suite, install_code));
      if (run.old_tests().exit_code() != 0 && (only_additions || !run.new_test_paths().empty())) {
        ABSL_ASSIGN_OR_RETURN(const bool nothing_to_weaken, BaseHasNoTests());
        if (nothing_to_weaken) {
          run.clear_altered_paths();
          run.clear_old_tests();
        }
      }
    }
    if (work_.fail_before() && !run.new_test_paths().empty() && run.old_tests().exit_code() == 0) {
      ABSL_ASSIGN_OR_RETURN(const std::string mixed, Mix(base_, new_suite));
      ABSL_ASSIGN_OR_RETURN(*run.mutable_new_tests(), run_tests_(mixed, mixed));
    }
    return run;
  }

 private:
  bool IsTest(const std::string& path) const {
    return IsTestFile(path) || std::ranges::contains(scripts_, path) ||
           AnyEntryCovers(work_.test_paths(), path);
  }

  // Code that runs during preparation can replace the test runner itself.
  bool ChangesInstallCode(const Delta& delta) const {
    const std::string name = Path(delta.path).filename();
    if (name != "package.json") return name == "setup.py" || name == ".npmrc";
    const auto scripts = [&](const TreeEntry& entry) {
      return Member(ParseJson(repository_.ReadBlob(entry.id).value_or("")).value_or(Json()),
                    "scripts");
    };
    return scripts(delta.before) != scripts(delta.after);
  }

  absl::StatusOr<std::string> Mix(const std::string& commit, const Entries& updates) {
    ABSL_ASSIGN_OR_RETURN(const CommitInfo info, repository_.ReadCommit(commit));
    ABSL_ASSIGN_OR_RETURN(const std::string tree, repository_.UpdateTree(info.tree, updates));
    return repository_.WriteCommit(tree, ScratchCommit(commit));
  }

  // With the change's dependencies, which its code may need, unless those cannot be trusted.
  absl::StatusOr<v1::CommandRun> RunOldSuite(const Entries& suite, bool with_old_dependencies) {
    ABSL_ASSIGN_OR_RETURN(const std::string mixed, Mix(work_.check().commit(), suite));
    absl::StatusOr<v1::CommandRun> run =
        run_tests_(mixed, with_old_dependencies ? mixed : work_.check().commit());
    if (run.ok() || !with_old_dependencies ||
        ToFault(run.status()).kind() != v1::FAULT_KIND_PREPARATION)
      return run;
    v1::CommandRun failed;
    failed.set_exit_code(1);
    failed.set_output_tail(run.status().message());
    return failed;
  }

  // True of a project that is getting its first tests: it has no test file, and its command fails.
  absl::StatusOr<bool> BaseHasNoTests() {
    ABSL_ASSIGN_OR_RETURN(const CommitInfo base, repository_.ReadCommit(base_));
    const absl::Status search =
        DiffTrees(repository_, kEmptyTree, base.tree, [&](const Delta& delta) {
          return IsTest(delta.path) ? absl::AlreadyExistsError("") : absl::OkStatus();
        });
    if (absl::IsAlreadyExists(search)) return false;
    ABSL_RETURN_IF_ERROR(search);
    ABSL_ASSIGN_OR_RETURN(const v1::CommandRun run, run_tests_(base_, base_));
    return run.exit_code() != 0 && run.stopped_by().empty();
  }

  const v1::IntegrityWork& work_;
  const std::string& base_;
  const std::vector<std::string> scripts_;
  Repository& repository_;
  const TestRunner& run_tests_;
};

}  // namespace

absl::StatusOr<v1::IntegrityRun> CheckTestIntegrity(const v1::IntegrityWork& work,
                                                    Repository& repository,
                                                    const TestRunner& run_tests) {
  return IntegrityCheck(work, repository, run_tests).Run();
}

}  // namespace snodo
