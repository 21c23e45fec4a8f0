#include "worker/judges/read_tools.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "common/base/text.h"
#include "worker/agent/reading.h"
#include "worker/prompts/prompts.h"

namespace snodo {
namespace {

using Text = absl::StatusOr<std::string>;

class Reader {
 public:
  Reader(const Repository& repository, const v1::JudgeWork& work)
      : repository_(repository), work_(work) {}

  Text File(const Json& arguments) const {
    const std::string ref = TextMember(arguments, "ref");
    ABSL_ASSIGN_OR_RETURN(const CommitInfo commit, Resolve(ref.empty() ? "HEAD" : ref));
    ABSL_ASSIGN_OR_RETURN(const std::string path, RepositoryPath(TextMember(arguments, "path")));
    ABSL_ASSIGN_OR_RETURN(const std::string bytes, ReadFromTree(repository_, commit.tree, path));
    return ShowLines(path, bytes, IntMember(arguments, "start"), IntMember(arguments, "end"));
  }

  Text List(const Json& arguments) const {
    ABSL_ASSIGN_OR_RETURN(const CommitInfo commit, Resolve("HEAD"));
    ABSL_ASSIGN_OR_RETURN(const std::string folder,
                          RepositoryPath(TextMember(arguments, "directory")));
    return ShowFolder(repository_, commit.tree, folder);
  }

  Text Summarize(const Json& arguments) const {
    static const RE2 kDocument(R"((?i).*\.(md|markdown|rst|txt|adoc))", RE2::Latin1);
    ABSL_ASSIGN_OR_RETURN(const CommitInfo commit, Resolve("HEAD"));
    ABSL_ASSIGN_OR_RETURN(const std::string folder,
                          RepositoryPath(TextMember(arguments, "directory")));
    std::string summary;
    ABSL_RETURN_IF_ERROR(ForEachFile(
        repository_, commit.tree, folder, [&](const std::string& path, const TreeEntry&) {
          if (!RE2::FullMatch(path, kDocument)) return true;
          absl::StrAppend(&summary, PrintablePath(path), "\n");
          const std::string text =
              DecodeText(ReadFromTree(repository_, commit.tree, path).value_or("")).value_or("");
          int lines = 0;
          for (const std::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
            if (++lines > 4) break;
            absl::StrAppend(&summary, "  ", FirstLine(line, 160), "\n");
          }
          return summary.size() <= kToolResultBytes;
        }));
    return ShowBounded("documents", summary, "summarise a smaller folder");
  }

  Text Log(const Json& arguments) const {
    ABSL_ASSIGN_OR_RETURN(std::vector<CommitInfo> history, History());
    history.resize(std::clamp<int64_t>(IntMember(arguments, "n", 5), 1, std::ssize(history)));
    std::string log;
    for (const CommitInfo& commit : history)
      absl::StrAppend(&log, commit.id.substr(0, 12), " ", commit.author, ": ", commit.summary,
                      "\n");
    return DataBlock("log", log);
  }

  Text Diff(const Json& arguments) const {
    ABSL_ASSIGN_OR_RETURN(const CommitInfo before, Resolve(TextMember(arguments, "ref1")));
    ABSL_ASSIGN_OR_RETURN(const CommitInfo after, Resolve(TextMember(arguments, "ref2")));
    ABSL_ASSIGN_OR_RETURN(const std::vector<Delta> deltas,
                          DiffCommits(repository_, before.id, after.id));
    std::string diff;
    for (const Delta& delta : deltas) {
      if (diff.size() > kToolResultBytes) break;
      ABSL_ASSIGN_OR_RETURN(const FilePatch patch, FilePatch::Create(repository_, delta));
      ABSL_ASSIGN_OR_RETURN(const std::string text, patch.Render());
      diff += text;
    }
    return ShowBounded("diff", diff, "read the files that you need");
  }

 private:
  absl::StatusOr<std::vector<CommitInfo>> History() const {
    return repository_.History(work_.commit().empty() ? work_.base_commit() : work_.commit(),
                               limits::kHistoryDepth);
  }

  // Only this task's own history can be named, though the repository holds other tasks' work too.
  absl::StatusOr<CommitInfo> Resolve(const std::string& ref) const {
    static const RE2 kRelative(R"(HEAD(?:~(\d{1,3})|([~^]*)))");
    if (ref == "base") return repository_.ReadCommit(work_.base_commit());
    ABSL_ASSIGN_OR_RETURN(const std::vector<CommitInfo> history, History());
    std::optional<size_t> count;
    std::string marks;
    const bool relative = RE2::FullMatch(ref, kRelative, &count, &marks);
    for (size_t i = 0; i < history.size(); ++i) {
      if (relative ? i == count.value_or(marks.size())
                   : ref.size() >= 4 && history[i].id.starts_with(ref))
        return history[i];
    }
    return NotFound("no such revision; use HEAD, base, HEAD~N or an id from the last ",
                    history.size(), " commits");
  }

  const Repository& repository_;
  const v1::JudgeWork& work_;
};

}  // namespace

std::vector<Tool> JudgeTools(const Repository& repository, const v1::JudgeWork& work) {
  const auto reader = std::make_shared<const Reader>(repository, work);
  const Parameter path{"path", "string", "Relative to the repository's root"};
  const Parameter directory{"directory", "string", "By default the root", false};
  const std::string revision = "HEAD, base (before the task), HEAD~N or a commit id";
  std::vector<Tool> tools = {
      {MakeToolSpec("read_file", "Read a file.", {path}), std::bind_front(&Reader::File, reader)},
      {MakeToolSpec(
           "read_file_lines", "Read a range of a file's lines.",
           {path, {"start", "integer", "First line, from 1"}, {"end", "integer", "Last line"}}),
       std::bind_front(&Reader::File, reader)},
      {MakeToolSpec("list_files", "List the files under a folder.", {directory}),
       std::bind_front(&Reader::List, reader)},
      {MakeToolSpec("summarize_directory",
                    "Show the title and opening lines of each document under a folder.",
                    {directory}),
       std::bind_front(&Reader::Summarize, reader)},
      {MakeToolSpec("git_show", "Read a file as it was at a revision.",
                    {{"ref", "string", revision}, path}),
       std::bind_front(&Reader::File, reader)},
      {MakeToolSpec("git_log", "List the latest commits.",
                    {{"n", "integer", "How many; 5 by default", false}}),
       std::bind_front(&Reader::Log, reader)},
      {MakeToolSpec("read_diff_between_refs", "Show what changed between two revisions.",
                    {{"ref1", "string", revision}, {"ref2", "string", revision}}),
       std::bind_front(&Reader::Diff, reader)},
  };
  std::erase_if(tools, [&](const Tool& tool) {
    return !std::ranges::contains(work.validator().tools(), tool.spec.name) ||
           (work.commit().empty() && tool.spec.name == "read_diff_between_refs");
  });
  return tools;
}

}  // namespace snodo
