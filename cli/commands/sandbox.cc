#include <re2/re2.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/flow/open_project.h"
#include "common/base/installation.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/container/engine.h"

namespace snodo {
namespace {

namespace fs = std::filesystem;

// Copies our part of the installation alone, since its prefix may hold anything.
absl::Status StageInstallation(const Path& bundle, const Path& context) {
  ABSL_RETURN_IF_ERROR(MakeFolders(context / "bin"));
  ABSL_RETURN_IF_ERROR(MakeFolders(context / "lib"));
  std::error_code error;
  fs::copy(bundle, context / "lib/snodo",
           fs::copy_options::recursive | fs::copy_options::copy_symlinks, error);
  for (const char* name :
       {"snodo", "snodo-code", "snodo-controller", "snodo-runner", "snodo-worker"}) {
    if (!error) fs::copy_file(SiblingProgram(name), context / "bin" / name, error);
  }
  return error ? absl::ErrnoToStatus(error.value(), "cannot copy snodo to " + context.native())
               : absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> BuildArguments(const Args& args) {
  std::vector<std::string> words;
  if (args.Has("--base")) {
    ABSL_RETURN_IF_ERROR(CheckImageName(args.Text("--base")));
    words.push_back("--build-arg=BASE=" + args.Text("--base"));
  }
  static const RE2 kPackages(R"((?:[a-z0-9][\w.+:=~-]*,?)*)");
  std::string packages = args.Text("--packages");
  if (!RE2::FullMatch(packages, kPackages))
    return UsageError("--packages takes Debian's package names, as in python3,nodejs");
  std::ranges::replace(packages, ',', ' ');
  words.push_back("--build-arg=PACKAGES=" + packages);
  return words;
}

Outcome Build(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  const std::string configured = config.Text("sandbox.image");
  const std::string tag = args.Text("--tag", configured);
  ABSL_RETURN_IF_ERROR(CheckImageName(tag));
  ABSL_ASSIGN_OR_RETURN(std::vector<std::string> argv, BuildArguments(args));
  ABSL_ASSIGN_OR_RETURN(const ContainerEngine engine, ContainerEngine::Find());
  const Path bundle = BundledProgram("bwrap").parent_path().parent_path();
  if (!Exists(bundle / "Containerfile")) {
    return FailedPrecondition(
        "an image is made of an installed snodo, not a build folder; run `./dev install PREFIX`, "
        "then PREFIX/bin/snodo");
  }
  const std::string temporary = GetEnv("TMPDIR");
  ABSL_ASSIGN_OR_RETURN(const TempFolder context,
                        TempFolder::Create(temporary.empty() ? "/tmp" : temporary));
  ABSL_RETURN_IF_ERROR(StageInstallation(bundle, context.path()));

  argv.insert(argv.begin(), {engine.program, "build", "--tag", tag, "--file",
                             context.path() / "lib/snodo/Containerfile"});
  argv.push_back(context.path());
  ABSL_ASSIGN_OR_RETURN(Process build,
                        Process::Start({.argv = argv, .fds = {-1, STDERR_FILENO, STDERR_FILENO}}));
  if (const int code = build.Wait(); code != 0)
    return FailedPrecondition("`", engine.program, " build` exited with ", code, "; see above");
  ABSL_ASSIGN_OR_RETURN(const std::string id, engine.ImageId(tag));
  return args.Show(
      {{"runtime", engine.program}, {"image", tag}, {"image_id", id}},
      absl::StrCat("Built ", tag, ". Use it with `",
                   tag == configured ? "" : "snodo config set sandbox.image " + tag + "` and `",
                   "snodo run --sandbox docker`."));
}

Outcome SandboxStatus(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  const std::string image = config.Text("sandbox.image");
  const absl::StatusOr<ContainerEngine> engine = ContainerEngine::Find();
  const absl::StatusOr<std::string> id = engine.ok() ? engine->ImageId(image) : engine.status();
  const ContainerEngine found = engine.value_or(ContainerEngine());
  return args.Show(
      {{"runtime", TextOrNull(found.program)},
       {"runtime_version", TextOrNull(found.version)},
       {"image", image},
       {"image_id", TextOrNull(id.value_or(""))},
       {"ready", id.ok()},
       {"problem", TextOrNull(id.status().message())}},
      absl::StrCat("Runtime:  ", engine.ok() ? found.program + " " + found.version : "none",
                   "\nImage:    ", image, "\nStatus:   ",
                   id.ok() ? "ready for `snodo run --sandbox docker`" : id.status().message()));
}

}  // namespace

Command SandboxCommand() {
  return {.name = "sandbox",
          .help = "The image for `run --sandbox docker`",
          .subcommands = {
              {"build",
               "Build an image of Debian, git and this snodo, with Docker or Podman",
               {{"--tag,-t", kText, "Its name. Default: `sandbox.image`"},
                {"--base", kText, "A Debian or Ubuntu image to start from"},
                {"--packages", kText, "More packages to install, as in python3,nodejs"}},
               Build},
              {"status", "Show whether an engine and the image are there", {}, SandboxStatus}}};
}

}  // namespace snodo
