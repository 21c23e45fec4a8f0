#include "worker/recon/citations.h"

#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include <map>
#include <set>

#include "worker/agent/reading.h"
#include "worker/agent/tool.h"

namespace snodo {
namespace {

constexpr size_t kMaxCitations = 200;

// Nothing if there is no such file.
std::optional<int64_t> CountLines(const Repository& repository, const std::string& tree,
                                  const std::string& path) {
  const absl::StatusOr<std::string> text = ReadFromTree(repository, tree, path);
  if (!text.ok()) return std::nullopt;
  return std::ranges::count(absl::StripSuffix(*text, "\n"), '\n') + 1;
}

}  // namespace

void CheckCitations(const Repository& repository, const std::string& tree,
                    v1::ReconAnswer& answer) {
  static const RE2 kPlace(
      R"(`([^`\n:]{1,300})(?::(\d{1,9})[-:,\d]*)?`|(?:^|[\s(\[])([\pL\pN_./@+-]{1,300}):(\d{1,9})\b)");
  // Tells a file that is not there from `localhost:8080` or `10:30`.
  static const RE2 kLikeAFile(R"([^ ]*(/[^/ ]+|\.[A-Za-z]\w*))");
  std::map<std::string, std::optional<int64_t>> lengths;
  std::set<std::pair<std::string, int>> seen;
  std::string_view rest = answer.text();
  std::string quoted;
  std::string bare;
  std::optional<int> quoted_line;
  std::optional<int> bare_line;
  while (seen.size() < kMaxCitations &&
         RE2::FindAndConsume(&rest, kPlace, &quoted, &quoted_line, &bare, &bare_line)) {
    const std::string path = RepositoryPath(quoted + bare).value_or(quoted + bare);
    const int line = quoted_line.value_or(bare_line.value_or(0));
    if (!lengths.contains(path)) lengths[path] = CountLines(repository, tree, path);
    const std::optional<int64_t> length = lengths[path];
    if ((!length && (line == 0 || !RE2::FullMatch(path, kLikeAFile))) ||
        !seen.emplace(path, line).second)
      continue;
    v1::Citation& citation =
        length && line <= *length ? *answer.add_citations() : *answer.add_false_citations();
    citation.set_path(path);
    citation.set_line(line);
  }
}

}  // namespace snodo
