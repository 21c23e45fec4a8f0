#include "worker/agent/workspace_tools.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>

#include "common/base/text.h"
#include "common/protocol/paths.h"
#include "worker/agent/reading.h"
#include "worker/prompts/prompts.h"

namespace snodo {
namespace {

constexpr int64_t kDefaultCommandSeconds = 300;
// Linux refuses a longer argument.
constexpr size_t kCommandBytes = 120 * limits::kKiB;

using Text = absl::StatusOr<std::string>;

class Toolbox {
 public:
  Toolbox(Workspace& workspace, std::vector<std::string> protected_paths, absl::Time deadline)
      : workspace_(workspace), protected_paths_(std::move(protected_paths)), deadline_(deadline) {}

  Text Read(const Json& arguments) {
    ABSL_ASSIGN_OR_RETURN(const std::string path, RepositoryPath(TextMember(arguments, "path")));
    ABSL_ASSIGN_OR_RETURN(const std::string bytes,
                          workspace_.files().Read(path, kReadableFileBytes));
    return ShowLines(path, bytes, IntMember(arguments, "start_line"),
                     IntMember(arguments, "end_line"));
  }

  Text List(const Json& arguments) {
    ABSL_ASSIGN_OR_RETURN(const std::string folder,
                          RepositoryPath(TextMember(arguments, "directory")));
    ABSL_ASSIGN_OR_RETURN(const std::string tree, workspace_.Snapshot());
    return ShowFolder(workspace_.repository(), tree, folder);
  }

  Text Search(const Json& arguments) {
    ABSL_ASSIGN_OR_RETURN(const std::string path, RepositoryPath(TextMember(arguments, "path")));
    ABSL_ASSIGN_OR_RETURN(const std::string tree, workspace_.Snapshot());
    return ShowMatches(workspace_.repository(), tree, path, TextMember(arguments, "pattern"));
  }

  Text Edit(const Json& arguments) {
    ABSL_ASSIGN_OR_RETURN(const std::string path, WritablePath(arguments));
    ABSL_ASSIGN_OR_RETURN(const std::string before,
                          workspace_.files().Read(path, kReadableFileBytes));
    ABSL_ASSIGN_OR_RETURN(
        const std::string after,
        ReplaceText(before, TextMember(arguments, "old_text"), TextMember(arguments, "new_text"),
                    Member(arguments, "replace_all") == true));
    ABSL_RETURN_IF_ERROR(workspace_.mutable_files().Write(path, after));
    return "Edited " + PrintablePath(path);
  }

  Text Write(const Json& arguments) {
    ABSL_ASSIGN_OR_RETURN(const std::string path, WritablePath(arguments));
    ABSL_RETURN_IF_ERROR(workspace_.mutable_files().Write(path, TextMember(arguments, "content")));
    return "Wrote " + PrintablePath(path);
  }

  Text Shell(const Json& arguments) {
    const std::string command = TextMember(arguments, "command");
    if (command.size() > kCommandBytes || absl::StrContains(command, '\0')) {
      return InvalidArgument(
          "the command is too long or holds a NUL; write it to a file, and run that");
    }
    const absl::Duration asked = absl::Seconds(
        std::max<int64_t>(IntMember(arguments, "timeout_seconds", kDefaultCommandSeconds), 1));
    const absl::StatusOr<v1::CommandRun> run =
        workspace_.Run(command, "", std::min(asked, deadline_ - absl::Now()));
    // A sandbox that does not start is not something that the model can mend.
    if (!run.ok())
      return IsModelsMistake(run.status()) ? absl::InternalError(run.status().message())
                                           : run.status();
    return absl::StrCat(run->stopped_by().empty() ? absl::StrCat("Exit code ", run->exit_code())
                                                  : "Stopped by " + run->stopped_by(),
                        run->output_tail().empty()
                            ? ", no output"
                            : "\n" + DataBlock("output", run->output_tail()));
  }

 private:
  Text WritablePath(const Json& arguments) const {
    ABSL_ASSIGN_OR_RETURN(std::string path, RepositoryPath(TextMember(arguments, "path")));
    if (path.empty()) return InvalidArgument("`path` must name a file");
    if (IsGovernancePath(path) || AnyEntryCovers(protected_paths_, path)) {
      return absl::PermissionDeniedError(PrintablePath(path) +
                                         " is protected; no task may change it");
    }
    return path;
  }

  Workspace& workspace_;
  const std::vector<std::string> protected_paths_;
  const absl::Time deadline_;
};

std::string ExplainMiss(const std::string& contents, const std::string& old_text) {
  const std::string first = FirstLine(old_text, old_text.size() + 3);
  const size_t found = first.empty() ? std::string::npos : contents.find(first);
  if (found == std::string::npos)
    return "`old_text` is not in the file; read the file again, and copy the text exactly";
  return absl::StrCat("`old_text` is not in the file, though its first line is, at line ",
                      std::ranges::count(std::string_view(contents).substr(0, found), '\n') + 1,
                      "; compare the white space and the lines after it");
}

}  // namespace

absl::StatusOr<std::string> ReplaceText(const std::string& contents, std::string old_text,
                                        std::string new_text, bool replace_all) {
  if (old_text.empty())
    return InvalidArgument("`old_text` may not be empty; use write_file to make a file");
  // Models write LF even when they have read CRLF.
  if (absl::StrContains(contents, "\r\n") &&
      (!absl::StrContains(old_text, '\n') || !absl::StrContains(contents, old_text))) {
    for (std::string* text : {&old_text, &new_text})
      absl::StrReplaceAll({{"\r\n", "\r\n"}, {"\n", "\r\n"}}, text);
  }
  std::string result = contents;
  const int count = absl::StrReplaceAll({{old_text, new_text}}, &result);
  if (count == 0) return NotFound(ExplainMiss(contents, old_text));
  if (count > 1 && !replace_all) {
    return InvalidArgument("`old_text` is in the file ", count,
                           " times; include more of the lines around it, or set `replace_all`");
  }
  return result;
}

std::vector<Tool> WorkspaceTools(Workspace& workspace, std::vector<std::string> protected_paths,
                                 absl::Time deadline) {
  const auto box = std::make_shared<Toolbox>(workspace, std::move(protected_paths), deadline);
  const Parameter path{"path", "string", "Relative to the repository's root"};
  return {
      {MakeToolSpec("read_file", "Read a text file, or a range of its lines.",
                    {path,
                     {"start_line", "integer", "First line, from 1", false},
                     {"end_line", "integer", "Last line", false}}),
       std::bind_front(&Toolbox::Read, box)},
      {MakeToolSpec("list_files", "List the files under a folder, leaving out what git ignores.",
                    {{"directory", "string", "By default the root", false}}),
       std::bind_front(&Toolbox::List, box)},
      {MakeToolSpec("search",
                    "Find the lines that match a regular expression, leaving out what git ignores.",
                    {{"pattern", "string", "RE2 syntax; begin with (?i) to ignore case"},
                     {"path", "string", "A file or folder to search in", false}}),
       std::bind_front(&Toolbox::Search, box)},
      {MakeToolSpec(
           "edit_file", "Replace exact text in a file, leaving the rest as it is.",
           {path,
            {"old_text", "string", "Text that is in the file exactly once, white space included"},
            {"new_text", "string", "What takes its place"},
            {"replace_all", "boolean", "Replace every occurrence", false}}),
       std::bind_front(&Toolbox::Edit, box), /*changes_files=*/true},
      {MakeToolSpec("write_file", "Create a file, or replace all of it. Missing folders are made.",
                    {path, {"content", "string", "The whole file"}}),
       std::bind_front(&Toolbox::Write, box), /*changes_files=*/true},
      {MakeToolSpec("shell",
                    "Run a command with /bin/sh, for example to test, or to move or delete files. "
                    "Long output loses its middle.",
                    {{"command", "string", "The command"},
                     {"timeout_seconds", "integer", "300 by default", false}}),
       std::bind_front(&Toolbox::Shell, box), /*changes_files=*/true},
  };
}

}  // namespace snodo
