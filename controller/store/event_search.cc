#include "controller/store/event_search.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <cstring>

#include "common/base/limits.h"
#include "controller/store/audit_store.h"
#include "controller/store/digest.h"
#include "controller/store/sql.h"

namespace snodo {
namespace {

constexpr int kEventsInPage = 500;
constexpr int kEventsScannedAtOnce = 50'000;
constexpr size_t kSearchPageBytes = 4 * limits::kMiB;
constexpr size_t kMaxTextBytes = 1000;

// Collects the lines that match, which it is shown the latest first.
class Matches {
 public:
  Matches(const v1::SearchEventsRequest& request, int most, v1::SearchEventsResponse& response)
      : most_(most), response_(response) {
    if (!request.task_id().empty())
      texts_.push_back("\"task_ref\": " + DumpJson(request.task_id()));
    if (!request.event_type().empty())
      texts_.push_back("\"event_type\": " + DumpJson(request.event_type()));
    for (const std::string_view word :
         absl::StrSplit(request.text(), absl::ByAsciiWhitespace(), absl::SkipEmpty())) {
      // As a line spells it, without the quotes.
      const std::string spelled = DumpJson(word);
      texts_.push_back(spelled.substr(1, spelled.size() - 2));
    }
    for (std::string& text : texts_) absl::AsciiStrToLower(&text);
  }

  bool full() const { return response_.lines_size() >= most_ || bytes_ > kSearchPageBytes; }

  void Consider(std::string_view line) {
    absl::AsciiStrToLower(&lowered_.assign(line));
    for (const std::string& text : texts_) {
      if (memmem(lowered_.data(), lowered_.size(), text.data(), text.size()) == nullptr) return;
    }
    response_.add_lines(line);
    bytes_ += line.size();
  }

 private:
  const int most_;
  v1::SearchEventsResponse& response_;
  std::vector<std::string> texts_;
  std::string lowered_;
  size_t bytes_ = 0;
};

// These two look at events before `end`, and return the `end` to go on from; 0 if none is left.

int64_t SearchTask(Sql& sql, const v1::SearchEventsRequest& request, int64_t end,
                   Matches& matches) {
  const pqxx::result rows = sql.Run(R"(
      SELECT number, (SELECT line FROM audit_events WHERE project_id = $1 AND sequence = number)
      FROM task_events, unnest(sequences) AS number WHERE project_id = $1 AND task_id = $2 AND number < $3
      ORDER BY number DESC LIMIT $4)",
                                    request.project_id(), request.task_id(), end, kEventsInPage);
  for (const auto row : rows) {
    if (matches.full()) return end;
    end = row[0].as<int64_t>();
    if (!row[1].is_null()) matches.Consider(row[1].view());
  }
  return rows.size() < kEventsInPage ? 0 : end;
}

int64_t SearchChain(Sql& sql, const std::string& project_id, int64_t end, int first_read,
                    Matches& matches) {
  LineQuery query{
      .start = std::max<int64_t>(0, end - kEventsScannedAtOnce), .end = end, .backwards = true};
  const int full_read = std::exchange(query.most, first_read);
  for (; query.start < query.end; query.most = full_read) {
    end = query.end;
    ReadLines(sql, project_id, query, [&](std::string_view line) {
      if (matches.full()) return;
      matches.Consider(line);
      --end;
    });
    if (matches.full()) return end;
  }
  return query.start;
}

}  // namespace

absl::Status SearchEvents(Database& database, const v1::SearchEventsRequest& request,
                          v1::SearchEventsResponse& response) {
  if (request.text().size() > kMaxTextBytes)
    return OverLimit("a search may have at most ", kMaxTextBytes, " bytes");
  ABSL_ASSIGN_OR_RETURN(const Page page,
                        Page::Parse(request.page_size(), request.page_token(), kEventsInPage));
  ABSL_ASSIGN_OR_RETURN(const ChainHead head, ReadChainHead(database, request.project_id()));
  response.set_event_count(head.event_count);
  if (!request.task_id().empty()) {
    ABSL_ASSIGN_OR_RETURN(const int64_t unindexed, AdvanceDigest(database, request.project_id()));
    response.set_events_unindexed(unindexed);
  }
  return database.Query([&](Sql& sql) {
    Matches matches(request, page.size, response);
    const int64_t end = std::clamp<int64_t>(page.after.value_or(INT64_MAX), 0, head.event_count);
    response.set_events_left(request.task_id().empty()
                                 ? SearchChain(sql, request.project_id(), end, page.size, matches)
                                 : SearchTask(sql, request, end, matches));
    if (response.events_left() > 0)
      response.set_next_page_token(absl::StrCat(response.events_left()));
    return absl::OkStatus();
  });
}

}  // namespace snodo
