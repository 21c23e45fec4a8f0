#include "cli/code/tools/semantic_search.h"

#include <absl/strings/ascii.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "cli/code/settings/settings.h"
#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/project/markers.h"
#include "worker/agent/site_tools.h"
#include "worker/prompts/prompts.h"

namespace snodo::code {
namespace {

constexpr size_t kPassageBytes = 1500;
constexpr size_t kMostPassages = 10'000;
constexpr size_t kBatch = 64;
constexpr size_t kResults = 8;
constexpr size_t kKeyBytes = 32;

struct Passage {
  std::string path;
  int64_t line;
  // Begins with the path, which says much about it.
  std::string text;
  std::optional<float> score;
};
// By the hash of their text.
using Passages = std::map<std::string, Passage>;

// Data and settings, where keys are kept, are not sent to the provider unasked.
bool IsProseOrCode(const std::string& path) {
  constexpr auto kOthers = std::to_array<std::string_view>(
      {".h", ".hpp", ".md", ".proto", ".rst", ".sh", ".sql", ".vue"});
  return IsSourceFile(path) || std::ranges::contains(kOthers, Path(path).extension().native());
}

void Split(const std::string& path, std::string_view text, Passages& passages) {
  for (int64_t line = 1; !text.empty();) {
    std::string_view part = Head(text, kPassageBytes);
    if (const size_t end = part.rfind('\n');
        part.size() < text.size() && end != std::string_view::npos)
      part = part.substr(0, end + 1);
    std::string words = ToUtf8(absl::StrCat(path, "\n", part));
    const std::string key = Sha256Hex(words).substr(0, kKeyBytes);
    if (!absl::StripAsciiWhitespace(part).empty())
      passages.emplace(key, Passage{path, line, std::move(words)});
    line += std::ranges::count(part, '\n');
    text.remove_prefix(part.size());
  }
}

absl::StatusOr<Passages> ReadPassages(const Site& site, const std::string& folder) {
  Passages passages;
  ABSL_RETURN_IF_ERROR(site.Walk(folder, [&](const std::string& path, ReadBytes read) {
    if (IsProseOrCode(path)) Split(path, SearchableText(read).value_or(""), passages);
    return passages.size() <= kMostPassages;
  }));
  if (passages.size() > kMostPassages)
    return OverLimit("there are more than ", kMostPassages,
                     " passages to search; give a smaller `path`");
  return passages;
}

// The query's own length is the same for all, so it is not divided out.
float Closeness(const std::vector<float>& query, const std::vector<float>& vector) {
  const float length =
      std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0F));
  const float score = std::inner_product(query.begin(), query.end(), vector.begin(), 0.0F) / length;
  return std::isfinite(score) ? score : 0;
}

// The file is records of a key and a vector. It is read as a stream, and left ready to append to.
absl::Status ScoreKnown(const Fd& file, const std::vector<float>& query, Passages& passages) {
  std::vector<float> vector(query.size());
  const size_t record_bytes = kKeyBytes + vector.size() * sizeof(float);
  std::string unread;
  ABSL_RETURN_IF_ERROR(ReadAll(file.get(), [&](std::string_view bytes) {
    size_t at = 0;
    for (unread.append(bytes); unread.size() - at >= record_bytes; at += record_bytes) {
      const auto found = passages.find(unread.substr(at, kKeyBytes));
      if (found == passages.end()) continue;
      std::memcpy(vector.data(), unread.data() + at + kKeyBytes, record_bytes - kKeyBytes);
      found->second.score = Closeness(query, vector);
    }
    unread.erase(0, at);
    return absl::OkStatus();
  }));
  // A torn record is written over.
  lseek(file.get(), -std::ssize(unread), SEEK_CUR);
  return absl::OkStatus();
}

absl::Status ScoreNew(const Fd& file, const std::vector<float>& query, const Embed& embed,
                      Passages& passages) {
  for (auto next = passages.begin(); next != passages.end();) {
    std::vector<Passages::iterator> batch;
    std::vector<std::string> texts;
    for (; next != passages.end() && batch.size() < kBatch; ++next) {
      if (next->second.score) continue;
      batch.push_back(next);
      texts.push_back(next->second.text);
    }
    if (batch.empty()) break;
    ABSL_ASSIGN_OR_RETURN(const Embeddings vectors, embed(texts));
    if (vectors[0].size() != query.size())
      return absl::UnavailableError("the model's vectors differ in length");
    std::string records;
    for (size_t i = 0; i < batch.size(); ++i) {
      batch[i]->second.score = Closeness(query, vectors[i]);
      records.append(batch[i]->first)
          .append(reinterpret_cast<const char*>(vectors[i].data()), query.size() * sizeof(float));
    }
    ABSL_RETURN_IF_ERROR(WriteAll(file.get(), records));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Search(const Site& site, const Path& cache, const Embed& embed,
                                   const Json& arguments) {
  ABSL_ASSIGN_OR_RETURN(const std::string folder, SitePath(site, TextMember(arguments, "path")));
  ABSL_ASSIGN_OR_RETURN(Passages passages, ReadPassages(site, folder));
  if (passages.empty()) return "There is no code to search.";
  ABSL_ASSIGN_OR_RETURN(const Embeddings query, embed({TextMember(arguments, "query")}));
  ABSL_RETURN_IF_ERROR(MakeSnoFolder(cache.parent_path()));
  ABSL_ASSIGN_OR_RETURN(
      const Fd file, LockFile(absl::StrCat(cache.native(), ".", query[0].size()), /*wait=*/true));
  ABSL_RETURN_IF_ERROR(ScoreKnown(file, query[0], passages));
  ABSL_RETURN_IF_ERROR(ScoreNew(file, query[0], embed, passages));

  std::vector<const Passage*> ranked;
  ranked.reserve(passages.size());
  for (const auto& [key, passage] : passages) ranked.push_back(&passage);
  std::ranges::stable_sort(ranked, std::greater(), &Passage::score);
  ranked.resize(std::min(ranked.size(), kResults));
  std::string text;
  for (const Passage* passage : ranked) {
    absl::StrAppend(&text, PrintablePath(passage->path), ", from line ", passage->line, ":\n",
                    DataBlock("file", passage->text.substr(ToUtf8(passage->path).size() + 1)));
  }
  return text;
}

}  // namespace

Tool SemanticSearchTool(std::shared_ptr<const Site> site, Path cache, Embed embed) {
  return {MakeToolSpec("semantic_search",
                       "Find the code that is nearest in meaning to a description, when you do not "
                       "know the words that it uses.",
                       {{"query", "string", "What the code does"},
                        {"path", "string", "A folder to search in", false}}),
          [site = std::move(site), cache = std::move(cache),
           embed = std::move(embed)](const Json& arguments) {
            absl::StatusOr<std::string> found = Search(*site, cache, embed, arguments);
            // The work can go on with `search`.
            return absl::IsUnavailable(found.status())
                       ? FailedPrecondition(found.status().message())
                       : found;
          }};
}

}  // namespace snodo::code
