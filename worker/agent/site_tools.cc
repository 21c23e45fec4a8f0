#include "worker/agent/site_tools.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/protocol/paths.h"
#include "worker/agent/editing.h"
#include "worker/prompts/prompts.h"
#include "worker/workspace/layers.h"

namespace snodo {
namespace {

// Linux refuses a longer argument.
constexpr size_t kCommandBytes = 120 * limits::kKiB;
constexpr size_t kKeptOutputBytes = 8 * limits::kMiB;
constexpr std::string_view kOutputFolder = "output";

using Text = absl::StatusOr<std::string>;
using SitePtr = std::shared_ptr<Site>;

bool IsKeptOutput(const Site& site, const std::string& path) {
  return Path(path).parent_path() == site.aside().seen / kOutputFolder;
}

Text ReadKeptOutput(const Site& site, const std::string& path) {
  return Layers({site.aside().real})
      .Read(JoinPath(kOutputFolder, Path(path).filename().native()), kKeptOutputBytes);
}

Text KeepOutput(const Site& site, const std::string& output) {
  const std::string name = JoinPath(kOutputFolder, Sha256Hex(output).substr(0, 12) + ".txt");
  ABSL_RETURN_IF_ERROR(Layers({site.aside().real}).Write(name, output));
  return site.aside().seen / name;
}

// A glob with no slash is for the file's own name.
FileWalk WalkMatching(const Site& site, const std::string& path, const std::string& glob) {
  return
      [&site, path, pattern = absl::StrReplaceAll(glob, {{"**/", "*"}})](const FileVisitor& visit) {
        return site.Walk(path, [&](const std::string& file, ReadBytes read) {
          const bool wanted =
              pattern.empty() || GlobMatches(pattern, absl::StrContains(pattern, '/')
                                                          ? file
                                                          : file.substr(file.rfind('/') + 1));
          return !wanted || visit(file, read);
        });
      };
}

Text FilePath(const Site& site, const Json& arguments) {
  ABSL_ASSIGN_OR_RETURN(std::string path, SitePath(site, TextMember(arguments, "path")));
  if (path.empty()) return InvalidArgument("`path` must name a file");
  return path;
}

Text Read(const SitePtr& site, const Json& arguments) {
  std::string path = TextMember(arguments, "path");
  const bool kept = IsKeptOutput(*site, path);
  if (!kept) {
    ABSL_ASSIGN_OR_RETURN(path, FilePath(*site, arguments));
  }
  ABSL_ASSIGN_OR_RETURN(const std::string bytes,
                        kept ? ReadKeptOutput(*site, path) : site->Read(path));
  return ShowLines(path, bytes, IntMember(arguments, "start_line"),
                   IntMember(arguments, "end_line"));
}

Text List(const SitePtr& site, const Json& arguments) {
  ABSL_ASSIGN_OR_RETURN(const std::string folder,
                        SitePath(*site, TextMember(arguments, "directory")));
  return ShowFolder(WalkMatching(*site, folder, TextMember(arguments, "glob")), folder);
}

Text Search(const SitePtr& site, const Json& arguments) {
  const std::string given = TextMember(arguments, "path");
  const std::string pattern = TextMember(arguments, "pattern");
  if (IsKeptOutput(*site, given)) {
    ABSL_ASSIGN_OR_RETURN(const std::string output, ReadKeptOutput(*site, given));
    return ShowMatches(
        [&](const FileVisitor& visit) {
          visit("output", [&](size_t) -> Text { return output; });
          return absl::OkStatus();
        },
        pattern);
  }
  ABSL_ASSIGN_OR_RETURN(const std::string path, SitePath(*site, given));
  return ShowMatches(WalkMatching(*site, path, TextMember(arguments, "glob")), pattern);
}

Text Edit(const SitePtr& site, const Json& arguments) {
  ABSL_ASSIGN_OR_RETURN(const std::string path, FilePath(*site, arguments));
  ABSL_ASSIGN_OR_RETURN(const std::string before, site->Read(path));
  ABSL_ASSIGN_OR_RETURN(
      const std::string after,
      ReplaceText(before, TextMember(arguments, "old_text"), TextMember(arguments, "new_text"),
                  Member(arguments, "replace_all") == true));
  ABSL_RETURN_IF_ERROR(site->Write(path, after, &before));
  return "Edited " + PrintablePath(path);
}

Text Write(const SitePtr& site, const Json& arguments) {
  ABSL_ASSIGN_OR_RETURN(const std::string path, FilePath(*site, arguments));
  ABSL_RETURN_IF_ERROR(site->Write(path, TextMember(arguments, "content"), nullptr));
  return "Wrote " + PrintablePath(path);
}

Text Shell(const SitePtr& site, const Json& arguments) {
  const std::string command = TextMember(arguments, "command");
  const int64_t seconds = IntMember(arguments, "timeout_seconds");
  return seconds > 0 ? RunForModel(*site, command, absl::Seconds(seconds))
                     : RunForModel(*site, command);
}

}  // namespace

Text SitePath(const Site& site, const std::string& path) {
  const bool full = IsWithin(path, site.root()) && path.starts_with(site.root().native());
  return RepositoryPath(full ? "." + path.substr(site.root().native().size()) : path);
}

Text RunForModel(Site& site, const std::string& script, absl::Duration timeout) {
  if (script.size() > kCommandBytes || absl::StrContains(script, '\0'))
    return InvalidArgument(
        "the command is too long or holds a NUL; write it to a file, and run that");
  std::string output;
  const absl::StatusOr<v1::CommandRun> run =
      site.Run({.script = script, .timeout = timeout, .on_output = [&](std::string_view bytes) {
                  output.append(bytes.substr(0, kKeptOutputBytes - output.size()));
                }});
  // A sandbox that does not start is not something that the model can mend.
  if (IsModelsMistake(run.status()) && !absl::IsPermissionDenied(run.status()))
    return absl::InternalError(run.status().message());
  ABSL_RETURN_IF_ERROR(run.status());
  std::string text = absl::StrCat(
      run->stopped_by().empty() ? absl::StrCat("Exit code ", run->exit_code())
                                : "Stopped by " + run->stopped_by(),
      run->output_tail().empty() ? ", no output" : "\n" + DataBlock("output", run->output_tail()));
  if (output.size() <= limits::kOutputHeadBytes + limits::kOutputTailBytes) return text;
  if (const Text kept = KeepOutput(site, output); kept.ok()) {
    absl::StrAppend(&text, output.size() < kKeptOutputBytes ? "All" : "The first 8 MiB",
                    " of the output is in ", *kept, ", which `read_file` and `search` take.");
  }
  return text;
}

std::vector<Tool> SiteTools(const SitePtr& site) {
  const Parameter path{"path", "string", "Relative to the repository's root"};
  const Parameter glob{"glob", "string", "Only files that match, as `*.py` or `src/*_test.go`",
                       false};
  return {
      {.spec = MakeToolSpec("read_file", "Read a text file, or a range of its lines.",
                            {path,
                             {"start_line", "integer", "First line, from 1", false},
                             {"end_line", "integer", "Last line", false}}),
       .run = std::bind_front(Read, site),
       .independent = true},
      {.spec = MakeToolSpec("list_files",
                            "List the files under a folder, leaving out what git ignores.",
                            {{"directory", "string", "By default the root", false}, glob}),
       .run = std::bind_front(List, site),
       .independent = true},
      {.spec = MakeToolSpec(
           "search",
           "Find the lines that match a regular expression, leaving out what git ignores.",
           {{"pattern", "string", "RE2 syntax; begin with (?i) to ignore case"},
            {"path", "string", "A file or folder to search in", false},
            glob}),
       .run = std::bind_front(Search, site),
       .independent = true},
      {.spec = MakeToolSpec(
           "edit_file", "Replace exact text in a file, leaving the rest as it is.",
           {path,
            {"old_text", "string", "Text that is in the file exactly once, white space included"},
            {"new_text", "string", "What takes its place"},
            {"replace_all", "boolean", "Replace every occurrence", false}}),
       .run = std::bind_front(Edit, site),
       .changes_files = true},
      {.spec = MakeToolSpec("write_file",
                            "Create a file, or replace all of it. Missing folders are made.",
                            {path, {"content", "string", "The whole file"}}),
       .run = std::bind_front(Write, site),
       .changes_files = true},
      {.spec = MakeToolSpec(
           "shell",
           "Run a command with /bin/sh, for example to test, or to move or delete files. "
           "Of long output you see the start and the end, and the rest is kept in a file.",
           {{"command", "string", "The command"},
            {"timeout_seconds", "integer", "300 by default", false}}),
       .run = std::bind_front(Shell, site),
       .changes_files = true},
  };
}

}  // namespace snodo
