#include "common/git/diff.h"

#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>
#include <iconv.h>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

// Comparing takes about 200 bytes a line, however short the line is.
constexpr size_t kFileLines = 2'000'000;

class TreeWalk {
 public:
  TreeWalk(const Repository& repository, const DeltaVisitor& visit,
           const DeltaVisitor& visit_folder)
      : repository_(repository), visit_(visit), visit_folder_(visit_folder) {}

  absl::Status Compare(const Delta& delta, size_t depth) const {
    const auto& [path, before, after] = delta;
    if (before.SameAs(after)) return absl::OkStatus();
    if (!before.is_tree() && !after.is_tree()) return visit_(delta);
    if (before.exists() && after.exists() && before.is_tree() != after.is_tree()) {
      ABSL_RETURN_IF_ERROR(Compare({path, before, {}}, depth));
      return Compare({path, {}, after}, depth);
    }
    if (depth > limits::kNesting)
      return OverLimit("folders are nested more than ", limits::kNesting, " deep");

    ABSL_ASSIGN_OR_RETURN(const std::vector<TreeEntry> olds, Children(before));
    ABSL_ASSIGN_OR_RETURN(const std::vector<TreeEntry> news, Children(after));
    const TreeEntry absent;
    for (size_t i = 0, j = 0; i < olds.size() || j < news.size();) {
      const int order = i == olds.size()   ? 1
                        : j == news.size() ? -1
                                           : olds[i].name.compare(news[j].name);
      const TreeEntry& old_entry = order <= 0 ? olds[i++] : absent;
      const TreeEntry& new_entry = order >= 0 ? news[j++] : absent;
      if (old_entry.SameAs(new_entry)) continue;
      const std::string& name = order <= 0 ? old_entry.name : new_entry.name;
      ABSL_RETURN_IF_ERROR(Compare({JoinPath(path, name), old_entry, new_entry}, depth + 1));
    }
    return visit_folder_ ? visit_folder_(delta) : absl::OkStatus();
  }

 private:
  absl::StatusOr<std::vector<TreeEntry>> Children(const TreeEntry& folder) const {
    if (!folder.exists()) return std::vector<TreeEntry>();
    return repository_.ReadTree(folder.id);
  }

  const Repository& repository_;
  const DeltaVisitor& visit_;
  const DeltaVisitor& visit_folder_;
};

absl::StatusOr<std::string> Contents(const Repository& repository, const TreeEntry& entry) {
  if (!entry.exists()) return "";
  if (entry.is_submodule()) return absl::StrCat("Subproject commit ", entry.id, "\n");
  return repository.ReadBlob(entry.id);
}

std::string Header(const Delta& delta) {
  const auto kind = [](const TreeEntry& entry) {
    if (entry.is_link()) return "symbolic link";
    if (entry.is_submodule()) return "submodule";
    return entry.mode == GIT_FILEMODE_BLOB_EXECUTABLE ? "executable file" : "file";
  };
  const std::string a = PrintablePath("a/" + delta.path);
  const std::string b = PrintablePath("b/" + delta.path);
  std::string header = absl::StrCat("diff --git ", a, " ", b, "\n");
  if (delta.before.mode != delta.after.mode) {
    for (const auto& [word, entry] :
         {std::pair("old", &delta.before), std::pair("new", &delta.after)}) {
      if (!entry->exists()) continue;
      absl::StrAppendFormat(&header, "%s mode %o (%s)\n", word, static_cast<int>(entry->mode),
                            kind(*entry));
    }
  }
  return absl::StrCat(header, "--- ", delta.before.exists() ? a : "/dev/null", "\n+++ ",
                      delta.after.exists() ? b : "/dev/null", "\n");
}

bool HasUtf16Mark(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

// A program that ignores the mark would run such bytes, and decoding them as UTF-16 hides them.
bool HasAsciiWord(std::string_view bytes) {
  return !std::ranges::search_n(bytes, 3, true, {}, [](char byte) {
            return byte >= ' ' && byte <= '~';
          }).empty();
}

std::optional<std::string> DecodeUtf16(std::string_view bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string text(2 * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  return in_left == 0 ? std::optional(text) : std::nullopt;
}

}  // namespace

absl::Status DiffTrees(const Repository& repository, std::string_view before,
                       std::string_view after, const DeltaVisitor& visit,
                       const DeltaVisitor& visit_folder) {
  return TreeWalk(repository, visit, visit_folder)
      .Compare({"",
                {"", GIT_FILEMODE_TREE, std::string(before)},
                {"", GIT_FILEMODE_TREE, std::string(after)}},
               0);
}

absl::StatusOr<std::vector<Delta>> DiffCommits(const Repository& repository,
                                               std::string_view before, std::string_view after) {
  ABSL_ASSIGN_OR_RETURN(const CommitInfo old_commit, repository.ReadCommit(before));
  ABSL_ASSIGN_OR_RETURN(const CommitInfo new_commit, repository.ReadCommit(after));
  std::vector<Delta> deltas;
  ABSL_RETURN_IF_ERROR(
      DiffTrees(repository, old_commit.tree, new_commit.tree, [&](const Delta& delta) {
        deltas.push_back(delta);
        if (deltas.size() <= limits::kChangedFiles) return absl::OkStatus();
        return OverLimit("the change touches more than ", limits::kChangedFiles,
                         " files; split the task, or add generated files to .gitignore");
      }));
  return deltas;
}

std::optional<std::string> DecodeText(std::string_view bytes) {
  const size_t nuls = std::ranges::count(bytes, '\0');
  if (HasUtf16Mark(bytes) && nuls > 0 && !HasAsciiWord(bytes)) return DecodeUtf16(bytes);
  if (nuls > 0 && (!IsUtf8(bytes) || nuls * 10 > bytes.size() + 100)) return std::nullopt;
  return std::string(bytes);
}

FilePatch::FilePatch(Delta delta, std::string before, std::string after)
    : delta_(std::move(delta)),
      before_(std::make_unique<std::string>(std::move(before))),
      after_(std::make_unique<std::string>(std::move(after))) {}

absl::StatusOr<FilePatch> FilePatch::Create(const Repository& repository, const Delta& delta) {
  if (delta.after.is_blob()) {
    ABSL_ASSIGN_OR_RETURN(const size_t size, repository.BlobSize(delta.after.id));
    if (size > limits::kChangedFileBytes) {
      return OverLimit(PrintablePath(delta.path), " is over the limit of ",
                       limits::kChangedFileBytes, " bytes for a changed file");
    }
  }
  ABSL_ASSIGN_OR_RETURN(std::string before, Contents(repository, delta.before));
  ABSL_ASSIGN_OR_RETURN(std::string after, Contents(repository, delta.after));
  FilePatch patch(delta, std::move(before), std::move(after));
  ABSL_RETURN_IF_ERROR(patch.Compare());
  return patch;
}

absl::Status FilePatch::Compare() {
  for (const std::string* side : {before_.get(), after_.get()}) {
    if (std::cmp_greater(std::ranges::count(*side, '\n'), kFileLines))
      return OverLimit(PrintablePath(delta_.path), " is over the limit of ", kFileLines,
                       " lines for a changed file; add it to .gitignore, or commit it yourself");
  }
  git_diff_options options;
  git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
  options.flags = GIT_DIFF_FORCE_TEXT;
  ABSL_RETURN_IF_ERROR(
      GitStatus(git_patch_from_buffers(Out(patch_), before_->data(), before_->size(), nullptr,
                                       after_->data(), after_->size(), nullptr, &options)));
  for (size_t h = 0; h < git_patch_num_hunks(patch_.get()); ++h) {
    const git_diff_hunk* hunk = nullptr;
    size_t count = 0;
    ABSL_RETURN_IF_ERROR(GitStatus(git_patch_get_hunk(&hunk, &count, patch_.get(), h)));
    lines_.push_back({'@', 0, std::string_view(hunk->header, hunk->header_len).substr(1)});
    for (size_t i = 0; i < count; ++i) {
      const git_diff_line* line = nullptr;
      ABSL_RETURN_IF_ERROR(GitStatus(git_patch_get_line_in_hunk(&line, patch_.get(), h, i)));
      if (absl::StrContains("+- ", line->origin)) {
        lines_.push_back({line->origin, line->new_lineno, {line->content, line->content_len}});
      }
    }
  }
  return absl::OkStatus();
}

bool FilePatch::readable() const { return *before_ == *after_ || DecodeText(*after_).has_value(); }

absl::StatusOr<std::string> FilePatch::Render() const {
  std::string text = Header(delta_);
  if (!readable()) return absl::StrCat(text, "(not text: ", after_->size(), " bytes, not shown)\n");
  const std::optional<std::string> before = DecodeText(*before_);
  if (!before) absl::StrAppend(&text, "(the old contents were not text)\n");

  FilePatch decoded(delta_, before.value_or(""), DecodeText(*after_).value_or(""));
  const bool differs = *decoded.before_ != *before_ || *decoded.after_ != *after_;
  if (differs) ABSL_RETURN_IF_ERROR(decoded.Compare());
  if (differs && before) absl::StrAppend(&text, "(UTF-16 contents are shown decoded)\n");
  // Carriage returns are spelled out unless both sides use them, so a change of line ends shows.
  const bool crlf = absl::StrContains(*decoded.after_, "\r\n") &&
                    (before_->empty() || absl::StrContains(*decoded.before_, "\r\n"));
  for (const PatchLine& line : differs ? decoded.lines_ : lines_) {
    std::string_view content = absl::StripSuffix(line.text, "\n");
    if (crlf) absl::ConsumeSuffix(&content, "\r");
    absl::StrAppend(
        &text, std::string_view(&line.origin, 1), Printable(content), "\n",
        line.text.ends_with('\n') || line.origin == '@' ? "" : "\\ No newline at end of file\n");
  }
  return text;
}

}  // namespace snodo
