#include "cli/shell/completion.h"

#include <absl/strings/str_split.h>

#include "common/base/process.h"
#include "common/base/text.h"

namespace snodo {
namespace {

struct ShellSupport {
  std::string script;
  Path file;
  std::string note;
};

Path UserFolder(const std::string& variable, const char* fallback) {
  return GetEnv(variable).empty() ? Path(GetEnv("HOME")) / fallback : Path(GetEnv(variable));
}

absl::StatusOr<ShellSupport> SupportForUsersShell() {
  const std::string shell = Path(GetEnv("SHELL")).filename();
  if (shell == "bash") {
    return ShellSupport{
        "_snodo() { mapfile -t COMPREPLY < <(snodo complete-line \"${COMP_LINE:0:COMP_POINT}\"); "
        "}\n"
        "complete -o default -F _snodo snodo\n",
        UserFolder("XDG_DATA_HOME", ".local/share") / "bash-completion/completions/snodo"};
  }
  if (shell == "zsh") {
    return ShellSupport{
        "#compdef snodo\ncompadd -- ${(f)\"$(snodo complete-line \"${words[1,CURRENT]}\")\"} || "
        "_files\n",
        Path(GetEnv("HOME")) / ".zfunc/_snodo",
        " Put `fpath+=~/.zfunc` before `compinit` in ~/.zshrc."};
  }
  if (shell == "fish") {
    return ShellSupport{"complete -c snodo -a '(snodo complete-line (commandline -cp))'\n",
                        UserFolder("XDG_CONFIG_HOME", ".config") / "fish/completions/snodo.fish"};
  }
  return FailedPrecondition("completion is for bash, zsh and fish; set SHELL to one of them");
}

std::vector<std::string> NamesOf(const Option& option) { return absl::StrSplit(option.names, ','); }

}  // namespace

std::vector<std::string> CompleteLine(const Command& root, std::string_view line) {
  const std::vector<std::string> words = absl::StrSplit(line, ' ');
  const Command* command = &root;
  for (size_t i = 1; i + 1 < words.size(); ++i) {
    const auto sub = std::ranges::find(command->subcommands, words[i], &Command::name);
    if (sub != command->subcommands.end()) command = &*sub;
  }
  std::vector<std::string> offers;
  const std::string& partial = words.back();
  const auto takes_value = std::ranges::find_if(command->options, [&](const Option& option) {
    return option.kind != Option::Kind::kFlag && words.size() > 1 &&
           std::ranges::contains(NamesOf(option), words[words.size() - 2]);
  });
  if (takes_value != command->options.end()) {
    offers = takes_value->choices;
  } else if (partial.starts_with('-')) {
    for (const Option& option : command->options) offers.push_back(NamesOf(option)[0]);
    offers.insert(offers.end(), {"--json", "--verbose", "--help"});
  } else {
    for (const Command& sub : command->subcommands) {
      if (!sub.help.empty()) offers.push_back(sub.name);
    }
  }
  std::erase_if(offers, [&](const std::string& offer) { return !offer.starts_with(partial); });
  return offers;
}

Outcome ShowCompletion(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ShellSupport support, SupportForUsersShell());
  return args.Show({{"script", support.script}}, support.script);
}

Outcome InstallCompletion(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ShellSupport support, SupportForUsersShell());
  ABSL_RETURN_IF_ERROR(MakeFolders(support.file.parent_path()));
  ABSL_RETURN_IF_ERROR(ReplaceFile(support.file, support.script));
  return args.Show({{"path", support.file.native()}},
                   absl::StrCat("Wrote ", support.file.native(), "; it takes effect in new shells.",
                                support.note));
}

}  // namespace snodo
